# Snakemake looks here first. An included file's default target is ignored, so it is named again.
include: "workflow/Snakefile"


rule study:
    default_target: True
    input:
        rules.all.input,
