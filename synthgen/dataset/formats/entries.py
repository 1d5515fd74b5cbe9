"""What every writer takes: one image at a time, already copied, with its objects in pixels."""

import logging
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from synthgen.dataset.copies import copy, named
from synthgen.dataset.layout import Record
from synthgen.dataset.photos import read_header, read_pixels
from synthgen.dataset.reading import Dataset, Item, refuse
from synthgen.dataset.rows import to_pixels
from synthgen.errors import InputError

log = logging.getLogger(__name__)


class Entry(NamedTuple):
    file: Path  # the copy
    split: str
    width: int
    height: int
    objects: list[Any]  # `ObjectRecord`s; those of a photo have only `class_id` and `box`
    intrinsics: list[list[float]] | None = None


def entries(dataset: Dataset, items: list[Item], folder: Path) -> Iterator[Entry]:
    """Copy the images into a folder. Whatever cannot be read is refused in one error at the end."""
    folder.mkdir(parents=True)
    problems, edited = [], []
    for item, stem in named(items):
        file = folder / f"{stem}{item.image.suffix}"
        try:
            record = dataset.record(item)
            entry = _generated(item, record, file) if record else _photo(dataset, item, file)
        except InputError as error:
            problems.append(str(error))
            continue
        if record and item.label.is_file() and zlib.crc32(item.label.read_bytes()) != record["files"]["label"]["crc32"]:
            edited.append(item.label)
        yield entry
    refuse(problems)
    if edited:
        log.warning(
            "warning: %d label files were edited, such as %s; the export uses the records", len(edited), edited[0]
        )


def _generated(item: Item, record: Record, file: Path) -> Entry:
    copy(item.image, file)
    if file.stat().st_size != record["files"]["image"]["bytes"]:
        raise InputError(f"{item.image}: truncated or changed since it was generated")
    return Entry(file, item.split, record["width"], record["height"], record["objects"], record["intrinsics"])


def _photo(dataset: Dataset, item: Item, file: Path) -> Entry:
    (class_ids, boxes), (width, height, turned) = dataset.labels(item), read_header(item.image)
    if turned:  # most readers of these formats ignore EXIF
        Image.fromarray(read_pixels(item.image)).save(file, quality=95)
    else:
        copy(item.image, file)
    rows = zip(class_ids.tolist(), to_pixels(boxes, width, height).round(2).clip(0).tolist())
    return Entry(file, item.split, width, height, [{"class_id": class_id, "box": box} for class_id, box in rows])
