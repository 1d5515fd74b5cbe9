"""The commands that take a data set: its folder, or its data.yaml."""

from pathlib import Path

import click

from synthgen.errors import InputError

PATH = click.Path(path_type=Path)


@click.command()
@click.argument("data", metavar="DIR", type=PATH)
def verify(data: Path) -> None:
    """Find missing, truncated or inconsistent files.

    Exits with 2 if there are any.
    """
    from synthgen.dataset.verify import verify

    verdict = verify(data)
    for line in [f"warning: {warning}" for warning in verdict.warnings] + verdict.problems:
        click.echo(line, err=True)
    if not verdict:
        raise InputError(f"{data}: {verdict}")
    click.echo(f"{data}: {verdict}")


@click.command()
@click.argument("data", metavar="DIR", type=PATH)
@click.argument("other", type=PATH, required=False)
@click.option("-o", "--out", metavar="FILE", type=PATH, help="The page.  [default: ./NAME-report.html]")
def report(data: Path, other: Path | None, out: Path | None) -> None:
    """Write an HTML page about a YOLO data set, or compare two."""
    from synthgen.dataset.report import report

    click.echo(f"wrote {report(data, other, out)}")


@click.command()
@click.argument("data", metavar="DIR", type=PATH)
@click.option("-o", "--out", metavar="DIR", type=PATH, help="A new or empty folder.  [default: ./NAME-split]")
@click.option("--shares", nargs=3, type=float, default=(60, 20, 20), show_default=True, metavar="TRAIN VAL TEST")
@click.option("--seed", type=int, default=0, show_default=True)
def split(data: Path, out: Path | None, shares: tuple[float, float, float], seed: int) -> None:
    """Copy a data set into stratified train, val and test splits."""
    from synthgen.dataset.split import split

    made = split(data, out, shares, seed)
    click.echo(f"wrote {made.root}: " + ", ".join(f"{name} {len(made.items(name)):,}" for name in made.splits))


@click.command()
@click.argument("data", metavar="DIR", type=PATH)
@click.option("--format", type=click.Choice(["coco", "voc", "yolo-seg", "yolo-obb"]), required=True)
@click.option("-o", "--out", metavar="DIR", type=PATH, required=True, help="A new or empty folder.")
def export(data: Path, format: str, out: Path) -> None:
    """Copy a data set into another trainer's format."""
    from synthgen.dataset.export import export

    click.echo(f"wrote {export(data, format, out)}")


COMMANDS: list[click.Command] = [verify, report, split, export]
