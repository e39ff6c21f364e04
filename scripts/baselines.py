from metahunt.core.jobs import job
from metahunt.pipeline.prediction import predict_targets, read_cases

with job(snakemake):
    cases = read_cases(snakemake.params.study, **snakemake.input)
    predict_targets(cases, "baselines", snakemake.wildcards.batch, snakemake.output[0])
