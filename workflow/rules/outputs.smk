TABLES, FIGURES, REPORT = (
    request.stage(rule, request.fingerprint) for rule in ("tables", "figures", "write_report")
)


rule tables:
    """Score the methods against the benchmarks, and store all that the run found."""
    input:
        evidence=ANY_EVIDENCE,
        predicted=PREDICTED,
    output:
        folder=results_folder(f"{TABLES}/results", "tables/{name}.csv"),
        findings=f"{TABLES}/findings.pickle",
    log:
        f"{TABLES}/all.log",
    resources:
        mem_mb=scaled(1000, 3),
        runtime=scaled(10, 0.1),
    params:
        study=verbatim(study),
    run:
        script("tables", locals())


rule figures:
    """Draw one task's figures."""
    input:
        findings=rules.tables.output.findings,
    output:
        folder=results_folder(f"{FIGURES}/{{task}}", "figures/{name}.png"),
        drawn=f"{FIGURES}/{{task}}.pickle",
    log:
        f"{FIGURES}/{{task}}.log",
    resources:
        mem_mb=scaled(1500, 2),
        runtime=scaled(20, 0.1),
    run:
        script("figures", locals())


rule write_report:
    """Assemble report.html."""
    input:
        findings=rules.tables.output.findings,
        figures=[f"{FIGURES}/{task}" for task in study.active_tasks],
        drawn=[f"{FIGURES}/{task}.pickle" for task in study.active_tasks],
    output:
        folder=results_folder(f"{REPORT}/results", "{name}.html"),
    log:
        f"{REPORT}/all.log",
    resources:
        mem_mb=scaled(1000, 2),
        runtime=scaled(10, 0.1),
    run:
        script("write_report", locals())


FOLDERS += [f"{TABLES}/results", *rules.write_report.input.figures, f"{REPORT}/results"]
RESULTS += ["estimates.csv", "overall.csv", "exclusions.csv", "diagnostics.csv", "site_effects.csv"]
RESULTS += [f"tables/{task}.csv" for task in study.active_tasks]
if study.targets or request.received:
    RESULTS += ["predictions.csv", "predicted_functions.csv"]
