from pathlib import Path

from metahunt.core.files import write_frame
from metahunt.core.jobs import job
from metahunt.replication.maximin.yeast.cross import read_cross

with job(snakemake):
    study = snakemake.params.study
    folder = study.data.path or Path(snakemake.input[0]).parent
    markers, growth = read_cross(folder, study)
    write_frame(snakemake.output.markers, markers)
    write_frame(snakemake.output.growth, growth)
