"""The `synthgen` command. Each subcommand imports its library call only when it runs, so `--help` is instant."""

import logging
import sys
from typing import Any

import click

from synthgen import __version__
from synthgen.cli import datasets, detect, scenarios, studies
from synthgen.errors import SynthgenError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SynthgenError as error:
            click.echo(f"error: {error}", err=True)
            sys.exit(error.exit_code)
        except KeyboardInterrupt:
            click.echo("interrupted", err=True)
            sys.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(__version__, prog_name="synthgen")
def main() -> None:
    """Turn 3D models into a labelled data set, and that into an object detector."""
    log = logging.getLogger("synthgen")
    log.setLevel(logging.INFO)
    log.handlers, log.propagate = [logging.StreamHandler()], False


for _module in (scenarios, datasets, detect, studies):
    for _command in _module.COMMANDS:
        main.add_command(_command)
