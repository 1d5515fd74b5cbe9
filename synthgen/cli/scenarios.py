"""The commands that take a scenario."""

import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import synthgen

SCENARIO = click.argument("scenario")
SET = click.option("--set", "overrides", multiple=True, metavar="KEY.PATH=VALUE", help="Replace a key. VALUE is YAML.")
SEED = click.option("--seed", type=int, help="Replaces the scenario's.")
ENGINE = click.option("--engine", type=click.Choice(["raster", "cycles", "auto"]), help="Replaces the scenario's.")
BLENDER = click.option("--blender", metavar="EXE", help="A Blender executable to use in place of the bpy module.")


def _pair(pattern: str, example: str) -> Callable[..., tuple[int, int] | None]:
    def parse(_context: Any, _option: Any, text: str | None) -> tuple[int, int] | None:
        if text is None:
            return None
        if not (found := re.fullmatch(pattern, text.strip())):
            raise click.BadParameter(f"expected something like {example}")
        return int(found[1]), int(found[2] or found[1])

    return parse


@click.command()
@SCENARIO
@click.option("-o", "--out", type=click.Path(path_type=Path), help="The data set's folder.  [default: datasets/NAME]")
@click.option("--count", type=int, help="Images, over all splits. Replaces the scenario's.")
@SEED
@click.option("--workers", type=int, help="Processes, of one core each.  [default: every core]")
@ENGINE
@SET
@BLENDER
@click.option("--shard", metavar="I/N", callback=_pair(r"(\d+)/(\d+)", "0/4"), help="Every N-th image, from the I-th.")
@click.option("--frames", metavar="A-B", callback=_pair(r"(\d+)(?:-(\d+))?", "0-99"), help="Images A to B, inclusive.")
def generate(scenario: str, overrides: tuple[str, ...], **options: Any) -> None:
    """Render SCENARIO, a YAML file or a shipped name, into a YOLO data set."""
    started, made = time.monotonic(), 0

    def count(_: Path) -> None:
        nonlocal made
        made += 1

    dataset = synthgen.generate(synthgen.Scenario.load(scenario, overrides), on_image=count, **options)
    click.echo(f"Wrote {made} images in {time.monotonic() - started:.1f} s: {dataset.root / 'data.yaml'}")


COMMANDS: list[click.Command] = [generate]
