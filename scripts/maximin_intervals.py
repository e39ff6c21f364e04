from metahunt.core.files import write_frame
from metahunt.core.jobs import job
from metahunt.replication.maximin.simulation.intervals import simulate_intervals

with job(snakemake):
    params = snakemake.params
    results = simulate_intervals(
        params.settings, params.repetitions, params.covariates, params.seed
    )
    write_frame(snakemake.output[0], results)
