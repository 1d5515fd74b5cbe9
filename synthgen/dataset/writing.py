"""Writing a generated data set."""

import contextlib
import io
import json
import os
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml

from synthgen.dataset import layout
from synthgen.dataset.layout import Manifest, Stored
from synthgen.dataset.sample import Sample
from synthgen.errors import InputError, OutputError
from synthgen.files import is_stray, write_whole


def existing(folder: Path) -> Manifest | None:
    """The manifest of the data set in the folder, or None if it is empty. Any other folder is refused."""
    try:
        names = sorted(path.name for path in folder.iterdir() if not is_stray(path.name)) if folder.exists() else []
        if not names:
            return None
        with contextlib.suppress(FileNotFoundError, IsADirectoryError, ValueError):
            manifest = json.loads((folder / layout.MANIFEST).read_bytes())
            if isinstance(manifest, dict) and manifest.keys() >= Manifest.__required_keys__:
                return manifest  # type: ignore[return-value]
    except OSError as error:
        raise InputError(f"{folder}: cannot be used as the output folder: {error.strerror}") from error
    raise InputError(f"{folder}: holds other data ({', '.join(names[:4])}); choose an empty or new folder")


def begin(folder: Path, manifest: Manifest, splits: Collection[str], augment: dict[str, bool]) -> None:
    """Start the data set, or go on with it if it was started with the same scenario."""
    if old := existing(folder):
        if old["fingerprint"] != manifest["fingerprint"]:
            changes = ", ".join(_changes(old, manifest)[:6])
            raise InputError(f"{folder}: holds a data set made differently ({changes}); choose an empty or new folder")
        if old["count"] >= manifest["count"] and (folder / layout.DATA_YAML).exists():
            return
    # ultralytics insists on both of the first two, so a set that lacks one lends it another split.
    folders = {"train": next(iter(splits)), "val": next(iter(splits))} | {split: split for split in splits}
    data: dict[str, Any] = {split: f"images/{name}" for split, name in folders.items()}
    data |= {"names": dict(enumerate(manifest["names"])), "synthetic": True, "augment": augment}
    _write(folder, layout.MANIFEST, json.dumps(manifest, indent=1).encode())
    _write(folder, layout.DATA_YAML, yaml.safe_dump(data, allow_unicode=True, sort_keys=False, width=1000).encode())


def _changes(old: Any, new: Any, path: str = "") -> list[str]:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return [] if old == new else [path.removeprefix(".").removeprefix("scenario.")]
    keys = [key for key in old | new if path or key not in ("fingerprint", "count", "synthgen", "blender", "seed")]
    return [change for key in keys for change in _changes(old.get(key), new.get(key), f"{path}.{key}")]


def done(folder: Path) -> set[int]:
    """The indices that have their record."""
    with contextlib.suppress(FileNotFoundError), os.scandir(folder / layout.RECORDS) as entries:
        return {
            int(entry.name[:-5]) for entry in entries if entry.name.endswith(".json") and entry.name[:-5].isdecimal()
        }
    return set()


def write(folder: Path, sample: Sample, suffix: str, quality: int) -> Path:
    """Write an image's files, its record last. Returns the image's path."""
    assert sample.record is not None
    name = f"{sample.split}/{layout.stem(sample.index)}"
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix == "jpg" else []
    encoded = cv2.imencode(f".{suffix}", cv2.cvtColor(sample.image, cv2.COLOR_RGB2BGR), options)[1]
    # The label goes before the image, as a trainer takes an image without one for background.
    files = {
        "label": _write(folder, f"labels/{name}.txt", _rows(sample).encode()),
        "image": _write(folder, f"images/{name}.{suffix}", encoded.tobytes()),
    }
    if sample.depth is not None:
        np.save(saved := io.BytesIO(), sample.depth)
        files["depth"] = _write(folder, f"depth/{name}.npy", saved.getvalue())
    record = json.dumps(sample.record | {"files": files}, separators=(",", ":"))
    _write(folder, layout.record_path(sample.index), record.encode())
    return folder / files["image"]["path"]


def _rows(sample: Sample) -> str:
    low, high = sample.boxes[:, :2], sample.boxes[:, 2:]
    shares = np.hstack([(low + high) / 2, high - low]) / np.tile(sample.image.shape[1::-1], 2)
    return "".join("{} {:.6f} {:.6f} {:.6f} {:.6f}\n".format(c, *row) for c, row in zip(sample.class_ids, shares))


def _write(folder: Path, name: str, data: bytes) -> Stored:
    try:
        write_whole(folder / name, data, folder / layout.SCRATCH)
    except OutputError as error:
        if not isinstance(error.__cause__, FileNotFoundError):
            raise
        write_whole(folder / name, data, folder / layout.SCRATCH)  # another job ended and took the scratch folder away
    return Stored(path=name, bytes=len(data), crc32=zlib.crc32(data))


def finish(folder: Path) -> None:
    with contextlib.suppress(OSError):  # another job may still be writing there
        (folder / layout.SCRATCH).rmdir()
