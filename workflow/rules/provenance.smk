RECORD = request.stage("record_provenance")

with plain_errors():
    if workflow.is_main_process:
        refuse_strangers(request.out, RESULTS, request.inputs)
        # `metahunt run` holds the lock already. A module's host has Snakemake's own.
        if not IS_MODULE and "request" not in config:
            LOCK = lock_folder(request.work, request.out)


rule record_provenance:
    input:
        folders=FOLDERS,
        obtained=OBTAINED,
        outdated=request.reasons_to_publish(announce=workflow.is_main_process),
    output:
        files=[update(str(request.out / name)) for name in [*RESULTS, "provenance.json"]],
    log:
        f"{RECORD}/all.log",
    """Put the results in the output folder, with a record of what they were made from."""
    localrule: True
    params:
        request=verbatim(request),
    run:
        script("record_provenance", locals())
