from metahunt.core.jobs import job
from metahunt.pipeline.prediction import predict_functions, predict_targets, read_cases

with job(snakemake):
    files, batch = snakemake.input, snakemake.wildcards.batch
    cases = read_cases(snakemake.params.study, files.layout, files.results, files.grid_values)
    predict_targets(cases, "metahunt", batch, snakemake.output.estimates, files.tuning)
    predict_functions(cases, batch, snakemake.output.functions)
