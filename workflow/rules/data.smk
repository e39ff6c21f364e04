if not study.data.path and study.data.url:

    localrules:
        download_data,

    rule download_data:
        """Fetch and verify the data. It runs locally, since compute nodes are often offline."""
        output:
            out(f"data/{os.path.basename(study.data.url)}"),
        log:
            log_file("download_data"),
        benchmark:
            benchmark_file("download_data")
        conda:
            CONDA
        resources:
            mem_mb=scaled(500),
            runtime=scaled(30),
        params:
            url=verbatim(study.data.url),
            checksum=study.data.checksum,
        script:
            "../../scripts/download_data.py"

    OBTAINED_DATA.append(rules.download_data.output[0])

elif not study.data.path:

    rule simulate_data:
        """Generate the bundled study's participants, and its true effects."""
        output:
            data=out("data/simulated.csv"),
            truth=out("data/simulated_truth.csv"),
        log:
            log_file("simulate_data"),
        benchmark:
            benchmark_file("simulate_data")
        conda:
            CONDA
        resources:
            mem_mb=scaled(1000),
            runtime=scaled(10),
        params:
            seed=study.seed,
            shape=study.data.simulate.as_json(),
            code=source_hash("participants"),
        script:
            "../../scripts/simulate_data.py"

    OBTAINED_DATA.append(rules.simulate_data.output.data)


rule prepare_data:
    """Read, recode and check the data, and build each target's grid."""
    input:
        obtained=OBTAINED_DATA,
    output:
        participants=out("work/participants.parquet"),
        layout=out("work/layout.json"),
        results=out("work/site_results.parquet"),
    log:
        log_file("prepare_data"),
    benchmark:
        benchmark_file("prepare_data")
    conda:
        CONDA
    resources:
        mem_mb=scaled(1000 + 40 * DATA_MB, 40),
        runtime=scaled(10 + DATA_MB / 10),
    params:
        study=verbatim(study),
        data=DATA_HASHES,
        code=source_hash(*SITE_CODE),
    script:
        "../../scripts/prepare_data.py"
