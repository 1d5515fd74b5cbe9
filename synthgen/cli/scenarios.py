"""The commands that take a scenario."""

import re
import shlex
import signal
import sys
import time
from pathlib import Path
from typing import Any

import click

import synthgen

SCENARIO = click.argument("scenario")
SET = click.option("--set", "overrides", multiple=True, metavar="KEY.PATH=VALUE", help="Replace a key. VALUE is YAML.")
SEED = click.option("--seed", type=int, help="Replaces the scenario's.")
ENGINE = click.option("--engine", type=click.Choice(["raster", "cycles", "auto"]), help="Replaces the scenario's.")
BLENDER = click.option("--blender", metavar="EXE", help="A Blender executable to use in place of the bpy module.")


def _shard(_context: Any, _option: Any, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())):
        raise click.BadParameter("expected something like 0/4")
    return int(found[1]), int(found[2])


@click.command()
@SCENARIO
@click.option("-o", "--out", type=click.Path(path_type=Path), help="The data set's folder.  [default: datasets/NAME]")
@click.option("--count", type=int, help="Images, over all splits. Replaces the scenario's.")
@SEED
@click.option("--workers", type=int, help="Processes, of one core each.  [default: every core]")
@ENGINE
@SET
@BLENDER
@click.option("--shard", metavar="I/N", callback=_shard, help="Every N-th image, from the I-th.")
@click.option("--frames", metavar="A-B", help="Images A to B, inclusive, or a list such as 0-9,15,20-90x10.")
@click.option("--ray", metavar="ADDRESS", help="Render on the Ray cluster at HOST:PORT, or `auto`.")
@click.option("--overwrite", is_flag=True, help="Replace the generated images that the folder holds.")
@click.option("--timeout", type=float, metavar="SECONDS", help="After this long on a frame, restart Blender.")
def generate(scenario: str, overrides: tuple[str, ...], **options: Any) -> None:
    """Render SCENARIO, a YAML file or a shipped name, into a YOLO data set. Running it again resumes."""
    started, made, terminal = time.monotonic(), 0, sys.stderr.isatty()

    def report(path: Path, done: int, total: int) -> None:
        nonlocal made
        made += 1
        if not terminal:  # the first line is Blender's own, which farms know
            click.echo(f"Saved: '{path}'\nProgress: {100 * done // total}% ({done}/{total})")

    usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        loaded = synthgen.Scenario.load(scenario, overrides)
        dataset = synthgen.generate(loaded, progress=terminal, on_image=report, **options)
    finally:
        signal.signal(signal.SIGTERM, usual)
    click.echo(f"Wrote {made} images in {time.monotonic() - started:.1f} s: {dataset.root / 'data.yaml'}")


@click.command()
@click.argument("models", metavar="MODELS_DIR")
@click.option("-o", "--out", default="scenario.yaml", show_default=True, help="The scenario to write.")
def init(models: str, out: str) -> None:
    """Write a scenario with a class for each model, or folder of models, in MODELS_DIR."""
    path = synthgen.init(models, out)
    click.echo(f"Wrote {path}. Next: synthgen preview {shlex.quote(str(path))}")


@click.command()
@SCENARIO
@SET
@BLENDER
def check(scenario: str, overrides: tuple[str, ...], blender: str | None) -> None:
    """Validate SCENARIO and its files, and say how many instances each class can expect."""
    click.echo(synthgen.check(synthgen.Scenario.load(scenario, overrides), blender=blender, progress=True))


@click.command()
@SCENARIO
@click.option("-o", "--out", default="preview.png", show_default=True, help="The picture to write.")
@click.option("--count", type=int, default=12, show_default=True, help="Images on the sheet.")
@click.option("--models", is_flag=True, help="Show each model with its axes and dimensions.")
@click.option("--watch", is_flag=True, help="Draw again whenever the scenario is saved, until Ctrl-C.")
@SEED
@ENGINE
@SET
@BLENDER
def preview(
    scenario: str,
    out: str,
    count: int,
    models: bool,
    watch: bool,
    seed: int | None,
    overrides: tuple[str, ...],
    **options: Any,
) -> None:
    """Draw a labelled contact sheet of SCENARIO's first images."""
    from synthgen.tools.preview import saves

    for loaded in saves(scenario, overrides) if watch else [synthgen.Scenario.load(scenario, overrides)]:
        try:
            sheet = (
                synthgen.preview_models(loaded, **options)
                if models
                else synthgen.preview(loaded, count, seed=seed, **options)
            )
        except synthgen.InputError as error:
            if not watch:
                raise
            click.echo(f"error: {error}", err=True)
        else:
            sheet.save(out)
            click.echo(f"Wrote {out}")


@click.command()
@SCENARIO
@click.argument("real", metavar="REAL_DATA")
@click.option("-o", "--out", default="fitted.yaml", show_default=True, help="The scenario to write.")
@SET
@BLENDER
def fit(scenario: str, real: str, out: str, overrides: tuple[str, ...], blender: str | None) -> None:
    """Write SCENARIO with the class shares, objects an image and box sizes of a labelled real set."""
    path = synthgen.fit(synthgen.Scenario.load(scenario, overrides), real, out, blender=blender)
    click.echo(f"Wrote {path}. Next: synthgen preview {shlex.quote(str(path))}")


@click.command()
@BLENDER
def doctor(blender: str | None) -> None:
    """Say what Blender, OpenGL driver and GPU there are, and how to get what is missing."""
    click.echo(diagnosis := synthgen.doctor(blender))
    sys.exit(0 if diagnosis.can_render else synthgen.BlenderError.exit_code)


COMMANDS: list[click.Command] = [generate, init, check, preview, fit, doctor]
