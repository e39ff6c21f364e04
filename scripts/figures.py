from metahunt.core.jobs import job
from metahunt.pipeline.presentation import draw_figures, read_findings

with job(snakemake):
    files = snakemake.input
    findings = read_findings(snakemake.params.study, files.layout, files.results, files.estimates)
    draw_figures(
        findings, snakemake.wildcards.task, files.tuning, files.grid_values, *snakemake.output
    )
