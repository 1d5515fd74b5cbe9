"""Mean DCT spectra of two image sets (Tilkin, section 5.3)."""

import io
import json
import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from synthgen.adapt import folders
from synthgen.dataset import pages
from synthgen.dataset.pages import charts, pictures
from synthgen.dataset.photos import read_pixels
from synthgen.dataset.reading import spread
from synthgen.errors import InputError
from synthgen.files import write_whole

SIDE, MOST_SIDE = 640, 4096
GREY = np.array([0.299, 0.587, 0.114], np.float32)
FLOOR = 1e-3  # keeps the logarithm of a flat image's spectrum finite
BANDS = {"low": (0, 1 / 8), "middle": (1 / 8, 1 / 2), "high": (1 / 2, 1)}  # as shares of the highest frequency


@dataclass(frozen=True)
class Spectrum:
    name: str
    images: int
    mean: np.ndarray  # (side, side) magnitudes; the origin is at the top left, and columns are horizontal frequencies

    @property
    def radial(self) -> np.ndarray:
        """The mean magnitude at each whole distance from the origin. Distance k is k / (2 side) cycles a pixel."""
        side = len(self.mean)
        rings = np.hypot(*np.indices((side, side))).round().astype(int).ravel()
        return (np.bincount(rings, self.mean.ravel()) / np.bincount(rings).clip(1))[:side]


@dataclass(frozen=True)
class Spectra:
    first: Spectrum
    second: Spectrum

    @property
    def ratios(self) -> dict[str, float]:
        """In each band, the first set's magnitude over the second's: a geometric mean, without the constant term."""
        logs = _log(self.first.radial) - _log(self.second.radial)
        side = len(logs)
        return {name: float(10 ** logs[max(int(a * side), 1) : int(b * side)].mean()) for name, (a, b) in BANDS.items()}

    def __str__(self) -> str:
        bands = ", ".join(f"{ratio:.2f} at {name}" for name, ratio in self.ratios.items())
        return f"The magnitude of {self.first.name} over that of {self.second.name}: {bands} frequencies"

    def write(self, out: str | os.PathLike[str]) -> Path:
        """Write the page, the two spectra as one picture, and the numbers. Returns the page."""
        out, both = Path(out), (self.first, self.second)
        folders.claim(out, {"holds": "spectra"})
        logs = [_log(one.mean) for one in both]
        low, high = np.percentile(logs, (0.5, 99.9)).tolist()
        maps = [_colored((one - low) / max(high - low, 1e-9), cv2.COLORMAP_VIRIDIS) for one in logs]
        folders.write_png(out / "spectra.png", np.hstack([maps[0], np.full_like(maps[0][:, :8], 255), maps[1]]))
        np.savez_compressed(arrays := io.BytesIO(), first=self.first.mean, second=self.second.mean)
        write_whole(out / "spectra.npz", arrays.getvalue())
        frequencies = np.arange(side := len(logs[0])) / (2 * side)
        sets = [{"name": one.name, "images": one.images, "radial": one.radial.tolist()} for one in both]
        numbers = {"cycles_per_pixel": frequencies.tolist(), "sets": sets, "ratios": self.ratios}
        write_whole(out / "spectra.json", json.dumps(numbers).encode())
        series = [charts.Series(one.name, frequencies[1:], _log(one.radial[1:])) for one in both]
        bottom = np.floor(np.min([one.y for one in series]))
        top = bottom + max(np.ceil(np.max([one.y for one in series]) - bottom), 1)
        profile = charts.lines("Mean magnitude, log10", series, "cycles a pixel", (0, 0.5), (bottom, top))
        figures = [pictures.picture(map_, [], f"{one.name}, {one.images} images") for map_, one in zip(maps, both)]
        page = pages.render(
            Path(__file__).with_name("spectra.html"), spectra=self, figures=figures, profile=profile, scale=(low, high)
        )
        write_whole(out / "spectra.html", page)
        return out / "spectra.html"


def spectrum(
    first: folders.Data, second: folders.Data, *, split: str = "train", side: int = SIDE, most: int | None = None
) -> Spectra:
    """Compare two data sets, or folders of images. `most` takes that many of each, evenly spread."""
    if not 16 <= side <= MOST_SIDE:
        raise InputError(f"side must be from 16 to {MOST_SIDE}, not {side}")
    if most is not None and most < 1:
        raise InputError(f"most must be at least 1, not {most}")
    spectra = []
    for source, paths in [(source, folders.images_of(source, split)) for source in (first, second)]:
        places, total = spread(len(paths), most or len(paths)), np.zeros((side, side))
        for place in tqdm(places, unit=" images", disable=None, leave=False):
            grey = cv2.resize(read_pixels(paths[place]) @ GREY, (side, side), interpolation=cv2.INTER_LINEAR)
            total += np.abs(dct(grey))
        spectra.append(Spectrum(str(folders.location(source)), len(places), total / len(places)))
    return Spectra(*spectra)


def dct(grey: np.ndarray) -> np.ndarray:
    """The thesis's equation 5.1."""
    return 2 * _cosines(grey.shape[0]) @ grey @ _cosines(grey.shape[1]).T


@lru_cache(maxsize=2)
def _cosines(side: int) -> np.ndarray:
    return np.cos(np.pi / side * np.outer(np.arange(side), np.arange(side) + 0.5))


def _log(magnitudes: np.ndarray) -> np.ndarray:
    return np.log10(np.maximum(magnitudes, FLOOR))


def _colored(shares: np.ndarray, colors: int) -> np.ndarray:
    return cv2.cvtColor(cv2.applyColorMap((shares.clip(0, 1) * 255).astype(np.uint8), colors), cv2.COLOR_BGR2RGB)
