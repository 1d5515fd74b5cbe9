"""A data set in another trainer's format."""

import os
from pathlib import Path

from synthgen.dataset.copies import new_folder
from synthgen.dataset.formats import coco, voc, yolo
from synthgen.dataset.reading import Dataset
from synthgen.errors import InputError

WRITERS = {"coco": coco.write, "voc": voc.write, "yolo-seg": yolo.write_polygons, "yolo-obb": yolo.write_oriented_boxes}


def export(path: str | os.PathLike[str] | Dataset, format: str, out: str | os.PathLike[str]) -> Path:
    """Write the images and their labels into `out`, a new or empty folder. It needs neither Blender nor the models."""
    if format not in WRITERS:
        raise InputError(f"{format!r} is not a format; choose from {', '.join(WRITERS)}")
    dataset = Dataset(path)
    if not dataset:
        raise InputError(f"{dataset.root}: has no finished images")
    with new_folder(Path(out), dataset) as folder:
        WRITERS[format](dataset, folder)
    return Path(out)
