from pathlib import Path

from metahunt.core.files import read_frames
from metahunt.core.jobs import job
from metahunt.replication.hunt.report import write_simulation_report

with job(snakemake):
    folder = Path(snakemake.output.page).parent
    write_simulation_report(read_frames(snakemake.input), snakemake.params.seed, folder)
