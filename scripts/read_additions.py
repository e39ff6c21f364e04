from metahunt.analysis.additions import read_additions
from metahunt.core.files import store, stored
from metahunt.exchange.protocol import read_protocol
from metahunt.pipeline.provenance import require_unchanged

received = job.params.received
origin = read_protocol(received.protocol) if received else stored(job.input.participants)
additions = read_additions(job.params.study, stored(job.input.layout), origin)
require_unchanged(job.params.input_hashes)
print(*additions.notes, sep="\n")
store(job.output.additions, additions)
