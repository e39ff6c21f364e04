METHOD_SETTINGS = study.part(MethodSettings)
GATHERED = request.stage("evaluate_on_grid", *SITE_STAGES, BATCHES["targets"])
TUNED, BASELINES = (
    request.stage(rule, GATHERED, METHOD_SETTINGS) for rule in ("select_k", "baselines")
)
HUNTED = request.stage("leave_one_site_out", TUNED, INPUTS)
# Every batch holds the whole layout, and every site's counts and own estimates.
ANY_EVIDENCE = f"{GATHERED}/{BATCHES['targets'][0]}.pickle"
PREDICTED = [
    f"{stage}/{batch}.pickle"
    for stage in (TUNED, HUNTED, BASELINES)
    for batch in BATCHES["targets"]
]


ADDITIONS = []
if study.targets.pilot or study.decisions.candidates:
    ADDED = request.stage("read_additions", HUNTED)
    ADDITIONS.append(f"{ADDED}/additions.pickle")

    rule read_additions:
        """Read the pilot and the candidate sites, which only the default is given."""
        input:
            layout=LAYOUT,
            participants=[] if request.received else PARTICIPANTS,
        output:
            additions=ADDITIONS[0],
        log:
            f"{ADDED}/all.log",
        resources:
            mem_mb=scaled(1000 + 10 * DATA_MB, 5),
            runtime=scaled(10 + DATA_MB / 10),
        params:
            study=verbatim(study),
            received=verbatim(request.received),
            input_hashes=verbatim(request.input_hashes),
        run:
            script("read_additions", locals())


rule evaluate_on_grid:
    """Gather every site's results, on the grids of a batch of targets."""
    input:
        layout=LAYOUT,
        results=SITE_RESULTS,
    output:
        evidence=f"{GATHERED}/{{batch}}.pickle",
    log:
        f"{GATHERED}/{{batch}}.log",
    resources:
        mem_mb=scaled(700, 3),
        runtime=scaled(10, 0.01),
    run:
        script("evaluate_on_grid", locals())


rule select_k:
    """Cross-validate K and the denoising of the published recipe, for each target."""
    input:
        evidence=rules.evaluate_on_grid.output.evidence,
    output:
        predicted=f"{TUNED}/{{batch}}.pickle",
    log:
        f"{TUNED}/{{batch}}.log",
    resources:
        mem_mb=scaled(1000, 3),
        runtime=scaled(30, 1),
    params:
        study=verbatim(METHOD_SETTINGS),
    run:
        script("select_k", locals())


rule leave_one_site_out:
    """Predict each target by MetaHunt: the default, and the published recipe."""
    input:
        evidence=rules.evaluate_on_grid.output.evidence,
        tuned=rules.select_k.output.predicted,
        additions=ADDITIONS,
    output:
        predicted=f"{HUNTED}/{{batch}}.pickle",
    log:
        f"{HUNTED}/{{batch}}.log",
    resources:
        mem_mb=scaled(1500, 3),
        runtime=scaled(30, 1),
    params:
        study=verbatim(METHOD_SETTINGS),
    run:
        script("leave_one_site_out", locals())


rule baselines:
    """The baselines that need only aggregates."""
    input:
        evidence=rules.evaluate_on_grid.output.evidence,
    output:
        predicted=f"{BASELINES}/{{batch}}.pickle",
    log:
        f"{BASELINES}/{{batch}}.log",
    resources:
        mem_mb=scaled(1000, 3),
        runtime=scaled(15, 0.2),
    params:
        study=verbatim(METHOD_SETTINGS),
    run:
        script("baselines", locals())


if not request.received:
    FROM_ROWS = request.stage("row_baselines", GATHERED, METHOD_SETTINGS, BATCHES["hypotheses"])
    PREDICTED += [f"{FROM_ROWS}/{batch}.pickle" for batch in BATCHES["hypotheses"]]

    rule row_baselines:
        """DR, ebal and Pooled ML, which need participants' rows, for a batch of hypotheses."""
        input:
            evidence=ANY_EVIDENCE,
            participants=PARTICIPANTS,
        output:
            predicted=f"{FROM_ROWS}/{{batch}}.pickle",
        log:
            f"{FROM_ROWS}/{{batch}}.log",
        resources:
            mem_mb=scaled(1000, 10),
            runtime=scaled(30, 5),
        params:
            study=verbatim(METHOD_SETTINGS),
        run:
            script("row_baselines", locals())
