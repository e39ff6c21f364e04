from metahunt.core.download import file_name

DOWNLOAD = request.stage("yeast_download", study.files)
CROSS = request.stage(
    "yeast_prepare", INPUTS, study.changed(deltas=None, false_discovery_rate=None)
)
MEDIA = request.stage("yeast_media", CROSS)
MAXIMIN = request.stage("yeast_maximin", CROSS, study.deltas)
REPORT = request.stage("yeast_report", request.fingerprint)
DOWNLOADS = [f"{DOWNLOAD}/{file_name(source.url)}" for _, source in study.files]
if not study.data.path:
    OBTAINED += DOWNLOADS


# It runs locally, since compute nodes are often offline.
rule yeast_download:
    output:
        files=DOWNLOADS,
    log:
        f"{DOWNLOAD}/all.log",
    localrule: True
    params:
        files=verbatim(study.files),
    run:
        script("yeast_download", locals())


rule yeast_prepare:
    input:
        obtained=OBTAINED,
    output:
        cross=f"{CROSS}/cross.pickle",
    log:
        f"{CROSS}/all.log",
    resources:
        mem_mb=scaled(1000),
        runtime=scaled(10),
    params:
        study=verbatim(study),
    run:
        script("yeast_prepare", locals())


rule yeast_media:
    input:
        cross=rules.yeast_prepare.output.cross,
    output:
        effects=f"{MEDIA}/effects.pickle",
    log:
        f"{MEDIA}/all.log",
    resources:
        mem_mb=scaled(1000),
        runtime=scaled(10),
    run:
        script("yeast_media", locals())


rule yeast_maximin:
    input:
        cross=rules.yeast_prepare.output.cross,
    output:
        effects=f"{MAXIMIN}/effects.pickle",
    log:
        f"{MAXIMIN}/all.log",
    resources:
        mem_mb=scaled(1000),
        runtime=scaled(10),
    params:
        training=verbatim(study.training),
        deltas=study.deltas,
    run:
        script("yeast_maximin", locals())


rule yeast_report:
    input:
        media=rules.yeast_media.output.effects,
        maximin=rules.yeast_maximin.output.effects,
    output:
        folder=results_folder(f"{REPORT}/results", *REPORTED),
    log:
        f"{REPORT}/all.log",
    resources:
        mem_mb=scaled(700),
        runtime=scaled(5),
    params:
        study=verbatim(study),
    run:
        script("yeast_report", locals())


FOLDERS.append(f"{REPORT}/results")
