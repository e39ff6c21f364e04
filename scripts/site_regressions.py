from metahunt.analysis.maximin import from_files, from_rows
from metahunt.core.files import store
from metahunt.pipeline.provenance import require_unchanged

study, files = job.params.study, job.params.received
if job.input.obtained:
    study = study.changed(data=study.data.changed(path=job.input.obtained))
evidence = (
    from_files(files.protocol, files.summaries, files.target_data) if files else from_rows(study)
)
require_unchanged(job.params.input_hashes)
store(job.output.evidence, evidence)
