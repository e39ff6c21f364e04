from pathlib import Path

from metahunt.core.files import read_frames
from metahunt.core.jobs import job
from metahunt.replication.maximin.simulation.report import write_simulation_report

with job(snakemake):
    results = {part: read_frames(paths) for part, paths in snakemake.input.items() if paths}
    write_simulation_report(Path(snakemake.output.html).parent, snakemake.params.study, **results)
