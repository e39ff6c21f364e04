from metahunt.core.jobs import job
from metahunt.pipeline.prediction import predict_from_rows, read_cases

with job(snakemake):
    files = snakemake.input
    cases = read_cases(snakemake.params.study, files.layout, files.results)
    predict_from_rows(cases, files.participants, snakemake.wildcards.batch, snakemake.output[0])
