METHOD_SETTINGS = verbatim(study)


rule select_k:
    """Cross-validate K and the denoising of the published recipe, for each target."""
    input:
        layout=rules.prepare_data.output.layout,
        results=rules.prepare_data.output.results,
        grid_values=rules.evaluate_on_grid.output[0],
    output:
        out("work/tuning/{batch}.parquet"),
    log:
        log_file("select_k", "{batch}"),
    benchmark:
        benchmark_file("select_k", "{batch}")
    conda:
        CONDA
    resources:
        mem_mb=scaled(1000, 3),
        runtime=scaled(30, 1),
    params:
        study=METHOD_SETTINGS,
        code=source_hash(*METHOD_CODE),
    script:
        "../../scripts/select_k.py"


rule leave_one_site_out:
    """Predict each target by MetaHunt: the default, and the published recipe."""
    input:
        layout=rules.prepare_data.output.layout,
        results=rules.prepare_data.output.results,
        grid_values=rules.evaluate_on_grid.output[0],
        tuning=rules.select_k.output[0],
    output:
        estimates=out("work/estimates/metahunt.{batch}.parquet"),
        functions=out("work/functions/{batch}.parquet"),
    log:
        log_file("leave_one_site_out", "{batch}"),
    benchmark:
        benchmark_file("leave_one_site_out", "{batch}")
    conda:
        CONDA
    resources:
        mem_mb=scaled(1500, 3),
        runtime=scaled(30, 1),
    params:
        study=METHOD_SETTINGS,
        code=source_hash(*METHOD_CODE),
    script:
        "../../scripts/leave_one_site_out.py"


rule baselines:
    """The baselines that need only aggregates."""
    input:
        layout=rules.prepare_data.output.layout,
        results=rules.prepare_data.output.results,
        grid_values=rules.evaluate_on_grid.output[0],
    output:
        out("work/estimates/baselines.{batch}.parquet"),
    log:
        log_file("baselines", "{batch}"),
    benchmark:
        benchmark_file("baselines", "{batch}")
    conda:
        CONDA
    resources:
        mem_mb=scaled(1000, 3),
        runtime=scaled(15, 0.2),
    params:
        study=METHOD_SETTINGS,
        code=source_hash(*METHOD_CODE),
    script:
        "../../scripts/baselines.py"


rule row_baselines:
    """DR, ebal and Pooled ML, which need participants' rows, for a batch of hypotheses."""
    input:
        layout=rules.prepare_data.output.layout,
        results=rules.prepare_data.output.results,
        participants=rules.prepare_data.output.participants,
    output:
        out("work/estimates/rows.{batch}.parquet"),
    log:
        log_file("row_baselines", "{batch}"),
    benchmark:
        benchmark_file("row_baselines", "{batch}")
    conda:
        CONDA
    resources:
        mem_mb=scaled(1000, 100),
        runtime=scaled(30, 20),
    params:
        study=METHOD_SETTINGS,
        code=source_hash(*METHOD_CODE),
    script:
        "../../scripts/row_baselines.py"
