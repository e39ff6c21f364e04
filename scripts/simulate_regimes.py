from metahunt.core.files import store
from metahunt.replication.hunt.plan import run_repetitions
from metahunt.study.batches import batch_of

study = job.params.study
repetitions = batch_of(range(study.repetitions), job.wildcards.batch)
store(job.output.runs, run_repetitions(study, repetitions))
