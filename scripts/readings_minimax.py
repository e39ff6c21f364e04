from metahunt.analysis.cases import Cases
from metahunt.core.files import store, stored
from metahunt.replication.readings.estimates import minimax_estimates

cases = Cases(job.params.study, stored(job.input.evidence))
estimates = minimax_estimates(cases)
store(job.output.estimates, estimates.assign(race=job.wildcards.race, trees=job.wildcards.trees))
