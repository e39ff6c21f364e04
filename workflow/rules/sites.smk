FIT_INPUTS = [DATA_HASHES, source_hash(*SITE_CODE)]

# Prepared files are rewritten when any hypothesis changes, so the fits ignore their age. Snakemake
# then overlooks changed params too, so all that a fit depends on goes into its file name.
FITS = {
    f"{safe_name(name)}.{content_hash([study.only(name).as_json(), FIT_INPUTS])[:12]}": name
    for name in study.hypotheses
}


rule fit_site_models:
    """Fit one hypothesis at a batch of sites."""
    input:
        # By name: ancient() would mark a shared `rules.….output` object for every other rule too.
        participants=ancient(out("work/participants.parquet")),
        layout=ancient(out("work/layout.json")),
    output:
        out("work/fits/{hypothesis}.{batch}.npz"),
    log:
        log_file("fit_site_models", "{hypothesis}.{batch}"),
    benchmark:
        benchmark_file("fit_site_models", "{hypothesis}.{batch}")
    conda:
        CONDA
    resources:
        mem_mb=scaled(1000, 50),
        runtime=scaled(30, 10),
    params:
        study=lambda wildcards: study.only(FITS[wildcards.hypothesis]),
    script:
        "../../scripts/fit_site_models.py"


rule evaluate_on_grid:
    """Gather every site's values on the grids of a batch of targets."""
    input:
        layout=rules.prepare_data.output.layout,
        fits=expand(rules.fit_site_models.output, hypothesis=FITS, batch=BATCHES["sites"]),
    output:
        out("work/grid_values/{batch}.npz"),
    log:
        log_file("evaluate_on_grid", "{batch}"),
    benchmark:
        benchmark_file("evaluate_on_grid", "{batch}")
    conda:
        CONDA
    resources:
        mem_mb=scaled(700, 3),
        runtime=scaled(10, 0.01),
    params:
        code=source_hash(*SITE_CODE, "pipeline/grids.py"),
    script:
        "../../scripts/evaluate_on_grid.py"
