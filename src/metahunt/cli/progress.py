"""Progress by stage, read from Snakemake's log lines."""

import re
import sys
import time
from collections import Counter

import click


class StageProgress:
    """Prints a line as each rule completes and, on a terminal, a running count of jobs."""

    def __init__(self) -> None:
        self._planned: dict[str, int] = {}
        self._finished: Counter[str] = Counter()
        self._started = time.monotonic()
        self._live = sys.stdout.isatty()

    def read(self, line: str) -> None:
        if planned := re.fullmatch(r"(\w+) +(\d+)\s*", line):
            if planned[1] not in ("all", "total"):
                self._planned.setdefault(planned[1], int(planned[2]))
        elif finished := re.search(r"Finished jobid: \d+ \(Rule: (\w+)\)", line):
            self._count(finished[1])
        elif line.startswith("Nothing to be done"):
            click.echo("Everything is up to date.")

    def close(self) -> None:
        if self._live:
            click.echo("\r\033[K", nl=False)

    def _count(self, rule: str) -> None:
        if rule not in self._planned:
            return
        self._finished[rule] += 1
        self.close()
        clock = f"{time.monotonic() - self._started:5.0f} s"
        name, done = rule.replace("_", " "), self._finished[rule]
        if done == self._planned[rule]:
            click.echo(f"{clock}  done: {name}" + (f" ({done} jobs)" if done > 1 else ""))
        elif self._live:
            click.echo(f"{clock}  {name}: {done} of {self._planned[rule]} jobs", nl=False)
