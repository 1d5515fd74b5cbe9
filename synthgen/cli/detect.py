"""The detector's commands."""

import time
from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path)
device = click.option("--device", default="auto", show_default=True, help="cpu, cuda, cuda:N or mps.")
imgsz = click.option("--imgsz", type=int, help="The images' longer side in pixels.  [default: the model's own]")


def _ratio(context: click.Context, option: click.Parameter, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.replace(",", ":").split(":")]
    except ValueError:
        raise click.BadParameter("give one number for each data set, such as 4:1") from None


@click.command()
@click.argument("data", nargs=-1, required=True, type=PATH)
@click.option("-o", "--out", required=True, type=PATH, metavar="RUN", help="The folder for the model and its record.")
@click.option("--model", help="yolov5n, s, m, l or x, or one of ultralytics', such as yolov5nu.  [default: yolov5n]")
@click.option("--weights", metavar="FILE|RUN|none", help="What to start from.  [default: the publisher's COCO weights]")
@click.option("--val", multiple=True, type=PATH, metavar="DATA", help="Real photos that pick the best epoch.")
@click.option("--epochs", type=int, help="Passes over the data.  [default: by the recipe]")
@click.option("--time", type=float, metavar="MINUTES", help="Fit the whole schedule into this time.")
@click.option("--imgsz", type=int, help="The training images' side in pixels.  [default: by the recipe]")
@click.option("--batch", type=int, help="Images in a batch.  [default: by the recipe]")
@click.option("--recipe", type=click.Choice(["default", "tilkin", "ultralytics"]), default="default", show_default=True)
@click.option("--mix", callback=_ratio, metavar="A:B", help="How often each data set is drawn from, such as 4:1.")
@click.option("--freeze", is_flag=True, help="Keep the backbone as it is.")
@click.option("--patience", type=int, help="Stop after this many epochs without a better score; 0 never stops.")
@click.option("--seed", type=int, default=0, show_default=True)
@device
def train(data: tuple[Path, ...], out: Path, **options: Any) -> None:
    """Train a detector on data sets. Run it again to resume."""
    began = time.monotonic()  # importing torch counts against --time
    from synthgen.detect.training import train

    run = train(data, out, began=began, **options)
    best = run.record["history"][run.record["best_epoch"] - 1]
    click.echo(f"Saved epoch {best['epoch']} of {len(run.record['history'])} as {run.model}")
    if "map50" in best:
        kind = "synthetic images" if any(each["synthetic"] for each in run.record["val"]) else "photos"
        click.echo(f"mAP50 {best['map50']:.3f}, mAP50-95 {best['map50_95']:.3f} on the {kind} that picked it")
    click.echo(f"For a fair score, on photos that it has not seen: synthgen evaluate {out} DATA")


@click.command()
@click.argument("run", type=PATH)
@click.argument("data", type=PATH)
@click.option("--split", type=click.Choice(["train", "val", "test"]), help="[default: test, or else val]")
@click.option("--json", "json_file", type=PATH, metavar="FILE", help="Write the scores here.")
@click.option("--page", type=PATH, metavar="FILE", help="Write the page here.  [default: in RUN/evaluations]")
@click.option("--conf", type=float, default=0.25, show_default=True, help="The confidence for counts, not for mAP.")
@click.option(
    "--thresholds",
    type=click.Choice(["coco", "tilkin", "de-schipper"]),
    default="coco",
    show_default=True,
    help="Score as that thesis did.",
)
@imgsz
@device
def evaluate(run: Path, data: Path, json_file: Path | None, page: Path | None, **options: Any) -> None:
    """Score a detector on labelled images."""
    from synthgen.detect.evaluation import evaluate, write_reports

    result = evaluate(run, data, **options)
    click.echo(result)
    for path in write_reports(result, json_file, page):
        click.echo(f"Wrote {path}")


@click.command()
@click.argument("run", type=PATH)
@click.argument("images", nargs=-1, required=True, type=PATH)
@click.option("-o", "--out", required=True, type=PATH, metavar="DIR", help="Gets labels/<stem>.txt for each image.")
@click.option("--conf", type=float, default=0.25, show_default=True, help="The least confidence that is kept.")
@click.option("--iou", type=float, help="Boxes of a class that overlap more are one.  [default: the model's own]")
@click.option("--draw", is_flag=True, help="Also write pictures with the boxes drawn.")
@imgsz
@device
def predict(run: Path, images: tuple[Path, ...], out: Path, **options: Any) -> None:
    """Find objects in images."""
    from synthgen.detect.prediction import predict

    results = predict(run, images, out, **options)
    objects = sum(len(found.scores) for found in results.values())
    click.echo(f"Found {objects} objects in {len(results)} images; the labels are in {out / 'labels'}")


@click.command()
@click.argument("run", type=PATH)
@click.option("-o", "--out", type=PATH, metavar="FILE", help="[default: RUN/model.onnx]")
def onnx(run: Path, out: Path | None) -> None:
    """Export a detector to ONNX."""
    from synthgen.detect.exporting import export_onnx

    click.echo(f"Wrote {export_onnx(run, out)}")


COMMANDS: list[click.Command] = [train, evaluate, predict, onnx]
