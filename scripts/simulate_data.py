import shutil

from metahunt.core.files import atomic_folder
from metahunt.participants.simulated import simulate_study
from metahunt.reporting.tables import write_csv

participants, truth = simulate_study(job.params.seed, **job.params.shape.as_json())
write_csv(job.output.data, participants)
with atomic_folder(job.output.folder) as folder:
    write_csv(folder / "data" / "simulated_truth.csv", truth)
    shutil.copy(job.output.data, folder / "data")
