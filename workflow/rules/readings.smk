from dataclasses import replace

from metahunt.core.files import safe_name
from metahunt.replication.readings.choices import SHIFTS
from metahunt.study.batches import WHOLE
from metahunt.study.settings import DataSettings, MethodSettings, SiteSettings

# The data are obtained as for the study itself. Both requests share one list of stages.
readings, study = study, study.study
whole_request, request = request, replace(request, study=study)


include: "data.smk"


request = whole_request


wildcard_constraints:
    race="[a-z]+",
    trees="[a-z0-9]+",
    batch=WHOLE,
    shift=r"\d",


# A file's name holds its options, so that adding to `other_fits` repeats no earlier work.
PREPARED = request.stage("prepare_data", DATA, study.part(DataSettings), readings.race)
FITTED = request.stage("fit_site_models", PREPARED, study.part(SiteSettings))
GATHERED = request.stage("evaluate_on_grid", FITTED)
RECIPE, MINIMAX, FROM_ROWS = (
    request.stage(rule, GATHERED, study.part(MethodSettings))
    for rule in ("readings_recipe", "readings_minimax", "readings_rows")
)
SCORED, DEFAULT, REPORT = (
    request.stage(rule, request.fingerprint)
    for rule in ("readings_scores", "readings_default", "readings_report")
)
HYPOTHESES = {safe_name(name): name for name in study.hypotheses}
EVIDENCE = {fits: f"{GATHERED}/{'.'.join(fits)}.{WHOLE}.pickle" for fits in readings.fits}
# The methods that use rows need no site's model, so any fit of their race will do.
ANY_EVIDENCE = {race: path for (race, _), path in reversed(EVIDENCE.items())}


rule prepare_data:
    """Read the data, with race grouped or with all its levels."""
    input:
        obtained=OBTAINED,
    output:
        participants=f"{PREPARED}/{{race}}.participants.pickle",
        layout=f"{PREPARED}/{{race}}.layout.pickle",
    log:
        f"{PREPARED}/{{race}}.log",
    resources:
        mem_mb=scaled(1000 + 10 * DATA_MB, 10),
        runtime=scaled(10),
    params:
        study=lambda wildcards: readings.study_with(wildcards.race).part(DataSettings),
        input_hashes=verbatim(request.input_hashes),
    run:
        script("prepare_data", locals())


rule fit_site_models:
    """Summarise one hypothesis at every site."""
    input:
        participants=ancient(rules.prepare_data.output.participants),
        layout=ancient(rules.prepare_data.output.layout),
    output:
        results=f"{FITTED}/{{race}}.{{trees}}.{{hypothesis}}.{{batch}}.pickle",
    log:
        f"{FITTED}/{{race}}.{{trees}}.{{hypothesis}}.{{batch}}.log",
    resources:
        mem_mb=scaled(1500, 5),
        runtime=scaled(30),
    params:
        study=lambda wildcards: readings.study_with(wildcards.race, wildcards.trees)
        .only(HYPOTHESES[wildcards.hypothesis])
        .part(SiteSettings),
    run:
        script("fit_site_models", locals())


rule evaluate_on_grid:
    input:
        layout=rules.prepare_data.output.layout,
        results=expand(rules.fit_site_models.output, hypothesis=HYPOTHESES, allow_missing=True),
    output:
        evidence=f"{GATHERED}/{{race}}.{{trees}}.{{batch}}.pickle",
    log:
        f"{GATHERED}/{{race}}.{{trees}}.{{batch}}.log",
    resources:
        mem_mb=scaled(700, 3),
        runtime=scaled(10),
    run:
        script("evaluate_on_grid", locals())


rule readings_recipe:
    """The published recipe under one shift, with each way of choosing K and the denoising."""
    input:
        evidence=lambda wildcards: EVIDENCE[wildcards.race, wildcards.trees],
    output:
        estimates=f"{RECIPE}/{{race}}.{{trees}}.{{shift}}.{{per_target}}.pickle",
    log:
        f"{RECIPE}/{{race}}.{{trees}}.{{shift}}.{{per_target}}.log",
    resources:
        mem_mb=scaled(1000, 3),
        runtime=scaled(30),
    params:
        study=lambda wildcards: readings.study_with(wildcards.race, wildcards.trees),
        shift=lambda wildcards: SHIFTS[int(wildcards.shift)],
    run:
        script("readings_recipe", locals())


rule readings_minimax:
    input:
        evidence=lambda wildcards: EVIDENCE[wildcards.race, wildcards.trees],
    output:
        estimates=f"{MINIMAX}/{{race}}.{{trees}}.pickle",
    log:
        f"{MINIMAX}/{{race}}.{{trees}}.log",
    resources:
        mem_mb=scaled(1000, 3),
        runtime=scaled(10),
    params:
        study=lambda wildcards: readings.study_with(wildcards.race, wildcards.trees),
    run:
        script("readings_minimax", locals())


rule readings_rows:
    """DR, ebal, DiffMeans and Pooled ML."""
    input:
        evidence=lambda wildcards: ANY_EVIDENCE[wildcards.race],
        participants=rules.prepare_data.output.participants,
    output:
        estimates=f"{FROM_ROWS}/{{race}}.pickle",
    log:
        f"{FROM_ROWS}/{{race}}.log",
    resources:
        mem_mb=scaled(1000, 3),
        runtime=scaled(30),
    params:
        study=lambda wildcards: readings.study_with(wildcards.race),
    run:
        script("readings_rows", locals())


rule readings_scores:
    """Combine the stored estimates into every reading, and score each in every way."""
    input:
        evidence=next(iter(EVIDENCE.values())),
        estimates=[
            *(
                f"{RECIPE}/{race}.{trees}.{shift}.{fits.per_target:d}.pickle"
                for (race, trees), fits in readings.fits.items()
                for shift in range(len(SHIFTS))
            ),
            *(f"{MINIMAX}/{race}.{trees}.pickle" for race, trees in readings.fits),
            *(f"{FROM_ROWS}/{race}.pickle" for race in ANY_EVIDENCE),
        ],
    output:
        estimates=f"{SCORED}/estimates.pickle",
        scores=f"{SCORED}/scores.pickle",
    log:
        f"{SCORED}/all.log",
    resources:
        mem_mb=scaled(1000, 3),
        runtime=scaled(10),
    params:
        readings=verbatim(readings),
    run:
        script("readings_scores", locals())


rule readings_default:
    """Score our default under the nearest readings, once they are known."""
    input:
        evidence=list(EVIDENCE.values()),
        estimates=rules.readings_scores.output.estimates,
        scores=rules.readings_scores.output.scores,
    output:
        scores=f"{DEFAULT}/scores.pickle",
    log:
        f"{DEFAULT}/all.log",
    resources:
        mem_mb=scaled(1500, 3),
        runtime=scaled(30),
    params:
        readings=verbatim(readings),
    run:
        script("readings_default", locals())


rule readings_report:
    input:
        scores=rules.readings_scores.output.scores,
        with_default=rules.readings_default.output.scores,
    output:
        folder=results_folder(f"{REPORT}/results", "tables/{name}.csv", "{name}.html"),
    log:
        f"{REPORT}/all.log",
    resources:
        mem_mb=scaled(1000),
        runtime=scaled(10),
    params:
        readings=verbatim(readings),
    run:
        script("readings_report", locals())


FOLDERS.append(f"{REPORT}/results")
RESULTS += ["scores.csv", "tables/readings.csv"]
