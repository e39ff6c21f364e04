from metahunt.core.jobs import job
from metahunt.pipeline.preparation import fit_site_models

with job(snakemake):
    files, batch = snakemake.input, snakemake.wildcards.batch
    fit_site_models(
        snakemake.params.study, files.participants, files.layout, batch, snakemake.output[0]
    )
