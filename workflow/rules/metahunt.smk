from metahunt.study.batches import batch_counts, batch_names
from metahunt.study.settings import DataSettings, MethodSettings, SiteSettings

BATCHES = {kind: batch_names(count) for kind, count in batch_counts(study, DATA_MB).items()}


wildcard_constraints:
    batch=r"\d+of\d+",
    task="causal|prediction",


include: "data.smk"
include: "received.smk" if request.received else "sites.smk"
include: "methods.smk"
include: "outputs.smk"
