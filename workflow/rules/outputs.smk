ESTIMATES = [
    *expand(rules.leave_one_site_out.output.estimates, batch=BATCHES["targets"]),
    *expand(rules.baselines.output, batch=BATCHES["targets"]),
    *expand(rules.row_baselines.output, batch=BATCHES["hypotheses"]),
]
TABLES = [task + part for task in TASKS for part in ("", "_by_hypothesis", "_differences")]
PREDICTIONS = (
    ["predictions.csv", "predicted_functions.csv"] if study.targets else []
)


rule tables:
    """Score the methods against the benchmarks."""
    input:
        layout=rules.prepare_data.output.layout,
        results=rules.prepare_data.output.results,
        estimates=ESTIMATES,
        functions=expand(rules.leave_one_site_out.output.functions, batch=BATCHES["targets"]),
    output:
        table_files(*TABLES),
        [out(name) for name in ["exclusions.csv", "diagnostics.csv", *PREDICTIONS]],
        estimates=out("estimates.csv"),
    log:
        log_file("tables"),
    benchmark:
        benchmark_file("tables")
    conda:
        CONDA
    resources:
        mem_mb=scaled(1000, 10),
        runtime=scaled(10, 1),
    params:
        study=verbatim(study),
        code=source_hash(*OUTPUT_CODE),
    script:
        "../../scripts/tables.py"


rule figures:
    """Draw one task's figures."""
    input:
        layout=rules.prepare_data.output.layout,
        results=rules.prepare_data.output.results,
        estimates=ESTIMATES,
        tuning=expand(rules.select_k.output, batch=BATCHES["targets"]),
        grid_values=expand(rules.evaluate_on_grid.output, batch=BATCHES["targets"]),
    output:
        figure_folder("{task}"),
        drawn=out("work/figures/{task}.json"),
    log:
        log_file("figures", "{task}"),
    benchmark:
        benchmark_file("figures", "{task}")
    conda:
        CONDA
    resources:
        mem_mb=scaled(1500, 2),
        runtime=scaled(20, 0.1),
    params:
        study=verbatim(study),
        code=source_hash(*OUTPUT_CODE),
    script:
        "../../scripts/figures.py"


rule write_report:
    """Assemble report.html."""
    input:
        layout=rules.prepare_data.output.layout,
        results=rules.prepare_data.output.results,
        estimates=ESTIMATES,
        tables=rules.tables.output,
        figures=expand(out("figures/{task}"), task=TASKS),
        drawn=expand(rules.figures.output.drawn, task=TASKS),
    output:
        page=report(out("report.html"), category="Report"),
        summary=out("summary.txt"),
    log:
        log_file("write_report"),
    benchmark:
        benchmark_file("write_report")
    conda:
        CONDA
    resources:
        mem_mb=scaled(1000, 10),
        runtime=scaled(10, 1),
    params:
        study=verbatim(study),
        code=source_hash(*OUTPUT_CODE),
    script:
        "../../scripts/write_report.py"


RESULTS.extend(
    [*rules.tables.output, *rules.write_report.input.figures, *rules.write_report.output]
)
