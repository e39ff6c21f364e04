from metahunt.core.files import write_frame
from metahunt.core.jobs import job
from metahunt.replication.hunt.study import run_repetitions
from metahunt.study.batches import batch_of

with job(snakemake):
    study = snakemake.params.study
    repetitions = batch_of(range(study.repetitions), snakemake.wildcards.batch)
    write_frame(snakemake.output[0], run_repetitions(study.seed, study.regimes, repetitions))
