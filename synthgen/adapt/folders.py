"""Image sets going in, and folders of changed images coming out."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from synthgen.dataset.description import data_yaml
from synthgen.dataset.layout import DATA_YAML
from synthgen.dataset.photos import content_hash
from synthgen.dataset.reading import Dataset, Item
from synthgen.errors import InputError
from synthgen.files import IMAGE_SUFFIXES, is_stray, walk, write_whole

Data = str | os.PathLike[str] | Dataset
MARK = ".synthgen.json"


def as_dataset(source: Data) -> Dataset | None:
    """None for a plain folder of photos."""
    if isinstance(source, Dataset):
        return source
    path = Path(source)
    if not path.exists():
        raise InputError(f"{path}: no such folder or file")
    labelled = path.is_file() or (path / DATA_YAML).exists() or (path / "labels").is_dir()
    return Dataset(path) if labelled or (path / "train" / "labels").is_dir() else None


def images_of(source: Data, split: str = "train") -> list[Path]:
    """One split of a data set, so that its test photos stay unseen; or every image below a plain folder."""
    dataset = as_dataset(source)
    if dataset is not None:
        if split not in dataset.splits:
            raise InputError(f"{dataset.root}: has no {split} images; it has {', '.join(dataset.splits) or 'none'}")
        return [item.image for item in dataset.items(split)]
    folder = location(source)
    if not (paths := [folder / name for name in walk(folder, IMAGE_SUFFIXES)]):
        raise InputError(f"{folder}: holds no images")
    return paths


def location(source: Data) -> Path:
    return source.root if isinstance(source, Dataset) else Path(source)


def digest(paths: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(map(content_hash, paths))).hexdigest()


def dataset_digest(dataset: Dataset) -> str:
    """It changes with any image, label or name, and not when the folder moves."""
    items = dataset.items()
    labels = [(item.split, ids.tolist(), boxes.tolist()) for item, (ids, boxes) in zip(items, dataset.all_labels())]
    facts = dataset.names, dataset.synthetic, dataset.augment, labels, digest(item.image for item in items)
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def claim(out: Path, settings: dict[str, Any], apart_from: Iterable[Path] = ()) -> None:
    """Take a folder that is new, empty, or was taken before with the same settings."""
    if any(
        path.resolve().is_relative_to(out.resolve()) or out.resolve().is_relative_to(path.resolve())
        for path in apart_from
    ):
        raise InputError(f"{out}: overlaps the images that are read; choose a folder apart from them")
    settings, mark = json.loads(json.dumps(settings)), out / MARK
    try:
        # Listed before the mark is looked for: a job that starts beside this one writes its mark first.
        used = out.exists() and not all(is_stray(entry.name) for entry in out.iterdir())
        earlier = dict(json.loads(mark.read_bytes())) if used and mark.exists() else None
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{out}: cannot be used as the output folder: {error}") from error
    if not used:
        write_whole(mark, json.dumps(settings, indent=1).encode())
    elif earlier is None or earlier.get("holds") != settings["holds"]:
        raise InputError(f"{out}: already holds other data; choose a new or empty folder")
    elif changed := [key for key in settings if earlier.get(key) != settings[key]]:
        raise InputError(f"{out}: holds {settings['holds']} made with other {', '.join(changed)}; choose a new folder")


def image_folders(source: Data) -> list[Path]:
    dataset = as_dataset(source)
    if dataset is None:
        return [location(source)]
    return [folder for folders in dataset.description.sources.values() for folder in folders]


def write_png(path: Path, pixels: np.ndarray) -> None:
    """Not JPEG, whose artefacts would put back the high frequencies that a filter took out."""
    write_whole(path, cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].tobytes())


def write_changed(out: Path, source: Dataset, item: Item, stem: str, pixels: np.ndarray) -> None:
    """A changed image, with its source's boxes."""
    rows = ("{} {:.6f} {:.6f} {:.6f} {:.6f}\n".format(class_id, *box) for class_id, box in zip(*source.labels(item)))
    write_whole(out / "labels" / item.split / f"{stem}.txt", "".join(rows).encode())
    write_png(out / "images" / item.split / f"{stem}.png", pixels)


def describe(out: Path, source: Dataset, splits: list[str]) -> None:
    write_whole(out / DATA_YAML, data_yaml(source.names, splits, source.synthetic, source.augment))
