from metahunt.analysis.maximin import fit_maximin
from metahunt.core.files import store, stored

store(job.output.findings, fit_maximin(job.params.study, stored(job.input.evidence)))
