"""COCO: `annotations/instances_<split>.json`, whose file names are relative to `images/<split>`."""

import itertools
import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from synthgen.dataset.formats.entries import Entry, entries
from synthgen.dataset.reading import Dataset


def write(dataset: Dataset, folder: Path) -> None:
    (folder / "annotations").mkdir()
    head = {
        "info": {"description": dataset.root.name, "synthetic": dataset.synthetic},
        "licenses": [],
        # Ids count from 1, as in COCO itself: trainers keep category 0 for the background, and pycocotools id 0 for
        # "no match".
        "categories": [
            {"id": id_, "name": name, "supercategory": "object"} for id_, name in enumerate(dataset.names, 1)
        ],
    }
    image_ids, object_ids = itertools.count(1), itertools.count(1)
    for split in dataset.splits:
        # Both lists are streamed, the second through a spare file, so the last image costs what the first did.
        with (
            (folder / "annotations" / f"instances_{split}.json").open("wb") as file,
            tempfile.TemporaryFile(dir=folder) as annotations,
        ):
            file.write(_json(head)[:-1] + b',"images":[')
            for place, entry in enumerate(entries(dataset, dataset.items(split), folder / "images" / split)):
                image = {
                    "id": next(image_ids),
                    "file_name": entry.file.name,
                    "width": entry.width,
                    "height": entry.height,
                }
                file.write(
                    b"," * bool(place) + _json(image | ({"intrinsics": entry.intrinsics} if entry.intrinsics else {}))
                )
                for one in entry.objects:
                    annotation = {"id": next(object_ids), "image_id": image["id"]} | _annotation(one, entry)
                    annotations.write(b"," * bool(annotations.tell()) + _json(annotation))
            file.write(b'],"annotations":[')
            annotations.seek(0)
            shutil.copyfileobj(annotations, file)
            file.write(b"]}\n")


def _annotation(one: dict[str, Any], entry: Entry) -> dict[str, Any]:
    box = _corner_and_size(one["box"])
    keys = {"category_id": one["class_id"] + 1, "bbox": box, "iscrowd": 0}
    if "mask" not in one:
        return keys | {"area": round(box[2] * box[3], 2), "segmentation": []}
    keys |= {"area": one["pixels"], "segmentation": {"size": [entry.height, entry.width], "counts": one["mask"]}}
    if "whole_box" in one:
        keys["amodal_bbox"] = _corner_and_size(one["whole_box"])
    return keys | {key: one[key] for key in ("visible", "in_frame", "pose", "model")}


def _corner_and_size(box: Sequence[float]) -> list[float]:
    left, top, right, bottom = box
    return [left, top, round(right - left, 2), round(bottom - top, 2)]


def _json(value: Any) -> bytes:
    """ASCII, since pycocotools opens the file in the system's encoding."""
    return json.dumps(value, separators=(",", ":")).encode()
