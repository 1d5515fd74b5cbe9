"""The commands for experiments."""

from pathlib import Path
from typing import Any

import click

import synthgen
from synthgen.cli.detect import PATH, device, imgsz
from synthgen.cli.scenarios import BLENDER, SCENARIO, SET

WORKERS = click.option("--workers", type=int, help="Processes that render.  [default: every core]")


def _shard(_context: Any, _option: Any, text: str | None) -> tuple[int, ...] | None:
    parts = (text or "").strip().split("/")
    if text is not None and (len(parts) != 2 or not all(part.isdecimal() for part in parts)):
        raise click.BadParameter("expected something like 0/4")
    return None if text is None else tuple(map(int, parts))


@click.command()
@click.argument("source", metavar="STUDY")
@click.option(
    "-o", "--out", type=PATH, metavar="DIR", help="For its data, models and results.  [default: studies/NAME]"
)
@click.option("--set", "overrides", multiple=True, metavar="NAME=VALUE", help="One of its values, or a path of keys.")
@click.option("--quick", is_flag=True, help="Use the study's quick setting.")
@click.option("--shard", metavar="I/N", callback=_shard, help="Every N-th training, from the I-th.")
@click.option("--dry-run", is_flag=True, help="Check the study and say how long it will take.")
@device
@WORKERS
@BLENDER
def study(**options: Any) -> None:
    """Generate, train and evaluate a grid. Run it again to resume.

    \b
    STUDY is a YAML file, or one of: de-schipper, tilkin, tilkin-baseline,
    tilkin-ladder, tilkin-filters, tilkin-translation, tilkin-strategies.
    """
    results = synthgen.study(**options)
    if not options["dry_run"]:
        click.echo(f"{results}\nWrote {results.page}")


@click.command()
@click.argument("run", type=PATH)
@SCENARIO
@click.option("-o", "--out", type=PATH, default="dependence", show_default=True, metavar="DIR")
@click.option("--photos", multiple=True, type=PATH, metavar="DIR", help="Photos to use as one more background.")
@click.option("--count", type=int, default=200, show_default=True, help="Scenes before each background.")
@click.option("--conf", type=float, default=0.25, show_default=True, help="The confidence for counts, not for mAP.")
@SET
@imgsz
@device
@WORKERS
@BLENDER
def dependence(run: Path, scenario: str, out: Path, overrides: tuple[str, ...], **options: Any) -> None:
    """Measure how much a detector depends on its backgrounds, with SCENARIO's objects before others."""
    click.echo(synthgen.dependence(run, synthgen.Scenario.load(scenario, overrides), out, **options))
    click.echo(f"Wrote {out / 'dependence.html'}")


@click.command()
@click.argument("first", type=PATH)
@click.argument("second", type=PATH)
@click.option("-o", "--out", type=PATH, default="spectra", show_default=True, metavar="DIR")
@click.option("--split", type=click.Choice(["train", "val", "test"]), default="train", show_default=True)
@click.option("--side", type=int, default=640, show_default=True, help="The square that images are resized to.")
@click.option("--most", type=int, help="Images from each set.  [default: all]")
def spectrum(out: Path, **options: Any) -> None:
    """Compare the mean DCT spectra of two data sets, or folders of images."""
    spectra = synthgen.spectrum(**options)
    click.echo(f"{spectra}\nWrote {spectra.write(out)}")


@click.command("filter")
@click.argument("source", metavar="DATA", type=PATH)
@click.option("-o", "--out", required=True, type=PATH, metavar="DIR")
@click.option("--sigma", type=float, help="Of the Gaussian, in pixels.  [default: the 3×3 kernel]")
def filter_images(**options: Any) -> None:
    """Write a low-pass filtered copy of a data set, or of a folder of photos."""
    click.echo(f"Wrote {synthgen.filter_images(**options)}")


@click.command()
@click.argument("synthetic", type=PATH)
@click.argument("real", type=PATH)
@click.option("-o", "--out", required=True, type=PATH, metavar="DIR", help="The translated data set.")
@click.option("--method", type=click.Choice(["cyclegan", "cut"]), default="cyclegan", show_default=True)
@click.option("--size", type=click.Choice(["paper", "cpu"]), default="paper", show_default=True)
@click.option("--epochs", type=int, help="Passes over the larger set.  [default: by the size]")
@click.option("--steps", type=int, help="Replaces --epochs. A step takes one image of each set.")
@click.option("--side", type=int, help="The translated images' shorter side.  [default: 256]")
@click.option("--least", type=float, default=0.5, show_default=True, help="An object's least score; -1 keeps all.")
@click.option("--translator", type=PATH, metavar="DIR", help="Where the model is kept.  [default: OUT/translator]")
@click.option("--seed", type=int, default=0, show_default=True)
@device
def adapt(size: str, method: str, epochs: int, steps: int, side: int, seed: int, **options: Any) -> None:
    """Translate a SYNTHETIC data set to look like REAL photos, which need no labels. Run it again to resume."""
    from synthgen.adapt.settings import named
    from synthgen.adapt.translation import adapt

    click.echo(done := adapt(settings=named(size, method, epochs=epochs, steps=steps, side=side, seed=seed), **options))
    if not done.usable:
        raise synthgen.SynthgenError(
            "no training image kept its objects, so there is no data set. Train for longer, or lower --least and "
            "name this run's model with --translator"
        )


COMMANDS: list[click.Command] = [study, dependence, spectrum, filter_images, adapt]
