from metahunt.core.files import atomic_folder, store, stored
from metahunt.reporting.study.figures import draw_task

with atomic_folder(job.output.folder) as folder:
    store(job.output.drawn, draw_task(stored(job.input.findings), job.wildcards.task, folder))
