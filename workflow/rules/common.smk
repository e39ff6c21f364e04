import sys
from contextlib import contextmanager
from pathlib import Path

from metahunt.core.errors import MetaHuntError
from metahunt.pipeline.folders import lock_folder, make_work_folder
from metahunt.pipeline.jobs import ERROR_MARK, run_script
from metahunt.pipeline.publishing import refuse_strangers
from metahunt.pipeline.request import Request

IS_MODULE = workflow.modifier.parent_modifier is not None


@contextmanager
def plain_errors():
    """Snakemake would wrap our message in a traceback."""
    try:
        yield
    except MetaHuntError as error:
        print(f"{ERROR_MARK}{error}", file=sys.stderr)
        sys.exit(1)


with plain_errors():
    if IS_MODULE:
        request = Request.of(config, "config")
    else:
        given = workflow.config_settings
        request = Request.of_command_line(given.configfiles, given.config_args)
    make_work_folder(request.work)
    INPUTS = request.input_content

study = request.study
RULES = "maximin" if request.estimator == "maximin" else study.analysis
DATA_MB = sum(path.stat().st_size for path in request.inputs) / 1e6

# Each analysis adds to these: the data files that its rules download or generate, the folders
# whose files go to the user, and the names of those files that another workflow can ask for.
OBTAINED, FOLDERS, RESULTS = [], [], ["report.html", "summary.txt"]
REPORTED = ("tables/{name}.csv", "figures/{name}.png", "{name}.html")


def script(name, rule):
    """Run scripts/NAME.py. A job that has a Snakemake process to itself needs no other."""
    run_script(
        name, rule, not (workflow.is_main_process and workflow.execution_settings.use_threads)
    )


def results_folder(path, *patterns):
    """A folder for the user. Snakemake's own report shows the files that match the patterns."""
    return report(
        directory(path), patterns=list(patterns), category="Results", labels={"file": "{name}"}
    )


def verbatim(value):
    """A param whose braces are text, not wildcards."""
    return lambda wildcards: value


def scaled(base, per_input_mb=0):
    """A resource that grows with the job's input, and doubles on each retry."""
    return lambda wildcards, input, attempt: int(
        (base + per_input_mb * input.size_mb) * 2 ** (attempt - 1)
    )
