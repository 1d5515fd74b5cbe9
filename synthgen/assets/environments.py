"""Light from all round: users' HDRIs, and made-up rooms and skies. Each comes out as a sphere map with a mean of 1."""

from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from synthgen import rotations, spheremaps
from synthgen.assets.geometry import unit
from synthgen.errors import InputError

SIZE = 128, 64


@lru_cache(maxsize=256)
def read(path: str) -> np.ndarray:
    """A small copy of an equirectangular picture, in linear light."""
    try:
        pixels = _exr(path) if path.lower().endswith(".exr") else _hdr(path)
    except (OSError, RuntimeError, KeyError, cv2.error) as error:
        raise InputError(f"{path}: cannot be read as an HDRI: {error}") from error
    small = cv2.resize(np.nan_to_num(pixels.astype(np.float32), posinf=0).clip(0), SIZE, interpolation=cv2.INTER_AREA)
    if not small.any():
        raise InputError(f"{path}: this HDRI is black, and would give no light")
    return small


def problem(path: str) -> str | None:
    try:
        read(path)
    except InputError as error:
        return str(error)
    return None


def _hdr(path: str) -> np.ndarray:
    pixels = cv2.imdecode(np.frombuffer(Path(path).read_bytes(), np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise OSError("it is not a Radiance file, or is cut short")
    return pixels[..., ::-1]


def _exr(path: str) -> np.ndarray:
    import OpenEXR

    with OpenEXR.File(path, separate_channels=True) as file:
        return np.dstack([file.channels()[name].pixels for name in "RGB"])


def from_file(path: str, to_camera: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Turned at random about the up axis."""
    x, y, z = np.moveaxis(spheremaps.directions()[0] @ (to_camera @ rotations.about(2, rng.uniform(0, 360))), -1, 0)
    across, down = np.arctan2(x, y) / (2 * np.pi) + 0.5, np.arccos(z.clip(-1, 1)) / np.pi
    at = np.dstack([across * SIZE[0] - 0.5, np.clip(down * SIZE[1] - 0.5, 0, SIZE[1] - 1)]).astype(np.float32)
    return _levelled(cv2.remap(read(path), at, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP))  # type: ignore[call-overload]


def made_up(to_camera: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A tinted sky over tinted ground, with dark patches and a few windows or lamps."""
    tints = np.exp(rng.normal(0, 0.15, (8, 1)) * np.array([1, 0, -1]) + rng.normal(0, 0.04, (8, 3)))
    light = spheremaps.two_tone(to_camera[:, 2], tints[0], tints[1] * rng.uniform(0.15, 0.7))
    light *= np.exp(cv2.resize(rng.normal(0, 0.5, (9, 9)).astype(np.float32), light.shape[:2]))[..., None]
    count = rng.integers(1, 7)
    towards = unit(rng.normal((0, 0, 0.7), (1, 1, 0.6), (count, 3))) @ to_camera.T
    spans = rng.uniform(0.008, 0.08, count)  # 1 less the cosine of the angle to the edge
    windows = np.clip(((spheremaps.directions()[0] @ towards.T - 1) / spans + 1) * 3, 0, 1)
    return _levelled(light + windows @ (tints[2 : 2 + count] * (rng.uniform(0.1, 0.6, count) / spans)[:, None]))


def _levelled(light: np.ndarray) -> np.ndarray:
    return (light / max(light[spheremaps.directions()[1]].mean(), 1e-12)).astype(np.float32)
