"""Pascal VOC: `JPEGImages`, `Annotations`, `ImageSets/Main/<split>.txt`, and the classes' order in `labels.txt`."""

import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from synthgen.dataset.formats.entries import Entry, entries
from synthgen.dataset.reading import Dataset
from synthgen.errors import InputError

HIDDEN = 0.15  # the share of an object from which it is marked occluded or truncated


def write(dataset: Dataset, folder: Path) -> None:
    for name in dataset.names:
        if re.search(r"[\x00-\x1f]", name):
            raise InputError(f"{dataset.root}: the class {name!r} has a control character, which VOC cannot hold")
    (folder / "Annotations").mkdir()
    (folder / "ImageSets/Main").mkdir(parents=True)
    stems: dict[str, list[str]] = {split: [] for split in dataset.splits}
    for entry in entries(dataset, dataset.items(), folder / "JPEGImages"):
        stems[entry.split].append(entry.file.stem)
        (folder / "Annotations" / f"{entry.file.stem}.xml").write_bytes(_xml(entry, dataset.names))
    lists = {f"ImageSets/Main/{split}.txt": lines for split, lines in stems.items()} | {"labels.txt": dataset.names}
    for name, lines in lists.items():
        (folder / name).write_bytes("".join(f"{line}\n" for line in lines).encode(errors="surrogateescape"))


def _xml(entry: Entry, names: list[str]) -> bytes:
    size = {"width": entry.width, "height": entry.height, "depth": 3}
    root = _element("annotation", {"folder": "JPEGImages", "filename": entry.file.name, "size": size, "segmented": 0})
    for one in entry.objects:
        # VOC counts pixels from 1, and its boxes include both ends.
        left, top, right, bottom = map(round, one["box"])
        left, top = min(left + 1, entry.width), min(top + 1, entry.height)
        in_frame = one.get("in_frame", 1)
        keys = {
            "name": names[one["class_id"]],
            "pose": "Unspecified",
            "truncated": int(1 - in_frame > HIDDEN),
            "occluded": int(in_frame - one.get("visible", 1) > HIDDEN),
            "difficult": 0,
            "bndbox": {"xmin": left, "ymin": top, "xmax": max(right, left), "ymax": max(bottom, top)},
        }
        root.append(_element("object", keys))
    ElementTree.indent(root)
    return ElementTree.tostring(root) + b"\n"


def _element(tag: str, value: Any) -> ElementTree.Element:
    element = ElementTree.Element(tag)
    if isinstance(value, dict):
        element.extend([_element(*child) for child in value.items()])
    else:
        element.text = str(value)
    return element
