include: "maximin_batches.smk"


INTERVALS = request.stage("maximin_intervals", study.seed, study.settings, study.intervals)
RESAMPLING = request.stage("maximin_resampling", study.seed, study.settings, study.resampling)
SURVIVAL = request.stage("maximin_survival", study.seed, study.survival)
REPORT = request.stage("maximin_report", request.fingerprint)
DIMENSION_COST = max(1, study.intervals.covariates / 500) ** 2


rule maximin_intervals:
    output:
        runs=f"{INTERVALS}/{{first}}-{{last}}.pickle",
    log:
        f"{INTERVALS}/{{first}}-{{last}}.log",
    resources:
        mem_mb=scaled(700 + 60 * DIMENSION_COST),
        runtime=scaled(batch_minutes(study.intervals, 0.2 * DIMENSION_COST)),
    params:
        repetitions=repetitions,
        seed=study.seed,
        settings=study.settings,
        covariates=study.intervals.covariates,
    run:
        script("maximin_intervals", locals())


rule maximin_resampling:
    output:
        runs=f"{RESAMPLING}/{{first}}-{{last}}.pickle",
    log:
        f"{RESAMPLING}/{{first}}-{{last}}.log",
    resources:
        mem_mb=scaled(700 + study.resampling.resamples / 5),
        runtime=scaled(batch_minutes(study.resampling, study.resampling.resamples / 10_000)),
    params:
        repetitions=repetitions,
        seed=study.seed,
        settings=study.settings,
        resamples=study.resampling.resamples,
    run:
        script("maximin_resampling", locals())


rule maximin_survival:
    output:
        runs=f"{SURVIVAL}/{{first}}-{{last}}.pickle",
    log:
        f"{SURVIVAL}/{{first}}-{{last}}.log",
    resources:
        mem_mb=scaled(700),
        runtime=scaled(batch_minutes(study.survival, study.survival.centres / 30)),
    params:
        repetitions=repetitions,
        seed=study.seed,
        centres=study.survival.centres,
    run:
        script("maximin_survival", locals())


rule maximin_report:
    input:
        intervals=batches(INTERVALS, study.intervals),
        resampling=batches(RESAMPLING, study.resampling),
        survival=batches(SURVIVAL, study.survival),
    output:
        folder=results_folder(f"{REPORT}/results", *REPORTED),
    log:
        f"{REPORT}/all.log",
    resources:
        mem_mb=scaled(700, 10),
        runtime=scaled(5),
    params:
        study=verbatim(study),
    run:
        script("maximin_report", locals())


FOLDERS.append(f"{REPORT}/results")
