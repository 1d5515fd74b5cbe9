"""MNIST's idx files, and the library of a digits scenario."""

import gzip
import hashlib
import math
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from synthgen.assets.library import Library
from synthgen.errors import InputError

SHIPPED = Path(__file__).parent / "digits"
MOST_BYTES = 2**28


@dataclass(frozen=True)
class DigitLibrary(Library):
    pixels: np.ndarray  # (n, height, width) ink, from 0 to 255
    labels: np.ndarray
    photos: list[str]  # the backgrounds in use: files, or drawn ones such as `builtin:17`


def read(source: str) -> tuple[np.ndarray, np.ndarray, str]:
    """The digits of every pair of idx files in a folder, their classes, and a hash of both."""
    folder = SHIPPED if source == "builtin" else Path(source)
    pixels, labels = [], []
    # A download that was unpacked in place holds each file twice.
    for path in {path.name.removesuffix(".gz"): path for path in sorted(folder.glob("*images?idx3-ubyte*"))}.values():
        if path.is_file():
            name = path.name.removesuffix(".gz").replace("images", "labels").replace("idx3", "idx1")
            partner = next((one for one in (folder / name, folder / f"{name}.gz") if one.is_file()), folder / name)
            pixels.append(_idx(path, 3))
            labels.append(_idx(partner, 1))
            if len(pixels[-1]) != len(labels[-1]) or labels[-1].max() > 9:
                raise InputError(f"{partner}: should hold a label from 0 to 9 for each digit in {path.name}")
            if pixels[-1].shape[1:] != pixels[0].shape[1:]:
                raise InputError(f"{path}: its digits differ in size from those of the folder's other files")
    if not pixels:
        raise InputError(f"{folder}: holds no MNIST files, such as t10k-images-idx3-ubyte.gz with its labels")
    ink, classes = np.concatenate(pixels), np.concatenate(labels)
    # A digit that is there twice could land in two splits.
    kept = sorted({one.tobytes(): row for row, one in enumerate(ink)}.values())
    ink, classes = ink[kept], classes[kept]
    return ink, classes, hashlib.sha256(ink.tobytes() + classes.tobytes()).hexdigest()


def _idx(path: Path, axes: int) -> np.ndarray:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            magic, *shape = struct.unpack(f">{axes + 1}I", file.read(4 * axes + 4))
            if magic != 0x800 + axes or not 0 < math.prod(shape) <= MOST_BYTES:
                raise ValueError(f"its header should announce from 1 to {MOST_BYTES:,} bytes on {axes} axes")
            return np.frombuffer(file.read(math.prod(shape)), np.uint8).reshape(shape)
    except (OSError, EOFError, ValueError, struct.error, zlib.error) as error:
        raise InputError(f"{path}: cannot be read as an idx file: {error}") from error
