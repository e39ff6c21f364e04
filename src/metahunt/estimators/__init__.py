"""Estimators on arrays and data frames. They know nothing of files, Snakemake or plots."""
