from metahunt.analysis.preparation import prepare
from metahunt.core.files import store
from metahunt.participants.sources import data_file
from metahunt.pipeline.provenance import require_unchanged

study = job.params.study
if job.input.obtained:
    study = study.changed(data=study.data.changed(path=job.input.obtained))
with data_file(study) as data:
    rows, layout = prepare(data, study)
require_unchanged(job.params.input_hashes)
print(*layout.notes, f"{len(rows.frame)} participants at {len(rows.sites)} sites.", sep="\n")
store(job.output.participants, rows)
store(job.output.layout, layout)
