include: "maximin_batches.smk"


SIMULATION_CODE = source_hash("estimators", "replication/maximin/simulation")
SIMULATION_TABLES = ["intervals", "intervals_uninflated", "resampling"]
SIMULATION_TABLES += ["survival"] if study.survival.repetitions else []
DIMENSION_COST = max(1, study.intervals.covariates / 500) ** 2


rule maximin_intervals:
    output:
        out("work/intervals/{first}-{last}.parquet"),
    log:
        log_file("maximin_intervals", "{first}-{last}"),
    benchmark:
        benchmark_file("maximin_intervals", "{first}-{last}")
    conda:
        CONDA
    resources:
        mem_mb=scaled(700 + 60 * DIMENSION_COST),
        runtime=scaled(batch_minutes("intervals", 0.2 * DIMENSION_COST)),
    params:
        repetitions=repetitions,
        seed=study.seed,
        settings=study.settings,
        covariates=study.intervals.covariates,
        code=SIMULATION_CODE,
    script:
        "../../scripts/maximin_intervals.py"


rule maximin_resampling:
    output:
        out("work/resampling/{first}-{last}.parquet"),
    log:
        log_file("maximin_resampling", "{first}-{last}"),
    benchmark:
        benchmark_file("maximin_resampling", "{first}-{last}")
    conda:
        CONDA
    resources:
        mem_mb=scaled(700 + study.resampling.resamples / 5),
        runtime=scaled(batch_minutes("resampling", study.resampling.resamples / 10_000)),
    params:
        repetitions=repetitions,
        seed=study.seed,
        settings=study.settings,
        resamples=study.resampling.resamples,
        code=SIMULATION_CODE,
    script:
        "../../scripts/maximin_resampling.py"


rule maximin_survival:
    output:
        out("work/survival/{first}-{last}.parquet"),
    log:
        log_file("maximin_survival", "{first}-{last}"),
    benchmark:
        benchmark_file("maximin_survival", "{first}-{last}")
    conda:
        CONDA
    resources:
        mem_mb=scaled(700),
        runtime=scaled(batch_minutes("survival", study.survival.centres / 30)),
    params:
        repetitions=repetitions,
        seed=study.seed,
        centres=study.survival.centres,
        code=SIMULATION_CODE,
    script:
        "../../scripts/maximin_survival.py"


rule maximin_report:
    input:
        intervals=batches("intervals"),
        resampling=batches("resampling"),
        survival=batches("survival"),
    output:
        table_files(*SIMULATION_TABLES),
        figure_folder(),
        summary=out("summary.txt"),
        html=report(out("report.html"), category="Report"),
    log:
        log_file("maximin_report"),
    benchmark:
        benchmark_file("maximin_report")
    conda:
        CONDA
    resources:
        mem_mb=scaled(700, 10),
        runtime=scaled(5),
    params:
        study=settings("intervals", "resampling", "survival"),
        code=source_hash("reporting", "replication/maximin"),
    script:
        "../../scripts/maximin_report.py"


RESULTS.extend(rules.maximin_report.output)
