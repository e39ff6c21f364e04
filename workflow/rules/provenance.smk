localrules:
    record_provenance,


rule record_provenance:
    input:
        results=RESULTS,
        data=OBTAINED_DATA,
    output:
        out("provenance.json"),
    log:
        log_file("record_provenance"),
    benchmark:
        benchmark_file("record_provenance")
    conda:
        CONDA
    resources:
        mem_mb=scaled(500),
        runtime=scaled(5),
    params:
        study=verbatim(study),
        timings=current_timings,
    script:
        "../../scripts/record_provenance.py"
