"""Any YOLO data set, generated or real, opened for reading. Nothing in it is run, written or cached."""

import json
import logging
import os
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from synthgen.dataset.description import describe, locate
from synthgen.dataset.layout import FORMAT, MANIFEST, RECORDS, SPLITS, Manifest, ObjectRecord, Record, Stored
from synthgen.dataset.rows import Labels, read_lines, read_rows, to_pixels
from synthgen.errors import InputError
from synthgen.files import IMAGE_SUFFIXES, walk

if TYPE_CHECKING:
    from synthgen.dataset.sample import Sample

log = logging.getLogger(__name__)

MAX_UNNAMED = 10_000  # classes, in a data set that does not list them
MOST_SHOWN = 50
UNREAD_SUFFIXES = frozenset({".heic", ".heif", ".dng", ".mpo", ".jp2", ".jfif", ".pfm", ".ppm", ".pgm"})


class Item(NamedTuple):
    image: Path
    label: Path  # it need not exist: an image without one has no objects
    split: str


class Dataset(Sequence["Sample"]):
    """A data set's folder or its `data.yaml`. Indexing and iterating give samples, split by split."""

    def __init__(self, path: str | os.PathLike[str] | Dataset, *, quiet: bool = False) -> None:
        self.path: Path = path.path if isinstance(path, Dataset) else Path(path).absolute()
        self.description = described = describe(self.path)
        self.root, self.augment = described.root, described.augment
        self.manifest = _read_manifest(self.root, described.synthetic)
        self.synthetic = described.synthetic or self.manifest is not None
        self.has_records = self.manifest is not None and (self.root / RECORDS).is_dir()
        self._own_images = f"{self.root / 'images'}{os.sep}"
        # A small generated set may not have reached each split yet.
        self.warnings = described.doubts + ([] if self.manifest else described.absent)
        self._items = [item for split in SPLITS for item in self._list(split)]
        if not self._items and self.manifest is None:
            causes = "".join(f"\n  {message}" for message in self.warnings)
            raise InputError(f"{self.root}: no images of a YOLO data set (data.yaml, images/, labels/) found{causes}")
        if self.has_records:
            self._keep_finished()
        self.splits = list(dict.fromkeys(item.split for item in self._items))
        self.names: list[str] = described.names or (self.manifest["names"] if self.manifest else self._numbers())
        for message in () if quiet else self.warnings:
            log.warning("warning: %s", message)

    def items(self, split: str | None = None) -> list[Item]:
        """All the images, or those of one split; none if the data set lacks it."""
        if split is not None and split not in SPLITS:
            raise InputError(f"{split!r} is not a split; choose from {', '.join(SPLITS)}")
        return [item for item in self._items if split in (None, item.split)]

    def rows(self, item: Item) -> tuple[Labels, list[str]]:
        """An image's good rows, and a message with the file and line for each bad one."""
        return read_rows(item.label, len(self.names), self.description.keypoints)

    def labels(self, item: Item) -> Labels:
        """Class ids, and boxes as centre x, centre y, width and height from 0 to 1. A polygon gives its box."""
        return self.all_labels([item])[0]

    def all_labels(self, items: Iterable[Item] | None = None) -> list[Labels]:
        """The labels of many images, or one error that lists the bad rows of them all."""
        read = [self.rows(item) for item in (self._items if items is None else items)]
        refuse([problem for _, problems in read for problem in problems])
        return [labels for labels, _ in read]

    def is_generated(self, item: Item) -> bool:
        """Whether the image has a record. A photo that was added to a generated set has none."""
        return self.has_records and item.image.stem.isdecimal() and str(item.image).startswith(self._own_images)

    def record(self, item: Item) -> Record | None:
        """What the generator noted about an image. None for a photo."""
        if not self.is_generated(item):
            return None
        return read_record(self.root / RECORDS / f"{item.image.stem}.json")

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, place: Any) -> Any:
        # Listing a data set needs no image library, so these load only here.
        from synthgen.dataset.photos import read_pixels
        from synthgen.dataset.sample import Sample

        if isinstance(place, slice):
            return [self[one] for one in range(len(self))[place]]
        item = self._items[place]
        pixels, (class_ids, boxes), record = read_pixels(item.image), self.labels(item), self.record(item)
        boxes = to_pixels(boxes, pixels.shape[1], pixels.shape[0]).round(2)
        index = record["index"] if record else range(len(self))[place]
        depth = (
            _read_depth(self.root / record["files"]["depth"]["path"]) if record and "depth" in record["files"] else None
        )
        return Sample(pixels, boxes, class_ids, self.names, index, item.split, record, depth)

    def __iter__(self) -> Iterator[Sample]:
        return (self[place] for place in range(len(self)))

    def __repr__(self) -> str:
        splits = ", ".join(f"{split} {len(self.items(split))}" for split in self.splits)
        return f"<Dataset {self.root}: {len(self)} images ({splits}), {len(self.names)} classes>"

    def _repr_png_(self) -> bytes | None:
        from synthgen.labels.overlay import draw_boxes, png, sheet

        images = [
            draw_boxes(one.image, one.boxes, one.class_ids, [self.names[class_id] for class_id in one.class_ids], 256)
            for one in map(self.__getitem__, spread(len(self), 8))
        ]
        return png(sheet(images, 4)) if images else None

    def _list(self, split: str) -> list[Item]:
        label_folder = lru_cache(None)(_label_folder)
        sources = self.description.sources.get(split, [])
        items, others = [], []
        for image in dict.fromkeys(image for source in sources for image in _images(source, self.root)):
            if image.suffix.lower() in UNREAD_SUFFIXES:
                others.append(image)
            else:
                items.append(Item(image, label_folder(image.parent) / f"{image.stem}.txt", split))
        if others:
            self.warnings.append(f"{others[0]}: {len(others):,} such images are left out; convert them to JPEG or PNG")
        if items and not any(item.label.exists() for item in items):
            self.warnings.append(f"{items[0].image.parent}: no image of {split} has a label file")
        return items

    def _keep_finished(self) -> None:
        """The record is written last, so a numbered image without one is a killed run's leftover."""
        done = {name.removesuffix(".json") for name in walk(self.root / RECORDS, {".json"})}
        kept = [item for item in self._items if item.image.stem in done or not self.is_generated(item)]
        if left := len(self._items) - len(kept):
            self.warnings.append(
                f"{self.root}: {left:,} numbered images have no record, and are left out as unfinished"
            )
        self._items = kept
        if lost := done.difference(item.image.stem for item in self._items):
            self.warnings.append(
                f"{self.root}: {len(lost):,} records have no image in a split; `synthgen verify` lists them"
            )

    def _numbers(self) -> list[str]:
        self.warnings.append(f"{self.root}: no data.yaml or classes.txt names the classes, so their numbers stand in")
        most = max(read_rows(item.label, MAX_UNNAMED)[0].class_ids.max(initial=0) for item in self._items)
        return [str(class_id) for class_id in range(most + 1)]


def refuse(problems: Sequence[str]) -> None:
    """Raise one error for all the problems, if there are any."""
    if len(problems) == 1:
        raise InputError(problems[0])
    if problems:
        more = [f"and {len(problems) - MOST_SHOWN:,} more; `synthgen verify` lists all"] * (len(problems) > MOST_SHOWN)
        raise InputError("\n  ".join([f"{len(problems):,} problems:", *problems[:MOST_SHOWN], *more]))


def spread(count: int, most: int) -> list[int]:
    """Up to `most` places, evenly over `count`."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()


def read_record(path: Path) -> Record:
    record = _read_json(path)
    try:
        _require(record, Record.__required_keys__)
        for one in record["objects"]:
            _require(one, ObjectRecord.__required_keys__)
        _require(record["files"], {"image", "label"})
        for stored in record["files"].values():
            _require(stored, Stored.__required_keys__)
        if any(sum(one["mask"]) != record["width"] * record["height"] for one in record["objects"]):
            raise InputError(f"{path}: a mask is not of the image's size")
    except KeyError as error:
        raise InputError(f"{path}: not a whole record: it lacks {error}") from error
    except (TypeError, AttributeError) as error:
        raise InputError(f"{path}: not a record of a generated image") from error
    return record


def _require(keys: dict[str, Any], wanted: Set[str]) -> None:
    if lacking := wanted - keys.keys():
        raise KeyError(min(lacking))


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: truncated or not JSON: {error}") from error


def _read_manifest(root: Path, synthetic: bool) -> Manifest | None:
    """Other tools write a `manifest.json` too, so a strange one is an error only in a set that looks like ours."""
    path = root / MANIFEST
    if not path.is_file():
        return None
    try:
        manifest = _read_json(path)
        if not isinstance(manifest, dict) or not {"format", "fingerprint", "count", "names"} <= manifest.keys():
            raise InputError(f"{path}: not the manifest of a generated data set")
    except InputError:
        if synthetic and (root / RECORDS).is_dir():
            raise
        return None
    if manifest["format"] != FORMAT:
        raise InputError(f"{path}: format {manifest['format']}, where this version of synthgen reads {FORMAT}")
    return manifest  # type: ignore[return-value]


def _read_depth(path: Path) -> np.ndarray:
    try:
        return np.load(path)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{path}: cannot be read as a depth map: {error}") from error


def _images(source: Path, root: Path) -> Iterator[Path]:
    if source.is_dir():
        yield from (source / name for name in walk(source, IMAGE_SUFFIXES | UNREAD_SUFFIXES))
        return
    folders = list(dict.fromkeys([source.parent, root]))
    for entry in filter(None, map(str.strip, read_lines(source))):
        # A listed image that is missing stays in the list, so that whoever opens it names it.
        yield locate(entry, folders) or source.parent / entry


def _label_folder(folder: Path) -> Path:
    """The twin folder with `labels` for the last `images`, or else the images' own."""
    parts = folder.parts
    for place in reversed(range(len(parts))):
        if parts[place].lower() in ("images", "jpegimages"):
            twins = (Path(*parts[:place], name, *parts[place + 1 :]) for name in ("labels", "Labels"))
            return next(filter(Path.is_dir, twins), folder)
    return folder
