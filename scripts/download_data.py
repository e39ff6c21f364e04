import shutil

from metahunt.core.download import download
from metahunt.core.files import atomic_path
from metahunt.core.jobs import job

with job(snakemake), atomic_path(snakemake.output[0]) as scratch:
    shutil.copyfile(download(snakemake.params.url, snakemake.params.checksum), scratch)
