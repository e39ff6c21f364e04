from metahunt.analysis.cases import Cases
from metahunt.core.files import store, stored
from metahunt.replication.readings.estimates import estimates_from_summaries

cases = Cases(job.params.study, stored(job.input.evidence))
estimates = estimates_from_summaries(cases, ["minimax_regret"])
store(job.output.estimates, estimates.assign(race=job.wildcards.race, trees=job.wildcards.trees))
