import shutil

from metahunt.core.download import download
from metahunt.core.files import atomic_path

with atomic_path(job.output.data) as scratch:
    shutil.copyfile(download(job.params.url, job.params.checksum), scratch)
