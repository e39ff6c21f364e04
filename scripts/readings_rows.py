from metahunt.core.files import store, stored
from metahunt.replication.readings.estimates import estimates_from_rows

evidence, rows = stored(job.input.evidence), stored(job.input.participants)
estimates = estimates_from_rows(job.params.study, evidence, rows)
store(job.output.estimates, estimates.assign(race=job.wildcards.race))
