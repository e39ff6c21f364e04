from metahunt.core.files import write_json
from metahunt.core.jobs import job
from metahunt.reporting.provenance import provenance
from metahunt.study.loading import input_files

with job(snakemake):
    study = snakemake.params.study
    inputs = [*input_files(study), *snakemake.input.data]
    write_json(snakemake.output[0], provenance(study, inputs, snakemake.params.timings))
