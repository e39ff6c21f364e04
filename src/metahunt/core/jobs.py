"""What every workflow script shares: its log file and how it reports a failure."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from metahunt.core.errors import MetaHuntError

ERROR_MARK = "Error: "


@contextmanager
def job(snakemake: Any) -> Iterator[None]:
    """Send all output to the rule's log. A failure's message also reaches the terminal."""
    log_path = Path(snakemake.log[0])
    with log_path.open("w", encoding="utf-8") as log:
        try:
            with redirect_stdout(log), redirect_stderr(log):
                yield
        except Exception as error:
            message = str(error)
            if not isinstance(error, MetaHuntError | OSError):
                traceback.print_exc(file=log)
                message = f"{type(error).__name__}: {error}\nDetails are in {log_path.resolve()}"
            print(ERROR_MARK + message, file=sys.stderr)
            print(ERROR_MARK + message, file=log)
            sys.exit(1)
