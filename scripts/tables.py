from metahunt.analysis.findings import Findings
from metahunt.analysis.prediction import Predicted
from metahunt.core.files import atomic_folder, store, stored
from metahunt.reporting.study.outputs import write_tables

predicted = Predicted.combined(map(stored, job.input.predicted))
findings = Findings(job.params.study, stored(job.input.evidence), predicted)
with atomic_folder(job.output.folder) as folder:
    write_tables(findings, folder)
store(job.output.findings, findings)
