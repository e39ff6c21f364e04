from metahunt.core.files import store, stored
from metahunt.replication.maximin.yeast.associations import medium_effects

store(job.output.effects, medium_effects(*stored(job.input.cross)))
