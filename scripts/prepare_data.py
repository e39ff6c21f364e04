from metahunt.core.jobs import job
from metahunt.pipeline.preparation import prepare_data

with job(snakemake):
    prepare_data(snakemake.params.study, snakemake.input.obtained, **snakemake.output)
