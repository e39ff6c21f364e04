from metahunt.analysis.received import read_received, receive
from metahunt.core.files import store
from metahunt.pipeline.provenance import require_unchanged

files = job.params.received
layout, results = receive(
    *read_received(files.protocol, files.summaries, files.values, files.sites), files.published
)
require_unchanged(job.params.input_hashes)
store(job.output.layout, layout)
store(job.output.results, results)
