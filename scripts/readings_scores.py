from metahunt.core.files import stacked, store, stored
from metahunt.replication.readings.scoring import beside_benchmarks, score_readings

readings, evidence = job.params.readings, stored(job.input.evidence)
estimates = beside_benchmarks(stacked(job.input.estimates), readings.study, evidence)
store(job.output.estimates, estimates)
store(job.output.scores, score_readings(estimates, readings))
