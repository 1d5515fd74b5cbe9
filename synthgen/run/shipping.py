"""Assets for machines that share no disk with this one. Each gets a copy in its cache, where later runs find it."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from synthgen.assets import cache
from synthgen.assets.library import ImageFiles, Library
from synthgen.assets.mnist import DigitLibrary
from synthgen.errors import InputError
from synthgen.files import write_whole
from synthgen.spec.base import BUILTIN

PARCEL_BYTES = 16 * 2**20


class Entry(NamedTuple):
    name: str  # its path within a cache
    size: int
    digest: str | None  # a model's; photos are too many to read at each start


class ShippedImages(ImageFiles):
    """Images in the cache of whichever machine asks. They keep their names, which records hold."""

    def __init__(self, names: list[str], digest: str = "") -> None:
        self.names, self.digest = names, digest

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> str:
        name = self.names[index]
        return name if name.startswith(BUILTIN) else (cache.folder() / name).as_posix()


class Cargo:
    """`assets` is the library as other machines see it."""

    def __init__(self, assets: Library) -> None:
        self._images: dict[Entry, Path] = {}
        lists = [*assets.models, *assets.distractors.values()]
        keys = {key for keys in lists for key in keys if not key.startswith(BUILTIN)}
        self._models = [cache._entry("models", key) for key in keys]
        shipped: dict[str, Any] = {}
        if isinstance(assets, DigitLibrary):  # it uses only those that were chosen from its folder
            shipped["photos"] = ShippedImages([self._add(path) for path in assets.photos])
        else:
            shipped["images"] = {
                sources: ShippedImages([self._add(images[i]) for i in range(len(images))], images.digest)
                for sources, images in assets.images.items()
            }
        self.assets = replace(assets, **shipped)

    def _add(self, source: str) -> str:
        if source.startswith(BUILTIN):
            return source
        stat = (path := Path(source)).stat()
        stamp = hashlib.sha256(os.fsencode(f"{path} {stat.st_size} {stat.st_mtime_ns}")).hexdigest()[:24]
        self._images[Entry(name := f"shipped/{stamp}/{path.name}", stat.st_size, None)] = path
        return name

    def sources(self) -> dict[Entry, Path]:
        """Made afresh, as a damaged model may have been prepared again."""
        models = {
            Entry(path.relative_to(cache.folder()).as_posix(), path.stat().st_size, cache.digest(path)): path
            for path in self._models
        }
        return models | self._images


def parcels(sources: dict[Entry, Path], wanted: Iterable[Entry]) -> Iterator[dict[str, bytes]]:
    parcel: dict[str, bytes] = {}
    size = 0
    for entry in wanted:
        try:
            parcel[entry.name] = sources[entry].read_bytes()
        except OSError as error:
            raise InputError(f"{sources[entry]}: cannot be read: {error.strerror}") from error
        if (size := size + entry.size) >= PARCEL_BYTES:
            yield parcel
            parcel, size = {}, 0
    if parcel:
        yield parcel


def lacking(entries: list[Entry]) -> list[Entry]:
    """On a node: what its cache does not hold whole."""
    return [entry for entry in entries if not _holds(cache.folder() / entry.name, entry)]


def _holds(path: Path, entry: Entry) -> bool:
    whole = path.is_file() and path.stat().st_size == entry.size
    return whole and (entry.digest is None or entry.digest == cache.digest(path))


def unpack(parcel: dict[str, bytes]) -> None:
    """On a node."""
    for name, data in parcel.items():
        write_whole(cache.folder() / name, data, cache._entry("models", ""))
