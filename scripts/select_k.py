from metahunt.analysis.cases import Cases
from metahunt.analysis.prediction import select_k
from metahunt.core.files import store, stored

cases = Cases(job.params.study, stored(job.input.evidence))
store(job.output.predicted, select_k(cases))
