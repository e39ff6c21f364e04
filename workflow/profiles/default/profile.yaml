# A work file's name says all that it depends on, so only missing and outdated files count.
rerun-triggers: mtime
rerun-incomplete: true
scheduler: greedy  # the default starts a solver process at every decision
force-use-threads: true  # otherwise Snakemake starts itself anew for every job
