from metahunt.core.jobs import job
from metahunt.participants.simulated import simulate_study
from metahunt.reporting.tables import write_csv

with job(snakemake):
    participants, truth = simulate_study(snakemake.params.seed, **snakemake.params.shape)
    write_csv(snakemake.output.data, participants)
    write_csv(snakemake.output.truth, truth)
