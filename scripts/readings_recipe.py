from metahunt.core.files import store, stored
from metahunt.replication.readings.cases import ShiftedCases
from metahunt.replication.readings.recipe import recipe_estimates

cases = ShiftedCases(job.params.study, stored(job.input.evidence), job.params.shift)
estimates = recipe_estimates(cases, per_target=job.wildcards.per_target == "1")
store(job.output.estimates, estimates.assign(race=job.wildcards.race, trees=job.wildcards.trees))
