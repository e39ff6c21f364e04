from metahunt.core.files import atomic_folder, stored
from metahunt.replication.readings.report import write_readings_report

scores, with_default = stored(job.input.scores), stored(job.input.with_default)
with atomic_folder(job.output.folder) as folder:
    write_readings_report(job.params.readings, scores, with_default, folder)
