"""From Snakemake's `config` to a study."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from metahunt.core.errors import MetaHuntError
from metahunt.core.files import safe_name
from metahunt.core.jobs import ERROR_MARK
from metahunt.study.loading import DEFAULT_STUDY, AnyStudy, read_settings, resolve_study


def default_folder(study: AnyStudy) -> Path:
    name = study.name
    return Path("results", name if safe_name(name.lower()) == name.lower() else safe_name(name))


def study_and_folder(config: dict[str, Any], files: Sequence[Path]) -> tuple[AnyStudy, str]:
    """Resolve `config`. Without a study file of the user's, it amends the bundled study."""
    from snakemake.utils import update_config

    settings = {key: value for key, value in config.items() if key != "out"}
    try:
        if not files and not {"analysis", "hypotheses"} & set(settings):
            amendments, settings = settings, read_settings([DEFAULT_STUDY])
            update_config(settings, amendments)
        source = Path(files[-1]) if files else Path("config")
        study = resolve_study(settings, source.parent, str(source))
        study.input_files()
    except MetaHuntError as error:
        stop(str(error))
    return study, str(config.get("out", default_folder(study)))


def stop(message: str) -> NoReturn:
    """End the reading of a Snakefile. Snakemake would wrap an exception in a traceback."""
    print(ERROR_MARK + message, file=sys.stderr)
    sys.exit(1)
