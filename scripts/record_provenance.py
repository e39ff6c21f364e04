from pathlib import Path

from metahunt.core.files import write_json
from metahunt.core.jobs import job
from metahunt.reporting.provenance import provenance
from metahunt.study.loading import input_files

with job(snakemake):
    study, output = snakemake.params.study, Path(snakemake.output[0])
    inputs = [*input_files(study), *snakemake.input.data]
    write_json(output, provenance(study, inputs, output.parent / "benchmarks"))
