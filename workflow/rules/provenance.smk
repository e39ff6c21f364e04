localrules:
    record_provenance,


def current_timings(wildcards):
    """The benchmark files of this study's jobs: the folder also keeps those of earlier settings."""
    files = [str(job.benchmark) for job in workflow.dag.jobs if job.rule.benchmark]
    return sorted(path for path in files if path.startswith(out("benchmarks")))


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
