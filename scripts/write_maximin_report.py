from metahunt.core.files import atomic_folder, stored
from metahunt.reporting.maximin_report import write_maximin_report

with atomic_folder(job.output.folder) as folder:
    write_maximin_report(job.params.study, stored(job.input.findings), folder)
