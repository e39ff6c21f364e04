from metahunt.core.files import store
from metahunt.replication.maximin.simulation.m_out_of_n import compare_resampling

own = job.params
store(job.output.runs, compare_resampling(own.settings, own.repetitions, own.resamples, own.seed))
