from metahunt.core.files import atomic_folder, stored
from metahunt.replication.maximin.yeast.report import write_yeast_report

with atomic_folder(job.output.folder) as folder:
    write_yeast_report(
        folder, job.params.study, stored(job.input.media), *stored(job.input.maximin)
    )
