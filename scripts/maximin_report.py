from metahunt.core.files import atomic_folder, stacked
from metahunt.replication.maximin.simulation.report import write_simulation_report

results = {part: stacked(paths) for part, paths in vars(job.input).items() if paths}
with atomic_folder(job.output.folder) as folder:
    write_simulation_report(folder, job.params.study, **results)
