from metahunt.core.files import content_hash, safe_name
from metahunt.study.batches import batch_counts, batch_names
from metahunt.study.loading import NO_DATA
from metahunt.study.workflow import stop

if not (study.data.path or study.data.url or study.data.simulate):
    stop(NO_DATA)

TASKS = study.active_tasks
BATCHES = {kind: batch_names(count) for kind, count in batch_counts(study).items()}

# Each stage hashes the code that it runs, since Snakemake does not follow imports.
SITE_CODE = ("study", "participants", "sites", "pipeline/preparation.py")
METHOD_CODE = (*SITE_CODE, "estimators", "methods", "evaluation", "pipeline")
OUTPUT_CODE = (*METHOD_CODE, "reporting")


wildcard_constraints:
    batch=r"\d+of\d+",
    task="causal|prediction",


include: "data.smk"
include: "sites.smk"
include: "methods.smk"
include: "outputs.smk"
