"""The models and images that a scenario draws on, by key."""

import hashlib
import os
from array import array
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from synthgen.assets import cache, crushing, images
from synthgen.assets.builtin import textures, things, waste
from synthgen.assets.model import Model
from synthgen.blender.drawing import TILE
from synthgen.errors import InputError
from synthgen.files import IMAGE_SUFFIXES
from synthgen.spec.base import BUILTIN, MODEL_SUFFIXES, matches


def model_files(sources: list[str]) -> list[str]:
    """The built-ins and files that a class's `models` stand for."""
    found: dict[str, None] = {}
    for source in sources:
        names = [source] if source.startswith(BUILTIN) else list(matches(source, MODEL_SUFFIXES))
        found |= dict.fromkeys(best_formats(names) if Path(source).is_dir() else names)
    return list(found)


def best_formats(names: list[str]) -> list[str]:
    """A download often holds one model in several formats, and its STL would be drawn without its colours."""
    by_rank = sorted(names, key=lambda name: MODEL_SUFFIXES.index(Path(name).suffix.lower()), reverse=True)
    best = set({Path(name).with_suffix(""): name for name in by_rank}.values())
    return [name for name in names if name in best]


class ImageFiles:
    """A list of image files, packed so that a huge folder takes little memory."""

    def __init__(self, sources: list[str], suffixes: Collection[str] = IMAGE_SUFFIXES) -> None:
        self._folders: dict[str, int] = {}
        self._names, self._rows = bytearray(), array("I")  # a row: the folder's number, and where the name ends
        summary = hashlib.sha256()
        for source in sources:
            for path in matches(source, suffixes):
                folder, _, name = path.rpartition("/")
                self._names += os.fsencode(name)
                self._rows.extend([self._folders.setdefault(folder, len(self._folders)), len(self._names)])
                summary.update(os.fsencode(f"{name} {_size(path)}\n"))
        self._folder_list = list(self._folders)
        self.digest = summary.hexdigest()  # of names and sizes: reading 100,000 photos at each start would be too slow

    def __len__(self) -> int:
        return len(self._rows) // 2

    def __getitem__(self, index: int) -> str:
        name = self._names[self._rows[2 * index - 1] if index else 0 : self._rows[2 * index + 1]]
        return f"{self._folder_list[self._rows[2 * index]]}/{os.fsdecode(bytes(name))}"


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size  # noqa: PTH116 - making a Path would double the time
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error


@dataclass(frozen=True)
class Library:
    """A scenario's assets, found and prepared. It is small, and each worker gets a copy."""

    models: list[list[str]]  # for each class: keys of the cache, and names of built-ins
    files: dict[str, str]  # the file behind each key of the cache
    images: dict[tuple[str, ...], ImageFiles]  # by the paths that the scenario gives
    distractors: dict[tuple[str, ...], list[str]]  # likewise: as `models`

    @property
    def digests(self) -> list[str]:
        """Of each set of images."""
        return [files.digest for files in self.images.values()]

    def pictures(self, sources: list[str] | str) -> ImageFiles | None:
        """None for `builtin` and `none`."""
        return None if isinstance(sources, str) else self.images[tuple(sources)]


def model(key: str) -> Model:
    """A cached model, or a built-in's variant, as in `builtin:aerosol:17`; either may be crushed."""
    if key.startswith(things.PREFIX):
        return things.make(int(key.removeprefix(things.PREFIX)))
    return _made(key) if key.startswith(BUILTIN) or crushing.MARK in key else _stored(key)


_stored = lru_cache(maxsize=384)(cache.load)


@lru_cache(maxsize=320)  # neighbouring images share them
def _made(key: str) -> Model:
    intact, damage = crushing.split(key)
    if damage:
        return crushing.crush(key, model(intact), damage)
    name, variant = key.removeprefix(BUILTIN).split(":")
    return waste.make(key, name, int(variant))


def tile(key: str) -> np.ndarray:
    """A shape's texture: an image file, or a built-in, as in `builtin:17`."""
    if key.startswith(BUILTIN):
        return textures.make(int(key.removeprefix(BUILTIN)))
    pixels = images.read_image(key, TILE)
    side = min(pixels.shape[:2])
    top, left = (np.array(pixels.shape[:2]) - side) // 2
    return images.resize(images.opaque(pixels[top : top + side, left : left + side]), TILE, TILE)
