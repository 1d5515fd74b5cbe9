"""Users' images as upright RGBA bytes, and textures made of them."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from synthgen.assets.model import LEAST_TEXTURE, MOST_TEXTURE
from synthgen.color import decoding_table, encoding_table
from synthgen.errors import InputError

# Not all that Pillow knows: it would hand a PostScript program named photo.jpg to Ghostscript.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "DDS", "PSD", "PPM", "TGA")
ENDINGS = {"JPEG": b"\xff\xd9", "PNG": b"IEND\xaeB`\x82"}
FILL = 128  # the grey that shows through a transparent photo


@contextmanager
def opening(source: str | Path | bytes, name: str = "") -> Iterator[Image.Image]:
    try:
        # Pillow warns from 89 million pixels and refuses twice that. The refusal is our limit.
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=FORMATS) as opened,
        ):
            yield opened
    except (OSError, ValueError, SyntaxError, ImportError, Image.DecompressionBombError) as error:
        # Once imported, ultralytics has Pillow answer a damaged file by importing a HEIF reader.
        unknown = isinstance(error, Image.UnidentifiedImageError | ImportError)
        cause = "empty, damaged or of another kind" if unknown else getattr(error, "strerror", None) or error
        raise InputError(f"{name or source!s}: cannot be read as an image: {cause}") from error


def problem(path: str) -> str | None:
    """What is wrong with an image's header or its end, if anything. Decoding a folder of photos would take too long."""
    try:
        with opening(path) as opened, Path(path).open("rb") as file:
            ending = ENDINGS.get(opened.format or "", b"")
            file.seek(-len(ending), io.SEEK_END)
            if file.read() != ending:  # cut short, or with more after the picture, as phones write
                opened.draft(None, (1, 1))
                opened.load()
            return None
    except InputError as error:
        return str(error)


def read_image(source: str | Path | bytes, least: int = MOST_TEXTURE, name: str = "") -> np.ndarray:
    """A large image may come back smaller, which is faster, but no side is taken below `least`."""
    with opening(source, name) as opened:
        opened.draft(None, (least, least))
        image = ImageOps.exif_transpose(opened)
        if image.mode.startswith("I") or image.mode == "F":  # `convert` would clip these to white
            scaled = np.asarray(image) * (255 if image.mode == "F" else 1 / 257)
            image = Image.fromarray((scaled + 0.5).clip(0, 255).astype(np.uint8))
        return np.asarray(image.convert("RGBA"))


def opaque(pixels: np.ndarray) -> np.ndarray:
    """RGBA laid over grey."""
    if pixels[..., 3].min() == 255:
        return pixels
    ground = Image.new("RGBA", (pixels.shape[1], pixels.shape[0]), (FILL, FILL, FILL, 255))
    return np.asarray(Image.alpha_composite(ground, Image.fromarray(pixels)))


def resize(pixels: np.ndarray, width: int, height: int, srgb: bool = True) -> np.ndarray:
    """Resize RGBA, mixing colours in linear light, as a lens would."""
    if pixels.shape[:2] == (height, width):
        return pixels
    method = cv2.INTER_AREA if width <= pixels.shape[1] and height <= pixels.shape[0] else cv2.INTER_LINEAR
    plain = cv2.resize(pixels, (width, height), interpolation=method)
    if not srgb or method == cv2.INTER_LINEAR:
        return plain
    mixed = encoding_table().take(cv2.resize(cv2.LUT(pixels, decoding_table()), (width, height), interpolation=method))
    mixed[..., 3] = plain[..., 3]
    return mixed


def square(pixels: np.ndarray, srgb: bool) -> np.ndarray:
    """The texture stretched to the power of two that keeps its detail, within our limits."""
    size = int(np.clip(2 ** np.ceil(np.log2(max(pixels.shape[:2])) - 0.2), LEAST_TEXTURE, MOST_TEXTURE))
    if min(pixels.shape[:2]) < LEAST_TEXTURE:  # a palette, whose cells must not run together
        return cv2.resize(pixels, (size * 4 if size < 256 else size,) * 2, interpolation=cv2.INTER_NEAREST)
    wide = resize(pixels, size, pixels.shape[0], srgb)  # one axis at a time, as one may grow while the other shrinks
    return resize(wide, size, size, srgb)


def halvings(pixels: np.ndarray, srgb: bool, least: int = 1) -> list[np.ndarray]:
    chain = [pixels]
    while len(chain[-1]) > least:
        chain.append(resize(chain[-1], len(chain[-1]) // 2, len(chain[-1]) // 2, srgb))
    return chain
