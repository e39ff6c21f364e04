from os.path import isabs, relpath

RECORD = request.stage("record_provenance")
OUT = str(request.out) if isabs(config.get("out", "")) else relpath(request.out)
# `update` keeps Snakemake from deleting them first. It cannot name a folder with braces at all.
PUBLISHED = [update(f"{OUT}/{name}") for name in [*RESULTS, "provenance.json"]]

with plain_errors():
    if workflow.is_main_process:
        refuse_strangers(request.out, RESULTS, request.inputs)
        # `metahunt run` holds the lock already. A module's host has Snakemake's own.
        if not IS_MODULE and "request" not in config:
            LOCK = lock_folder(request.work, request.out)


# Put the results in the output folder, with a record of what they were made from.
rule record_provenance:
    input:
        folders=FOLDERS,
        obtained=OBTAINED,
        outdated=request.reasons_to_publish(announce=workflow.is_main_process),
    output:
        files=[touch(f"{RECORD}/done")] if "{" in OUT else PUBLISHED,
    log:
        f"{RECORD}/all.log",
    localrule: True
    params:
        request=verbatim(request),
    run:
        script("record_provenance", locals())
