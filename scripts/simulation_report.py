from metahunt.core.files import atomic_folder, stacked
from metahunt.replication.hunt.report import write_simulation_report

with atomic_folder(job.output.folder) as folder:
    write_simulation_report(stacked(job.input.runs), job.params.seed, folder)
