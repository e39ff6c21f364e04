import os

from metahunt.core.files import file_hash
from metahunt.core.installation import source_hash
from metahunt.study.workflow import study_and_folder

study, OUT = study_and_folder(config, workflow.overwrite_configfiles)

CONDA = "../envs/metahunt.yaml"

# In a rule's params, this reruns it when the content of the user's files changes.
DATA_HASHES = [file_hash(path) for path in study.input_files()]
DATA_MB = sum(path.stat().st_size for path in study.input_files()) / 1e6

# Data files that rules download or generate. An analysis adds its own, for provenance.json.
OBTAINED_DATA = []
# What an analysis hands to the user. Snakemake rebuilds a missing file only if it is asked for.
RESULTS = []


def out(path):
    return os.path.normpath(os.path.join(OUT, path))


def log_file(rule_name, job="all"):
    return out(f"logs/{rule_name}/{job}.log")


def benchmark_file(rule_name, job="all"):
    return out(f"benchmarks/{rule_name}/{job}.tsv")


def current_timings(wildcards):
    """The benchmark files of this study's jobs: the folder also keeps those of earlier settings."""
    files = [str(job.benchmark) for job in workflow.dag.jobs if job.rule.benchmark]
    return sorted(path for path in files if path.startswith(out("benchmarks")))


def reported_table(name):
    return report(out(f"tables/{name}.csv"), category="Tables", labels={"table": name})


def table_files(*names):
    typeset = [out(f"tables/{name}.{suffix}") for name in names for suffix in ("md", "tex")]
    return [reported_table(name) for name in names] + typeset


def figure_folder(name=""):
    return report(
        directory(out(f"figures/{name}")),
        patterns=["{figure}.png"],
        category="Figures",
        subcategory=name or None,
        labels={"figure": "{figure}"},
    )


def verbatim(value):
    """A param whose braces are text, not wildcards."""
    return lambda wildcards: value


def settings(*keys):
    """The part of the study that a rule reads, so that no other change reruns it."""
    return verbatim(study)


def scaled(base, per_input_mb=0):
    """A resource that grows with the job's input, and doubles on each retry."""
    return lambda wildcards, input, attempt: int(
        (base + per_input_mb * input.size_mb) * 2 ** (attempt - 1)
    )
