from metahunt.core.files import store
from metahunt.replication.maximin.simulation.centres import simulate_centres

store(
    job.output.runs, simulate_centres(job.params.repetitions, job.params.centres, job.params.seed)
)
