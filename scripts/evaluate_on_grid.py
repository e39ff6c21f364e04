from metahunt.core.jobs import job
from metahunt.pipeline.grids import evaluate_on_grid

with job(snakemake):
    files = snakemake.input
    evaluate_on_grid(files.layout, files.fits, snakemake.wildcards.batch, snakemake.output[0])
