from metahunt.study.settings import MethodSettings


include: "data.smk"


REGRESSED = request.stage("site_regressions", DATA, study.changed(maximin=None), request.received)
FITTED = request.stage("fit_maximin", REGRESSED, study.part(MethodSettings))
REPORT = request.stage("write_maximin_report", request.fingerprint)


rule site_regressions:
    """Fit each site's regression, or read it from the site's summary."""
    input:
        obtained=OBTAINED,
    output:
        evidence=f"{REGRESSED}/evidence.pickle",
    log:
        f"{REGRESSED}/all.log",
    resources:
        mem_mb=scaled(1000 + 10 * DATA_MB, 10),
        runtime=scaled(10 + DATA_MB / 10),
    params:
        study=verbatim(study),
        received=verbatim(request.received),
        input_hashes=verbatim(request.input_hashes),
    run:
        script("site_regressions", locals())


rule fit_maximin:
    """Weigh the sites' regressions, and find the intervals."""
    input:
        evidence=rules.site_regressions.output.evidence,
    output:
        findings=f"{FITTED}/findings.pickle",
    log:
        f"{FITTED}/all.log",
    resources:
        mem_mb=scaled(1000, 10),
        runtime=scaled(30, 1),
    params:
        study=verbatim(study.part(MethodSettings)),
    run:
        script("fit_maximin", locals())


rule write_maximin_report:
    input:
        findings=rules.fit_maximin.output.findings,
    output:
        folder=results_folder(f"{REPORT}/results", *REPORTED),
    log:
        f"{REPORT}/all.log",
    resources:
        mem_mb=scaled(1000, 10),
        runtime=scaled(10),
    params:
        study=verbatim(study),
    run:
        script("write_maximin_report", locals())


FOLDERS.append(f"{REPORT}/results")
RESULTS += ["tables/maximin.csv", "tables/maximin_weights.csv", "exclusions.csv"]
