from metahunt.core.files import store
from metahunt.replication.maximin.yeast.cross import read_cross

study = job.params.study
store(job.output.cross, read_cross(study.data.path or job.input.obtained[0].parent, study))
