from metahunt.study.batches import batch_names

SIMULATION_BATCHES = batch_names(-(-study.repetitions // study.repetitions_per_job))


rule simulate_regimes:
    """Every regime, for a batch of repetitions."""
    output:
        out("work/runs/{batch}.parquet"),
    log:
        log_file("simulate_regimes", "{batch}"),
    benchmark:
        benchmark_file("simulate_regimes", "{batch}")
    conda:
        CONDA
    resources:
        mem_mb=scaled(1000),
        runtime=scaled(10 + study.repetitions_per_job),
    params:
        study=settings("seed", "repetitions", "regimes"),
        code=source_hash("estimators", "replication/hunt/regimes.py", "replication/hunt/study.py"),
    script:
        "../../scripts/simulate_regimes.py"


rule simulation_report:
    input:
        expand(rules.simulate_regimes.output, batch=SIMULATION_BATCHES),
    output:
        table_files("error", "coverage"),
        figure_folder(),
        out("summary.txt"),
        page=report(out("report.html"), category="Report"),
    log:
        log_file("simulation_report"),
    benchmark:
        benchmark_file("simulation_report")
    conda:
        CONDA
    resources:
        mem_mb=scaled(1000),
        runtime=scaled(10),
    params:
        seed=study.seed,
        code=source_hash("estimators", "replication/hunt", "reporting"),
    script:
        "../../scripts/simulation_report.py"


RESULTS.extend(rules.simulation_report.output)
