"""Contact sheets of what a scenario will give."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from synthgen.blender import client
from synthgen.errors import InputError, SynthgenError
from synthgen.files import write_whole
from synthgen.labels import overlay
from synthgen.run import crew
from synthgen.run.stream import stream
from synthgen.spec import Scenario
from synthgen.tools import portraits

log = logging.getLogger("synthgen")
MOST_PICTURES = 400
SIDE = 480


@dataclass(frozen=True)
class Sheet:
    """A picture that shows itself in a notebook."""

    image: Image.Image

    def save(self, path: str | Path) -> None:
        if Path(path).suffix.lower() != ".png":
            raise InputError(f"{path}: a preview is a PNG; end its name with .png")
        write_whole(Path(path), self._repr_png_())

    def _repr_png_(self) -> bytes:
        return overlay.png(self.image)


def _sheet(pictures: list[Image.Image]) -> Sheet:
    return Sheet(overlay.sheet(pictures, math.ceil(math.sqrt(len(pictures)))))


def preview(
    scenario: crew.Source,
    count: int = 12,
    *,
    seed: int | None = None,
    engine: str | None = None,
    blender: str | Path | None = None,
) -> Sheet:
    """The data set's first images, with their labels."""
    if not 1 <= count <= MOST_PICTURES:
        raise InputError(f"count: a preview has from 1 to {MOST_PICTURES} images, but found {count}")
    samples = stream(scenario, count=count, seed=seed, engine=engine, blender=blender)
    return _sheet([sample.draw(SIDE) for sample in samples])


def preview_models(scenario: crew.Source, *, engine: str | None = None, blender: str | Path | None = None) -> Sheet:
    """Each model as `upright` stands it, with its file's axes and its dimensions."""
    drawn = portraits.render(crew.settle(scenario, None, None, engine), client.find(blender), MOST_PICTURES)
    return _sheet([portraits.annotate(frame.color, sitter) for sitter, frame in drawn])


def saves(source: str | Path, overrides: Sequence[str] = (), pause: float = 0.2) -> Iterator[Scenario]:
    """The scenario now, and again whenever it, or one that it extends, is saved. A broken save is only reported."""
    paths: tuple[Path, ...] = (Path(source),)
    seen = None
    while True:
        if (stamps := _stamps(paths)) != seen:
            try:
                scenario = Scenario.load(source, overrides)
            except SynthgenError as error:
                if seen is None and not paths[0].exists():
                    raise
                log.error("error: %s", error)
                seen = stamps
                continue
            seen, paths = stamps if scenario.files == paths else _stamps(scenario.files), scenario.files
            yield scenario
        time.sleep(pause)


def _stamps(paths: Sequence[Path]) -> list[int]:
    try:
        return [path.stat().st_mtime_ns for path in paths]
    except OSError:  # an editor may remove a file before it writes the new one
        return []
