from pathlib import Path

from metahunt.core.jobs import job
from metahunt.pipeline.presentation import assemble_report, read_findings

with job(snakemake):
    files = snakemake.input
    findings = read_findings(snakemake.params.study, files.layout, files.results, files.estimates)
    assemble_report(findings, files.drawn, Path(snakemake.output.page).parent)
