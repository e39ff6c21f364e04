from metahunt.core.files import write_frame
from metahunt.core.jobs import job
from metahunt.replication.maximin.simulation.centres import simulate_centres

with job(snakemake):
    params = snakemake.params
    results = simulate_centres(params.repetitions, params.centres, params.seed)
    write_frame(snakemake.output[0], results)
