"""What a YOLO data set says about itself: in `data.yaml`, in CVAT's `obj.data`, or only by its folders' names."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import yaml

from synthgen.dataset.layout import DATA_YAML, SPLITS
from synthgen.dataset.rows import read_lines
from synthgen.errors import InputError
from synthgen.files import is_stray
from synthgen.spec.text import read_yaml

SPELLINGS = {"train": ("train",), "val": ("val", "valid", "validation"), "test": ("test",)}
_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


class Augment(NamedTuple):
    """What training may do to the images. None where the data set does not say."""

    mirror: bool | None = None
    zoom: bool | None = None
    hue: bool | None = None


@dataclass
class Description:
    root: Path
    names: list[str] | None = None
    sources: dict[str, list[Path]] = field(default_factory=dict)  # each split's image folders and lists of images
    absent: list[str] = field(default_factory=list)  # a message for each split that is named and not there
    doubts: list[str] = field(default_factory=list)  # where a split was not read from the place that is written
    synthetic: bool = False
    augment: Augment = field(default_factory=Augment)
    keypoints: bool = False


def describe(path: Path) -> Description:
    path = Path(os.path.abspath(path.expanduser()))  # noqa: PTH100 (`resolve` would follow a linked data.yaml away)
    if not path.exists():
        raise InputError(f"{path}: no such folder or file")
    file = _find_file(path) if path.is_dir() else path
    if file is None:
        return _described(path, path, {})
    keys = _read_darknet(file) if file.suffix.lower() == ".data" else read_yaml(file)
    if not isinstance(keys, dict) or "names" not in keys:
        raise InputError(f"{file}: no 'names' key; a data set's {DATA_YAML} lists its classes there")
    return _described(file.parent, file, keys)


def data_yaml(names: Sequence[str], splits: Sequence[str], synthetic: bool, augment: Augment) -> bytes:
    """The `data.yaml` of a folder with `images/<split>`. ultralytics insists on `train` and `val`, so one is lent."""
    folders = dict.fromkeys(("train", "val"), splits[0]) | {split: split for split in splits}
    keys: dict[str, Any] = {split: f"images/{folder}" for split, folder in folders.items()}
    keys["names"] = dict(enumerate(names))
    if synthetic:
        keys["synthetic"] = True
    if stated := {key: value for key, value in augment._asdict().items() if value is not None}:
        keys["augment"] = stated
    return yaml.safe_dump(keys, sort_keys=False, allow_unicode=True, encoding="utf-8")


def locate(entry: str, folders: Sequence[Path]) -> Path | None:
    """Where a path in a data set's files leads: as written, or else by the longest of its tails that exists.

    CVAT's paths begin with `data/`, and many others with where the set lay on another machine.
    """
    entry = entry.replace("\\", "/")
    parts = [part for part in entry.split("/") if part not in ("", ".", "..") and not PureWindowsPath(part).drive]
    tails = ("/".join(parts[start:]) for start in range(len(parts)))
    for path in chain([entry], (tail for tail in tails if tail != "images")):  # that alone would be every split
        for folder in folders:
            if os.path.exists(folder / path):  # noqa: PTH110 (`Path.exists` raises on a name that is too long)
                return Path(os.path.normpath(folder / path))
    return None


def _find_file(folder: Path) -> Path | None:
    for name in (DATA_YAML, "data.yml", "dataset.yaml", "obj.data"):
        if (folder / name).is_file():
            return folder / name
    others = sorted(file for file in folder.glob("*.y*ml") if not is_stray(file.name))
    found = [file for file in others if isinstance(keys := read_yaml(file), dict) and "names" in keys]
    if len(found) > 1:
        raise InputError(f"{folder}: holds {' and '.join(file.name for file in found)}; give the one you mean")
    return found[0] if found else None


def _read_darknet(file: Path) -> dict[str, Any]:
    pairs = (line.partition("=") for line in read_lines(file))
    keys: dict[str, Any] = {key.strip().lower(): value.strip() for key, _, value in pairs}
    return keys | {"names": keys.get("names", "obj.names")}


def _described(root: Path, file: Path, keys: dict[str, Any]) -> Description:
    found = Description(root, _names(root, file, keys), keypoints="kpt_shape" in keys)
    found.synthetic = bool(_truth(keys.get("synthetic"), file, "synthetic"))
    if isinstance(augment := keys.get("augment"), dict):
        for key in augment.keys() - set(Augment._fields):
            raise InputError(f"{_where(key, file)}: augment takes mirror, zoom and hue, not {key!r}")
        found.augment = Augment(*(_truth(augment.get(key), file, key) for key in Augment._fields))
    entries = [(split, entry) for split in SPLITS for entry in _entries(keys, split, file)]
    if not entries:
        found.sources = _usual_sources(root)
    folders = _folders(root, keys.get("path"))
    # A folder that several splits name goes to the one that it is named for.
    for split, entry in sorted(entries, key=lambda pair: pair[0] not in pair[1].lower()):
        _add_source(found, split, entry, folders, _where(entry, file))
    return found


def _add_source(found: Description, split: str, entry: str, folders: list[Path], where: str) -> None:
    path = entry.replace("\\", "/")
    if re.fullmatch(r"\.\./(train|valid|test)/images/?", path) and (found.root / path[3:]).is_dir():
        path = path[3:]  # Roboflow means the set's own folder by this
    spellings = [re.sub(r"(?<![^/])val(id|idation)?(?![^/])", spelling, path) for spelling in SPELLINGS["val"]]
    place = next(filter(None, (locate(spelt, folders) for spelt in [path, *spellings])), None)
    if place is None:
        found.absent.append(f"{where}: {split} is '{entry}', which does not exist")
        return
    written = [os.path.realpath(folder / path) for folder in folders if os.path.exists(folder / path)]  # noqa: PTH110
    if len(set(written)) > 1:
        found.doubts.append(f"{where}: reading {split} from {place}, not from {written[1]}")
    elif not written and not path.startswith("data/"):
        found.doubts.append(f"{where}: '{entry}' does not exist; reading {split} from {place}")
    if not any(place in places for places in found.sources.values()):
        found.sources.setdefault(split, []).append(place)


def _folders(root: Path, path: Any) -> list[Path]:
    """What the splits are relative to. A `path` that leads out of the data set's folder is often stale."""
    if not isinstance(path, str):
        return [root]
    named = Path(os.path.normpath(root / os.path.expanduser(path.replace("\\", "/"))))  # noqa: PTH111
    return [named, root] if named.is_relative_to(root) else [root, named]


def _entries(keys: dict[str, Any], split: str, file: Path) -> Iterator[str]:
    for key in (key for key in keys if key.lower() in SPELLINGS[split] and keys[key] is not None):
        for entry in keys[key] if isinstance(keys[key], list) else [keys[key]]:
            if not isinstance(entry, str):
                raise InputError(f"{_where(key, file)}: {key} takes a folder, a list file, or a list of those")
            if entry:
                yield entry


def _usual_sources(root: Path) -> dict[str, list[Path]]:
    sources = {}
    for split in SPLITS:
        patterns = ("images/{}", "{}/images", "{}", "obj_{}_data")
        places = (root / pattern.format(spelling) for pattern in patterns for spelling in SPELLINGS[split])
        if place := next(filter(Path.is_dir, places), None):
            sources[split] = [place]
    if not sources and (root / "images").is_dir():
        return {"train": [root / "images"]}
    return sources or ({"train": [root]} if any(root.glob("*.txt")) else {})


def _names(root: Path, file: Path, keys: dict[str, Any]) -> list[str] | None:
    if not keys:
        lists = (root / name for name in ("obj.names", "classes.txt", "labels/classes.txt", "images/classes.txt"))
        return _read_names(place) if (place := next(filter(Path.is_file, lists), None)) else None
    given = keys["names"]
    where = _where(next(key for key in keys if key == "names"), file)
    if isinstance(given, str) and given and (place := locate(given, [root])):
        return _read_names(place)
    if isinstance(given, dict):
        by_id = {int(key): name for key, name in given.items() if key.isdecimal() and len(key) < 10}
        if sorted(by_id) != list(range(len(given))):
            raise InputError(f"{where}: the keys of names must be the numbers 0 to {len(given) - 1}")
        given = [by_id[class_id] for class_id in range(len(given))]
    if not isinstance(given, list) or not given:
        raise InputError(f"{where}: names must be a list of classes, or a map from their numbers")
    for class_id, name in enumerate(given):
        if not isinstance(name, str):
            raise InputError(f"{where}: class {class_id} has no name; put a name such as null or a: b in quotes")
    if (count := keys.get("nc")) is not None and count not in (str(len(given)), f"{len(given)}.0"):
        raise InputError(f"{_where(count, file)}: nc is {count}, but names has {len(given)}")
    return [str(name) for name in given]


def _read_names(file: Path) -> list[str]:
    names = [line.strip() for line in read_lines(file)]
    while names and not names[-1]:
        names.pop()
    if not names or "" in names:  # skipping an empty line would shift every class after it
        raise InputError(f"{file}:{[*names, ''].index('') + 1}: an empty line, where a class's name belongs")
    return names


def _truth(value: Any, file: Path, key: str) -> bool | None:
    if value is not None and str(value).lower() not in _TRUTH:
        raise InputError(f"{_where(value, file)}: {key} must be true or false, not {value!r}")
    return None if value is None else _TRUTH[value.lower()]


def _where(value: Any, file: Path) -> str:
    return getattr(value, "origin", str(file))
