RECEIVED = request.stage("receive_summaries", DATA, request.received)
LAYOUT, SITE_RESULTS = f"{RECEIVED}/layout.pickle", [f"{RECEIVED}/results.pickle"]
SITE_STAGES = [RECEIVED]


rule receive_summaries:
    """Read and check the sites' summaries."""
    output:
        layout=LAYOUT,
        results=SITE_RESULTS[0],
    log:
        f"{RECEIVED}/all.log",
    resources:
        mem_mb=scaled(1000 + 10 * DATA_MB),
        runtime=scaled(10 + DATA_MB / 10),
    params:
        received=verbatim(request.received),
        input_hashes=verbatim(request.input_hashes),
    run:
        script("receive_summaries", locals())
