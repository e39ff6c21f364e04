from metahunt.core.files import atomic_folder, stored
from metahunt.reporting.study.report import study_report

figures = zip(job.input.drawn, job.input.figures, strict=True)
drawn = [stored(index).within(place) for index, place in figures]
with atomic_folder(job.output.folder) as folder:
    study_report(stored(job.input.findings), drawn).write(folder)
