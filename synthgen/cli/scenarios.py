"""The commands that take a scenario."""

import click

COMMANDS: list[click.Command] = []
