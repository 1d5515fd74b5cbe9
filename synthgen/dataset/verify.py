"""Finding a data set's missing, truncated and inconsistent files."""

import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from synthgen.dataset import frames
from synthgen.dataset.layout import DATA_YAML, MANIFEST, RECORDS, Manifest, Record, Stored, record_path, stem
from synthgen.dataset.photos import content_hash, read_pixels
from synthgen.dataset.reading import Dataset, Item, read_record
from synthgen.dataset.rows import to_pixels
from synthgen.dataset.writing import MIXED, finished_record
from synthgen.errors import InputError
from synthgen.files import IMAGE_SUFFIXES, walk

NOT_LABELS = ("classes.txt", "labels.txt", "train.txt", "val.txt", "valid.txt", "test.txt")


@dataclass
class Verdict:
    """True when nothing is wrong. Each message begins with the file that it is about."""

    images: int = 0
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # allowed, but worth a look
    missing: str = ""  # the frames that generating again would make, as `--frames` takes them

    def __bool__(self) -> bool:
        return not self.problems

    def __str__(self) -> str:
        found = f"{len(self.problems):,} problem{'s' * (len(self.problems) > 1)}" if self.problems else "no problems"
        return f"{self.images:,} image{'s' * (self.images != 1)} checked: {found}"


def verify(path: str | os.PathLike[str] | Dataset) -> Verdict:
    """Read every file. Only a folder that cannot be opened as a data set at all raises."""
    dataset = Dataset(path, quiet=True)
    verdict = Verdict(len(dataset))
    photos = [item for item in dataset.items() if not dataset.is_generated(item)]
    if dataset.manifest:
        verdict.problems += _generated(dataset, dataset.manifest, verdict)
        if dataset.has_records:
            verdict.warnings += [f"{item.image}: was not generated with this data set" for item in photos]
    else:
        verdict.problems += [*dataset.description.absent, *_lost_manifest(dataset), *orphans(dataset)]
        verdict.warnings += [warning for warning in dataset.warnings if warning not in dataset.description.absent]
    _photos(dataset, photos, verdict)
    return verdict


def refuse_mixture(dataset: Dataset) -> None:
    """Raise if the folders of different runs were copied together. It reads only the start of each record."""
    if not dataset.manifest or not dataset.has_records:
        return
    for name in walk(dataset.root / RECORDS, {".json"}):
        try:
            with (path := dataset.root / RECORDS / name).open("rb", 0) as file:
                found = re.search(rb'"fingerprint": ?"(\w+)"', file.read(256))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        if found and found[1].decode() != dataset.manifest["fingerprint"]:
            raise InputError(f"{path}: {MIXED}; `synthgen verify` lists all such images")


def orphans(dataset: Dataset) -> Iterator[str]:
    """Label files that lie beside the data set's others, and have no image."""
    known: dict[Path, set[str]] = {}
    homes: dict[Path, Path] = {}
    for item in dataset.items():
        known.setdefault(folder := item.label.parent, set()).add(item.label.name)
        if folder not in homes:
            homes[folder] = item.image.parent
    for folder, names in known.items():
        spare = [name for name in _files(folder, {".txt"}) if name not in names]
        # A list file may name only some of a folder's images.
        unlisted = {name.rpartition(".")[0] + ".txt" for name in _files(homes[folder], IMAGE_SUFFIXES)} if spare else ()
        for name in spare:
            if name not in unlisted and name.lower() not in NOT_LABELS and not name.lower().startswith("readme"):
                yield f"{folder / name}: no image has this label file's name"


def _files(folder: Path, suffixes: frozenset[str] | set[str]) -> Iterator[str]:
    for name in walk(folder, suffixes):
        if "/" in name:  # a folder's own files come first
            return
        yield name


def _lost_manifest(dataset: Dataset) -> Iterator[str]:
    if dataset.synthetic and (dataset.root / RECORDS).is_dir():
        yield f"{dataset.root / MANIFEST}: missing, so the records cannot be checked"


def _photos(dataset: Dataset, items: list[Item], verdict: Verdict) -> None:
    """What can be known of images that have no record."""
    by_content: dict[bytes, Item] = {}
    by_label: dict[Path, Item] = {}
    unlabelled, labelled_splits, has_empty_files = [], set(), False
    for item in items:
        try:
            twin = by_content.setdefault(content_hash(item.image), item)
            read_pixels(item.image, least=8)
            if twin.split != item.split:
                verdict.problems.append(f"{item.image}: in {item.split}, and in {twin.split} as {twin.image}")
        except InputError as error:
            verdict.problems.append(str(error))
        if (other := by_label.setdefault(item.label, item)).image != item.image:
            verdict.problems.append(f"{item.image}: shares the label file {item.label} with {other.image}")
        labels, bad = dataset.rows(item)
        verdict.problems += bad
        if item.label.exists():
            labelled_splits.add(item.split)
            has_empty_files |= not bad and not len(labels.class_ids)
        else:
            unlabelled.append(item)
    for item in unlabelled:
        # YOLO lets an empty image go without a file. It was lost if others have an empty one, or none has any.
        if has_empty_files or item.split not in labelled_splits:
            verdict.problems.append(f"{item.label}: missing; make an empty file if {item.image.name} has no objects")
        else:
            verdict.warnings.append(f"{item.label}: missing, so {item.image.name} counts as having no objects")


def _generated(dataset: Dataset, manifest: Manifest, verdict: Verdict) -> Iterator[str]:
    root = dataset.root
    if not (root / DATA_YAML).is_file():
        yield f"{root / DATA_YAML}: missing"
    elif dataset.names != manifest["names"]:
        yield f"{root / DATA_YAML}: names {dataset.names}, but the images were labelled as {manifest['names']}"
    listed = {item.image.stem for item in dataset.items()}
    done, lost = set(), set()
    for name in walk(root / RECORDS, {".json"}):
        number = name.removesuffix(".json")
        if not number.isdecimal() or name != f"{stem(int(number))}.json":
            yield f"{root / RECORDS / name}: not a record's name"
            continue
        done.add(int(number))
        if problems := list(_image(dataset, manifest, int(number), number in listed)):
            yield from problems
            lost |= set() if finished_record(root, int(number)) else {int(number)}
    for folder in ("images", "labels", "depth") if dataset.has_records else ():
        yield from _unrecorded(dataset, folder, done)
    if missing := [index for index in range(manifest["count"]) if index not in done or index in lost]:
        verdict.missing = frames.describe(missing)
        yield (
            f"{root / record_path(missing[0]) if missing[0] not in done else root}: missing frames "
            f"({len(missing):,} of {manifest['count']:,}); generate again, or with --frames {verdict.missing}"
        )


def _unrecorded(dataset: Dataset, folder: str, done: set[int]) -> Iterator[str]:
    seen: dict[str, str] = {}
    for name in walk(dataset.root / folder, IMAGE_SUFFIXES | {".txt", ".npy"}):
        if (number := name.rpartition("/")[2].rpartition(".")[0]).isdecimal():
            if int(number) not in done:
                yield f"{dataset.root / folder / name}: has no record"
            elif seen.setdefault(number, name) != name:
                yield f"{dataset.root / folder / name}: has the same number as {folder}/{seen[number]}"


def _image(dataset: Dataset, manifest: Manifest, index: int, listed: bool) -> Iterator[str]:
    path = dataset.root / record_path(index)
    try:
        record = read_record(path)
    except InputError as error:
        yield str(error)
        return
    if record["index"] != index:
        yield f"{path}: is the record of image {record['index']}"
    if record["fingerprint"] != manifest["fingerprint"]:
        yield f"{path}: {MIXED}"
    faults = {kind: _fault(dataset.root, stored) for kind, stored in record["files"].items()}
    yield from filter(None, faults.values())
    files = record["files"]
    item = Item(dataset.root / files["image"]["path"], dataset.root / files["label"]["path"], record["split"])
    if not listed and not faults["image"]:
        yield f"{item.image}: in no split that {DATA_YAML} lists"
    if item.label.is_file():
        yield from _labels(dataset, item, record)


def _fault(root: Path, stored: Stored) -> str | None:
    path = root / stored["path"]
    try:
        if (size := path.stat().st_size) != stored["bytes"]:
            cause = "truncated" if size < stored["bytes"] else "changed"
            return f"{path}: {cause}: {size:,} bytes, where its record says {stored['bytes']:,}"
        if zlib.crc32(path.read_bytes()) != stored["crc32"]:
            return f"{path}: changed: its checksum is not its record's"
    except OSError as error:
        return f"{path}: {'missing' if isinstance(error, FileNotFoundError) else error.strerror}"
    return None


def _labels(dataset: Dataset, item: Item, record: Record) -> Iterator[str]:
    (class_ids, boxes), bad = dataset.rows(item)
    objects = record["objects"]
    if bad:
        yield from bad
    elif len(class_ids) != len(objects):
        yield f"{item.label}: {len(class_ids)} rows, where its record has {len(objects)} objects"
    elif objects:
        moved = np.abs(to_pixels(boxes, record["width"], record["height"]) - [one["box"] for one in objects]).max(1)
        for row in np.flatnonzero((moved > 0.5) | (class_ids != [one["class_id"] for one in objects])):
            yield f"{item.label}:{row + 1}: the class or the box is not its record's"
