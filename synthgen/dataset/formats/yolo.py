"""YOLO segmentation and YOLO OBB: the usual folders, with a row of points for each object."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from synthgen.dataset.description import data_yaml
from synthgen.dataset.formats.entries import Entry, entries
from synthgen.dataset.layout import DATA_YAML
from synthgen.dataset.reading import Dataset
from synthgen.errors import InputError
from synthgen.labels import masks, outlines

# From the part of a mask inside its box, and the image's edges as seen from the box's corner, to points.
Shape = Callable[[np.ndarray, tuple[float, float, float, float]], np.ndarray]


def write_polygons(dataset: Dataset, folder: Path) -> None:
    _write(dataset, folder, lambda patch, _: outlines.polygon(patch))


def write_oriented_boxes(dataset: Dataset, folder: Path) -> None:
    _write(dataset, folder, outlines.oriented_box)


def _write(dataset: Dataset, folder: Path, shape: Shape) -> None:
    for item in dataset.items():
        if not dataset.is_generated(item):
            raise InputError(
                f"{item.image}: has no record with masks, as generated images do; coco and voc need only boxes"
            )
    for split in dataset.splits:
        (folder / "labels" / split).mkdir(parents=True)
        for entry in entries(dataset, dataset.items(split), folder / "images" / split):
            (folder / "labels" / split / f"{entry.file.stem}.txt").write_bytes(_rows(entry, shape).encode())
    (folder / DATA_YAML).write_bytes(data_yaml(dataset.names, dataset.splits, dataset.synthetic, dataset.augment))


def _rows(entry: Entry, shape: Shape) -> str:
    rows = []
    for one in entry.objects:
        left, top, right, bottom = one["box"]
        patch = masks.decode(one["mask"], entry.height, entry.width)[top:bottom, left:right]
        points = shape(patch, (-left, -top, entry.width - left, entry.height - top)) + (left, top)
        # Rounded up, since readers cut off the fraction after scaling back, which would move an edge by a pixel.
        values = np.abs(np.ceil((points / (entry.width, entry.height)).clip(0, 1) * 1e6 - 1e-6)) / 1e6
        rows.append(f"{one['class_id']}{' %.6f' * values.size % tuple(values.ravel().tolist())}\n")
    return "".join(rows)
