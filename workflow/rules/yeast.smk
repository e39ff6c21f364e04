YEAST_CODE = source_hash("estimators", "replication/maximin/yeast")
YEAST_FILES = [
    out(f"work/data/{os.path.basename(source.url)}") for _, source in study.files
]
if not study.data.path:
    OBTAINED_DATA += YEAST_FILES


# Compute nodes often cannot reach the internet.
localrules:
    yeast_download,


rule yeast_download:
    output:
        YEAST_FILES,
    log:
        log_file("yeast_download"),
    benchmark:
        benchmark_file("yeast_download")
    conda:
        CONDA
    resources:
        mem_mb=scaled(300),
        runtime=scaled(10),
    params:
        study=settings("files"),
    script:
        "../../scripts/yeast_download.py"


rule yeast_prepare:
    input:
        OBTAINED_DATA,
    output:
        markers=out("work/markers.parquet"),
        growth=out("work/growth.parquet"),
    log:
        log_file("yeast_prepare"),
    benchmark:
        benchmark_file("yeast_prepare")
    conda:
        CONDA
    resources:
        mem_mb=scaled(1000),
        runtime=scaled(10),
    params:
        study=settings("data", "files", "thinning", "training", "test", "plotted"),
        data=DATA_HASHES,
        code=YEAST_CODE,
    script:
        "../../scripts/yeast_prepare.py"


rule yeast_media:
    input:
        markers=rules.yeast_prepare.output.markers,
        growth=rules.yeast_prepare.output.growth,
    output:
        out("work/media.parquet"),
    log:
        log_file("yeast_media"),
    benchmark:
        benchmark_file("yeast_media")
    conda:
        CONDA
    resources:
        mem_mb=scaled(1000),
        runtime=scaled(10),
    params:
        code=YEAST_CODE,
    script:
        "../../scripts/yeast_media.py"


rule yeast_maximin:
    input:
        markers=rules.yeast_prepare.output.markers,
        growth=rules.yeast_prepare.output.growth,
    output:
        effects=out("work/maximin.parquet"),
        weights=out("work/weights.parquet"),
    log:
        log_file("yeast_maximin"),
    benchmark:
        benchmark_file("yeast_maximin")
    conda:
        CONDA
    resources:
        mem_mb=scaled(1000),
        runtime=scaled(10),
    params:
        study=settings("training", "deltas"),
        code=YEAST_CODE,
    script:
        "../../scripts/yeast_maximin.py"


rule yeast_report:
    input:
        media=rules.yeast_media.output[0],
        maximin=rules.yeast_maximin.output.effects,
        weights=rules.yeast_maximin.output.weights,
    output:
        table_files("stable_markers", "weights", "generalisation"),
        out("tables/all_medium_effects.csv"),
        out("tables/all_maximin_effects.csv"),
        figure_folder(),
        summary=out("summary.txt"),
        html=report(out("report.html"), category="Report"),
    log:
        log_file("yeast_report"),
    benchmark:
        benchmark_file("yeast_report")
    conda:
        CONDA
    resources:
        mem_mb=scaled(700),
        runtime=scaled(5),
    params:
        study=settings("training", "test", "deltas", "false_discovery_rate", "plotted"),
        code=source_hash("reporting", "replication/maximin"),
    script:
        "../../scripts/yeast_report.py"


RESULTS.extend(rules.yeast_report.output)
