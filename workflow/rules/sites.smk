from metahunt.core.files import safe_name
from metahunt.core.installation import script_hash

PREPARED = request.stage("prepare_data", DATA, study.part(DataSettings))
LAYOUT, PARTICIPANTS = f"{PREPARED}/layout.pickle", f"{PREPARED}/participants.pickle"

# Each hypothesis is fitted as if it were the only one, so that changing another does not refit it.
FITS = {}
for name in study.hypotheses:
    own = study.only(name)
    folder = request.stage(
        "fit_site_models",
        DATA,
        script_hash("prepare_data"),
        own.part(DataSettings),
        own.part(SiteSettings),
        BATCHES["sites"],
    )
    FITS[Path(folder).suffix[1:]] = own
SITE_STAGES = [PREPARED, *FITS]
FIT = str(Path(PREPARED).with_name("fit_site_models.{fit}") / "{hypothesis}.{batch}")
FIT_FILES = {
    fit: [
        FIT.format(fit=fit, hypothesis=safe_name(name), batch=batch) + ".pickle"
        for batch in BATCHES["sites"]
    ]
    for fit, name in zip(FITS, study.hypotheses)
}
SITE_RESULTS = [path for paths in FIT_FILES.values() for path in paths]
# Snakemake reruns all that follows a missing file. So while the data are still to be prepared,
# finished fits are kept from their rule.
FINISHED = [fit for fit, paths in FIT_FILES.items() if all(Path(p).exists() for p in paths)]
KEPT = [] if Path(LAYOUT).exists() and Path(PARTICIPANTS).exists() else FINISHED


rule prepare_data:
    """Read, recode and check the data, and build each target's grid."""
    input:
        obtained=OBTAINED,
    output:
        participants=PARTICIPANTS,
        layout=LAYOUT,
    log:
        f"{PREPARED}/all.log",
    resources:
        mem_mb=scaled(1000 + 10 * DATA_MB, 10),
        runtime=scaled(10 + DATA_MB / 10),
    params:
        study=verbatim(study.part(DataSettings)),
        input_hashes=verbatim(request.input_hashes),
    run:
        script("prepare_data", locals())


rule fit_site_models:
    """Summarise one hypothesis at a batch of sites."""
    input:
        # The output's name says all that it depends on, so the inputs' age must not count.
        participants=ancient(PARTICIPANTS),
        layout=ancient(LAYOUT),
    output:
        results=FIT + ".pickle",
    log:
        FIT + ".log",
    wildcard_constraints:
        fit="".join(f"(?!{fit})" for fit in KEPT) + "[0-9a-f]+",
    resources:
        mem_mb=scaled(1000, 5),
        runtime=scaled(30, 2),
    params:
        study=lambda wildcards: FITS[wildcards.fit].part(SiteSettings),
    run:
        script("fit_site_models", locals())
