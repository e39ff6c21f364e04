from pathlib import Path

from metahunt.core.files import read_frames
from metahunt.core.jobs import job
from metahunt.pipeline.presentation import read_findings
from metahunt.reporting.study.outputs import write_tables

with job(snakemake):
    files = snakemake.input
    findings = read_findings(snakemake.params.study, files.layout, files.results, files.estimates)
    write_tables(findings, read_frames(files.functions), Path(snakemake.output.estimates).parent)
