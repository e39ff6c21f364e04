from metahunt.analysis.cases import Cases
from metahunt.analysis.prediction import row_baselines
from metahunt.core.files import store, stored
from metahunt.study.batches import batch_of

cases = Cases(job.params.study, stored(job.input.evidence))
hypotheses = batch_of(cases.study.hypotheses, job.wildcards.batch)
store(job.output.predicted, row_baselines(cases, stored(job.input.participants), hypotheses))
