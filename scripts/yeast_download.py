from pathlib import Path

from metahunt.core.jobs import job
from metahunt.replication.maximin.yeast.cross import download_files

with job(snakemake):
    download_files(snakemake.params.study.files, Path(snakemake.output[0]).parent)
