from metahunt.core.files import store
from metahunt.replication.maximin.simulation.intervals import simulate_intervals

own = job.params
store(job.output.runs, simulate_intervals(own.settings, own.repetitions, own.covariates, own.seed))
