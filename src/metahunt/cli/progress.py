"""Progress by stage, as a logger plugin of Snakemake."""

import logging
import sys
import time
from collections import Counter
from typing import Any

import click
from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent, logger_plugin_module_prefix
from snakemake_interface_logger_plugins.registry import LoggerPluginRegistry

LOGGER = "metahunt"


def register_logger() -> None:
    plugin = sys.modules[__name__]  # a plugin is a module with a class called LogHandler
    LoggerPluginRegistry().register_plugin(logger_plugin_module_prefix + LOGGER, plugin)


class LogHandler(LogHandlerBase):
    """Prints a line as each rule completes and, on a terminal, a running count of jobs."""

    writes_to_stream, writes_to_file = True, False
    has_filter, has_formatter, needs_rulegraph = True, False, False

    def __post_init__(self) -> None:
        self._planned: dict[str, int] = {}
        self._rules: dict[int, str] = {}
        self._finished: Counter[str] = Counter()
        self._started = time.monotonic()

    def emit(self, record: Any) -> None:
        event = getattr(record, "event", None)
        if event == LogEvent.RUN_INFO:
            self._planned = record.stats
        elif event == LogEvent.JOB_INFO:
            self._rules[record.jobid] = record.rule_name
        elif event == LogEvent.JOB_FINISHED and self._rules.get(record.job_id, "all") != "all":
            self._count(self._rules[record.job_id])
        elif record.levelno >= logging.ERROR:
            print(self.format(record), file=sys.stderr)

    def _count(self, rule: str) -> None:
        self._finished[rule] += 1
        is_live = sys.stdout.isatty()
        start = ("\r\033[K" if is_live else "") + f"{time.monotonic() - self._started:5.0f} s"
        name, done, planned = rule.replace("_", " "), self._finished[rule], self._planned.get(rule)
        if done == planned:
            click.echo(f"{start}  done: {name}" + (f" ({done} jobs)" if done > 1 else ""))
        elif is_live:
            click.echo(f"{start}  {name}: {done} of {planned} jobs", nl=False)
