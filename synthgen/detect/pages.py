"""The pages of a training run and of an evaluation."""

from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from synthgen.dataset.pages import render
from synthgen.dataset.pages.charts import COLORS, Series, lines
from synthgen.dataset.pages.pictures import SIDE, Mark, picture
from synthgen.dataset.photos import read_pixels
from synthgen.detect.metrics import RECALLS

HERE = Path(__file__).parent
MOST_IN_MATRIX = 40  # classes
MOST_POINTS = 500


def training_page(record: dict[str, Any]) -> bytes:
    history = record["history"]
    synthetic = any(each["synthetic"] for each in record["val"])

    def chart(title: str, columns: dict[str, str], top: float | None = None) -> Markup:
        rows = [row for row in history if columns.keys() <= row.keys()]
        rows = rows[:: -(len(rows) // MOST_POINTS + 1)]
        series = [
            Series(name, [row["epoch"] for row in rows], [row[key] for row in rows]) for key, name in columns.items()
        ]
        last = -(-len(history) // 4) * 4
        return lines(title, series, "epoch", (0, last), (0, top or max(series[0].y) or 1), y_format="{:.2g}")

    charts = [chart(key.replace("_", " ").capitalize(), {key: key}) for key in history[0] if key.endswith("_loss")]
    if any("map50" in row for row in history):
        title = "Validation on " + ("synthetic images" if synthetic else "photos")
        charts.insert(0, chart(title, {"map50": "mAP50", "map50_95": "mAP50-95"}, 1))
    charts.append(chart("Learning rate", {"rate": "rate"}))
    return render(
        HERE / "training.html", run=record, best=history[record["best_epoch"] - 1], synthetic=synthetic, charts=charts
    )


def evaluation_page(result: dict[str, Any]) -> bytes:
    curves = [Series(each["name"], RECALLS, each["pr_curve"]) for each in result["classes"] if each["pr_curve"]]
    groups = [curves[start : start + len(COLORS)] for start in range(0, len(curves), len(COLORS))]
    charts = [lines("Precision" + f" of {group[0].name}" * (len(group) == 1), group, "recall") for group in groups]
    matrix = np.array(result["confusion"])
    # A large matrix shows the classes with the most mistakes.
    mistakes = (matrix.sum(0) + matrix.sum(1) - 2 * matrix.diagonal())[:-1]
    shown = [*sorted(np.argsort(-mistakes, kind="stable")[:MOST_IN_MATRIX]), len(mistakes)]
    names = [each["name"] for each in result["classes"]] + ["background"]
    return render(
        HERE / "evaluation.html",
        result=result,
        charts=charts,
        matrix=[(names[row], matrix[row, shown].tolist()) for row in shown],
        misses=[_mistake(each, "#ffd21f") for each in result["misses"]],
        false_alarms=[_mistake(each, "#ff5a4f") for each in result["false_alarms"]],
    )


def _mistake(mistake: dict[str, Any], color: str) -> Markup:
    """A square around the box, so that a small object can be seen."""
    pixels = read_pixels(Path(mistake["image"]), 2 * SIDE)
    frame = np.array(pixels.shape[1::-1])
    box = np.reshape(mistake["box"], (2, 2)) * frame
    size = np.minimum(max(2.5 * np.ptp(box, axis=0).max(), frame.max() / 3), frame)
    start = (box.mean(0) - size / 2).clip(0, frame - size).astype(int)
    crop = pixels[start[1] : start[1] + max(int(size[1]), 1), start[0] : start[0] + max(int(size[0]), 1)]
    mark = Mark(((box - start) / size).ravel().tolist(), f"{mistake['name']} {mistake['confidence']:.2f}", color)
    return picture(crop, [mark], f"{Path(mistake['image']).name}: {mistake['note']}")
