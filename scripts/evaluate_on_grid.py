from metahunt.analysis.evidence import gather
from metahunt.core.files import store, stored

results = (result for path in job.input.results for result in stored(path))
store(job.output.evidence, gather(stored(job.input.layout), results, job.wildcards.batch))
