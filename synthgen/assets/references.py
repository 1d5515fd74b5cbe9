"""Finding the files that a model names, however another machine wrote their paths."""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from synthgen import files
from synthgen.assets.images import read_image
from synthgen.spec.base import MODEL_SUFFIXES

MAX_SEARCHED = 20_000  # files below a model's folder


class References:
    """Resolves a model's references, and remembers them so that the cache can tell when one has changed."""

    def __init__(self, model: Path, blender: str | None = None) -> None:
        self.model = model
        self.blender = blender  # the executable, for the formats that only Blender reads
        self.found: dict[str, Path | None] = {}
        self.missing: list[str] = []
        self.warnings: list[str] = []
        self.textures: dict[str, np.ndarray] = {}
        self._names: dict[object, str | None] = {}

    def find(self, reference: str) -> Path | None:
        if reference not in self.found:
            self.found[reference] = next(self._candidates(reference), None)
        return self.found[reference]

    def need(self, reference: str) -> Path | None:
        """As `find`, for a file without which the model would look wrong."""
        if self.find(reference) is None and reference not in self.missing:
            self.missing.append(reference)
        return self.found[reference]

    def mention(self, reference: str) -> None:
        """For a file that we do not draw, such as a normal map."""
        if self.find(reference) is None:
            self.warnings.append(f"{reference} is missing, but the picture does not need it")

    def texture(self, source: str | bytes) -> str | None:
        """The name in `textures` of a referenced or embedded image, or None if it is missing."""
        if source not in self._names:
            found = source if isinstance(source, bytes) else self.need(source)
            name = "an embedded texture" if isinstance(source, bytes) else ""
            self._names[source] = None if found is None else self.add(read_image(found, name=name))
        return self._names[source]

    def add(self, pixels: np.ndarray) -> str:
        name = str(len(self.textures))
        self.textures[name] = pixels
        return name

    def with_alpha(self, color: str | None, mask: str, use_alpha: bool) -> str:
        """A texture with the colours of one, or white, and another's alpha or brightness as its alpha."""
        if color == mask and use_alpha:
            return mask
        return self.stack([(color, 0), (color, 1), (color, 2), (mask, 3 if use_alpha else 0)])

    def stack(self, channels: Sequence[tuple[str | None, int]]) -> str:
        """A texture made of four channels of others. None gives a full channel."""
        key = tuple(channels)
        if key not in self._names:
            height, width = max(self.textures[name].shape[:2] for name, _ in channels if name)
            size = width, height
            planes = [
                Image.fromarray(self.textures[name][..., channel]).resize(size) if name else Image.new("L", size, 255)
                for name, channel in channels
            ]
            self._names[key] = self.add(np.asarray(Image.merge("RGBA", planes)))
        return str(self._names[key])

    def _candidates(self, reference: str) -> Iterator[Path]:
        text = reference.strip().strip('"').replace("\\", "/").removeprefix("file://").replace("\0", "")
        steps = [step for step in text.split("/") if step not in ("", ".")]
        if not steps:
            return
        folder = self.model.parent
        # The path as written, then ever shorter ends of it, since its start may be another machine's.
        for start in range(len(steps)):
            yield from _follow(folder, steps[start:])
        if text.startswith("/") or text[1:2] == ":":
            yield from _follow(Path(text).absolute().parent, steps[-1:]) if not text.startswith("//") else ()
        yield from _follow(folder, ["..", "textures", steps[-1]])  # as Sketchfab packs its downloads
        # Last, the one file of that name below the folder, unless it lies with another model and so is that one's.
        below = [folder / name for name in islice(files.walk(folder), MAX_SEARCHED)]
        taken = {path.parent for path in below if path.suffix.lower() in MODEL_SUFFIXES} - {folder}
        named = [path for path in below if _fold(path.name) == _fold(steps[-1]) and taken.isdisjoint(path.parents)]
        yield from named if len(named) == 1 else ()


def _follow(folder: Path, steps: list[str]) -> Iterator[Path]:
    """The file at the end of the steps, whatever their letter case."""
    try:
        for step in steps:
            exact = folder / step
            folder = exact if exact.exists() else min(p for p in folder.iterdir() if _fold(p.name) == _fold(step))
    except OSError, ValueError:
        return
    if folder.is_file():
        yield folder


def _fold(name: str) -> str:
    """Without the differences that archivers and download sites bring in."""
    folded = unicodedata.normalize("NFC", name).casefold().replace("%20", " ").replace("_", " ")
    return folded.replace(".jpeg", ".jpg").replace(".tiff", ".tif")
