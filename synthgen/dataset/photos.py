"""A data set's images, seen as their labels see them: turned upright by their EXIF tag."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image

from synthgen.assets.images import opaque, opening, read_image
from synthgen.errors import InputError

WHOLE = 2**30  # no image is read smaller to keep a side of this


class Header(NamedTuple):
    width: int
    height: int
    turned: bool  # a reader that ignores EXIF sees other pixels


def read_pixels(path: Path, least: int = WHOLE) -> np.ndarray:
    """RGB. With `least`, a large JPEG comes back smaller, and much sooner."""
    return np.ascontiguousarray(opaque(read_image(path, least))[..., :3])


def read_header(path: Path) -> Header:
    with opening(path) as image:
        # Pillow would decode a whole PNG to look for a late tag, and has already turned a TIFF's size.
        turn = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
        width, height = image.size[::-1] if turn in (5, 6, 7, 8) and image.format != "TIFF" else image.size
        return Header(width, height, turn in range(2, 9))


def content_hash(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
