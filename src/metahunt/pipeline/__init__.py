"""What the Snakemake workflow needs: where a run's files go, and how its jobs are run."""
