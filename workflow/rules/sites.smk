rule fit_site_models:
    """Fit one hypothesis at a batch of sites.

    Prepared files are rewritten when any hypothesis changes, so their age is ignored here: the
    data's hash and this hypothesis's own settings decide whether to refit.
    """
    input:
        participants=ancient(rules.prepare_data.output.participants),
        layout=ancient(rules.prepare_data.output.layout),
        obtained=OBTAINED_DATA,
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
        study=lambda wildcards: site_settings(study, HYPOTHESES[wildcards.hypothesis]),
        data=DATA_HASHES,
        code=source_hash(*SITE_CODE),
    script:
        "../../scripts/fit_site_models.py"


rule evaluate_on_grid:
    """Gather every site's values on the grids of a batch of targets."""
    input:
        layout=rules.prepare_data.output.layout,
        fits=expand(rules.fit_site_models.output, hypothesis=HYPOTHESES, batch=BATCHES["sites"]),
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
