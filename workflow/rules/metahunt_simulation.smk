from metahunt.study.batches import batch_names

BATCHES = batch_names(-(-study.repetitions // study.repetitions_per_job))
RUNS = request.stage("simulate_regimes", study)
REPORT = request.stage("simulation_report", request.fingerprint)


rule simulate_regimes:
    """Every regime, for a batch of repetitions."""
    output:
        runs=f"{RUNS}/{{batch}}.pickle",
    log:
        f"{RUNS}/{{batch}}.log",
    resources:
        mem_mb=scaled(1000),
        runtime=scaled(10 + study.repetitions_per_job),
    params:
        study=verbatim(study),
    run:
        script("simulate_regimes", locals())


rule simulation_report:
    input:
        runs=[f"{RUNS}/{batch}.pickle" for batch in BATCHES],
    output:
        folder=results_folder(f"{REPORT}/results", *REPORTED),
    log:
        f"{REPORT}/all.log",
    resources:
        mem_mb=scaled(1000),
        runtime=scaled(10),
    params:
        seed=study.seed,
    run:
        script("simulation_report", locals())


FOLDERS.append(f"{REPORT}/results")
