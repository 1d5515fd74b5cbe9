"""Writing a generated data set, beside any number of other jobs."""

import io
import json
import os
import zlib
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from synthgen.dataset import layout, staging
from synthgen.dataset.layout import Manifest, Record, Stored
from synthgen.errors import InputError
from synthgen.files import is_stray, locked, scratch_folder, sweep, walk, write_whole, writing_to
from synthgen.spec.base import PATH_KEYS

if TYPE_CHECKING:
    from synthgen.dataset.sample import Sample

MIXED = f"comes from another scenario, seed or version than {layout.MANIFEST}: the fingerprints differ"
MOST_CHANGES = 8


class Packed(NamedTuple):
    number: int
    image: str
    files: dict[str, bytes]  # by path, in the order in which they must appear


def pack(sample: Sample, suffix: str, quality: int) -> Packed:
    import cv2  # only workers need it

    assert sample.record is not None
    name = f"{sample.split}/{layout.stem(sample.index)}"
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix == "jpg" else []
    encoded = cv2.imencode(f".{suffix}", cv2.cvtColor(sample.image, cv2.COLOR_RGB2BGR), options)[1]
    # The label goes before the image, as a trainer takes an image without one for background.
    kinds = {"label": (f"labels/{name}.txt", _rows(sample)), "image": (f"images/{name}.{suffix}", encoded.tobytes())}
    if sample.depth is not None:
        np.save(saved := io.BytesIO(), sample.depth)
        kinds["depth"] = f"depth/{name}.npy", saved.getvalue()
    stored = {kind: Stored(path=path, bytes=len(data), crc32=zlib.crc32(data)) for kind, (path, data) in kinds.items()}
    record = json.dumps(sample.record | {"files": stored}, separators=(",", ":")).encode()
    return Packed(sample.index, kinds["image"][0], dict([*kinds.values(), (layout.record_path(sample.index), record)]))


def _rows(sample: Sample) -> bytes:
    low, high = sample.boxes[:, :2], sample.boxes[:, 2:]
    shares = np.hstack([(low + high) / 2, high - low]) / np.tile(sample.image.shape[1::-1], 2)
    rows = ("{} {:.6f} {:.6f} {:.6f} {:.6f}\n".format(c, *row) for c, row in zip(sample.class_ids, shares))
    return "".join(rows).encode()


def existing(folder: Path) -> Manifest | None:
    """The manifest of the data set in the folder, or None if it is empty. Any other folder is refused."""
    try:
        names = [path.name for path in folder.iterdir()] if folder.exists() else []
        if not (names := sorted(name for name in names if not is_stray(name) and name != "lost+found")):
            return None
        with suppress(FileNotFoundError, IsADirectoryError, ValueError):
            manifest = json.loads((folder / layout.MANIFEST).read_bytes())
            if isinstance(manifest, dict) and manifest.keys() >= Manifest.__required_keys__:
                return manifest  # type: ignore[return-value]
    except OSError as error:
        raise InputError(f"{folder}: cannot be used as the output folder: {error.strerror}") from error
    raise InputError(f"{folder}: holds other data ({', '.join(names[:4])}); choose an empty or new folder")


def finished_record(folder: Path, index: int) -> Record | None:
    """None if it, or a file that it names, is missing or cut short, as after a power cut or a broken copy."""
    try:
        with open(f"{folder}/{layout.record_path(index)}", "rb", 0) as file:  # noqa: PTH123 - a Path doubles the time
            record = json.loads(file.read())
        for kind, stored in record["files"].items():
            short = os.stat(f"{folder}/{stored['path']}").st_size < stored["bytes"]  # noqa: PTH116
            # A label that ends with a whole row was corrected by somebody, and is theirs.
            if short and not (kind == "label" and (folder / stored["path"]).read_bytes().endswith(b"\n")):
                return None
        return record if "fingerprint" in record else None
    except FileNotFoundError, ValueError, KeyError, TypeError, AttributeError:
        return None
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}") from error


class Writer:
    """One job's hold on a folder. `data_yaml` gives that file for a count of images."""

    def __init__(self, folder: Path, data_yaml: Callable[[int], bytes]) -> None:
        self.folder, self._data_yaml, self._scratch = folder, data_yaml, folder / layout.SCRATCH
        self._held = ExitStack()

    def begin(self, manifest: Manifest, overwrite: Sequence[int] | None = None) -> None:
        """Start the data set, or go on with it. `overwrite` names the images of this job, to be made anew."""
        self._fingerprint = manifest["fingerprint"]
        self._held.callback(self._tidy)
        with writing_to(self.folder), locked(self._scratch / "starting"):
            old, others = existing(self.folder), self._sweep()
            same = old is not None and old["fingerprint"] == self._fingerprint
            if not same and not others and not any(walk(self.folder / layout.RECORDS)):
                old = None  # a start that came to nothing, so the scenario may be put right
            if old and overwrite is None and not same:
                raise InputError(
                    f"{self.folder}: holds a data set made differently:\n  {_changes(old, manifest)}\n"
                    "Choose another folder, or replace it with --overwrite"
                )
            if same and overwrite is not None and len(overwrite) < manifest["count"]:
                self._remove(set(overwrite))  # not those of the other shards, which were given the same option
            elif old and overwrite is not None:
                if others:
                    raise InputError(f"{self.folder}: another job is writing here; stop it before overwriting")
                self._remove(None)
                old = None
            self._describe(old, manifest)
            self._own = self._held.enter_context(scratch_folder(self._scratch))

    def _describe(self, old: Manifest | None, manifest: Manifest) -> None:
        """In an order that leaves a folder that can be resumed, wherever a kill falls."""
        count, data = max(manifest["count"], old["count"] if old else 0), self.folder / layout.DATA_YAML
        if old is None:
            data.unlink(missing_ok=True)
            write_whole(self.folder / layout.MANIFEST, json.dumps(manifest, indent=1).encode(), self._scratch)
        if old is None or not data.exists() or self._data_yaml(old["count"]) != self._data_yaml(count):
            write_whole(data, self._data_yaml(count), self._scratch)
        if old and count > old["count"]:
            grown = json.dumps(old | {"count": count}, indent=1).encode()
            write_whole(self.folder / layout.MANIFEST, grown, self._scratch)

    def finished(self, wanted: Sequence[int], count: int) -> set[int]:
        """Those that need no rendering, in a set of `count`. A small job looks only at its own."""
        found, records = set(), self.folder / layout.RECORDS
        if len(wanted) > count // 4:
            among = wanted if isinstance(wanted, range) else set(wanted)
            wanted = [int(name[:-5]) for name in walk(records, {".json"}) if name[:-5].isdecimal()]
            wanted = [index for index in wanted if index in among]
        for index in wanted:
            # The first look spares a record that another job writes just now.
            if not os.path.exists(path := f"{self.folder}/{layout.record_path(index)}"):  # noqa: PTH110
                continue
            if (record := finished_record(self.folder, index)) is None:
                with writing_to(records):
                    Path(path).unlink(missing_ok=True)
            elif record["fingerprint"] != self._fingerprint:
                raise InputError(f"{path}: {MIXED}. Replace such images with --overwrite")
            else:
                found.add(index)
        return found

    def write(self, packed: Packed) -> Path:
        """Any thread may call it. Returns the image's path."""
        with writing_to(path := self.folder / packed.image):
            try:
                staging.publish(self.folder, self._own, packed.number, packed.files)
            except FileNotFoundError:  # where locks stay on each machine, another job takes this one for dead
                self._own.mkdir(parents=True, exist_ok=True)
                staging.publish(self.folder, self._own, packed.number, packed.files)
        return path

    def close(self) -> None:
        self._held.close()

    def _sweep(self) -> list[str]:
        """Clear up after dead jobs. Returns the live ones."""
        staging.complete_all(self.folder, but=(live := sweep(self._scratch)))
        return live

    def _tidy(self) -> None:
        with suppress(OSError):  # the disk is full, or other jobs are still at work
            self._sweep()
            self._scratch.rmdir()

    def _remove(self, indices: Collection[int] | None) -> None:
        """The files of images that have a record, and nothing else. Records go last, so this too can be resumed."""
        recorded = {name[:-5] for name in walk(self.folder / layout.RECORDS, {".json"})}
        for top in ("images", "labels", "depth", layout.RECORDS):
            emptied = set()
            for name in walk(self.folder / top):
                ours = staging.OURS.fullmatch(f"{top}/{name}")
                if ours and ours[1] in recorded and (indices is None or int(ours[1]) in indices):
                    (path := self.folder / top / name).unlink(missing_ok=True)
                    emptied.add(path.parent)
            for place in (*emptied, self.folder / top) if indices is None else ():
                with suppress(OSError):  # it holds something of the user's
                    place.rmdir()


def without_paths(value: Any) -> Any:
    """A scenario's keys but those that name files, which count by their content."""
    if isinstance(value, list):
        return [without_paths(inner) for inner in value]
    if not isinstance(value, dict):
        return value
    paths = {key for key in PATH_KEYS if isinstance(value.get(key), list)}
    return {key: without_paths(inner) for key, inner in value.items() if key not in paths}


def _changes(old: Manifest, new: Manifest) -> str:
    found = _differences(without_paths(old["scenario"]), without_paths(new["scenario"]), "")
    if not found and list(old["names"]) != new["names"]:
        found = [f"the order of the classes: {old['names']}, now {new['names']}"]
    for name in old["assets"] | new["assets"]:
        if (before := old["assets"].get(name)) != (now := new["assets"].get(name)):
            found.append(f"the asset {name}: {'added' if before is None else 'changed' if now else 'removed'}")
    versions = {"engine": (old["engine"], new["engine"]), "sampler version": (old["sampler"], new["sampler"])}
    found = [f"{name}: {before}, now {now}" for name, (before, now) in versions.items() if before != now] + found
    more = [f"and {len(found) - MOST_CHANGES} more"] * (len(found) > MOST_CHANGES)
    return "\n  ".join(found[:MOST_CHANGES] + more) or "which models belong to which class"


def _differences(old: Any, new: Any, path: str) -> list[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        return [line for key in old | new for line in _differences(old.get(key), new.get(key), f"{path}.{key}")]
    return [] if old == new else [f"{path[1:]}: {json.dumps(old)[:80]}, now {json.dumps(new)[:80]}"]
