from metahunt.core.jobs import job
from metahunt.pipeline.prediction import read_cases, select_k

with job(snakemake):
    cases = read_cases(snakemake.params.study, **snakemake.input)
    select_k(cases, snakemake.wildcards.batch, snakemake.output[0])
