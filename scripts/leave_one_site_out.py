from metahunt.analysis.cases import Cases
from metahunt.analysis.prediction import leave_one_site_out
from metahunt.core.files import store, stored

cases = Cases(job.params.study, stored(job.input.evidence))
tuning, additions = stored(job.input.tuned).tuning, map(stored, job.input.additions)
store(job.output.predicted, leave_one_site_out(cases, tuning, *additions))
