from metahunt.replication.maximin.yeast.cross import download_files

download_files(job.params.files, job.output.files[0].parent)
