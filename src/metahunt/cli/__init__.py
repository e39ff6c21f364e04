"""The command line. Commands import the library when they run, so that --help is instant."""

import warnings
from typing import Any

import click

from metahunt.cli.federated import grid, site
from metahunt.cli.own_study import check, init
from metahunt.cli.run import maximin, predict, reproduce, run
from metahunt.core.errors import MetaHuntError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        warnings.formatwarning = lambda message, *_, **__: f"Note: {message}\n"
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (MetaHuntError, OSError) as error:
            raise click.ClickException(str(error)) from None

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_Commands,
    commands=[run, init, check, grid, site, predict, maximin, reproduce],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="metahunt")
def main() -> None:
    """Predict the effect at a new site from what each site of a study can share."""
