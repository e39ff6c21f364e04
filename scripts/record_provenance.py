from metahunt.core.files import write_json
from metahunt.core.jobs import job
from metahunt.reporting.provenance import provenance

with job(snakemake):
    study = snakemake.params.study
    inputs = [*study.input_files(), *snakemake.input.data]
    write_json(snakemake.output[0], provenance(study, inputs, snakemake.params.timings))
