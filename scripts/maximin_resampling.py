from metahunt.core.files import write_frame
from metahunt.core.jobs import job
from metahunt.replication.maximin.simulation.m_out_of_n import compare_resampling

with job(snakemake):
    params = snakemake.params
    results = compare_resampling(params.settings, params.repetitions, params.resamples, params.seed)
    write_frame(snakemake.output[0], results)
