from pathlib import Path

from metahunt.core.files import read_frames
from metahunt.core.jobs import job
from metahunt.replication.maximin.yeast.report import write_yeast_report

with job(snakemake):
    results = {name: read_frames([path]) for name, path in snakemake.input.items()}
    write_yeast_report(Path(snakemake.output.html).parent, snakemake.params.study, **results)
