"""Boxes drawn on images, and images laid out as a sheet."""

import contextlib
import io
from collections.abc import Sequence
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from synthgen.color import from_hsv, to_bytes


def class_color(class_id: int) -> tuple[int, ...]:
    return tuple(to_bytes(from_hsv(0.13 + class_id * 0.382, 0.8, 1)).tolist())


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    for name in ("DejaVuSans.ttf", "Arial.ttf"):  # Pillow's own has no accents
        with contextlib.suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)


def draw_boxes(
    pixels: np.ndarray, boxes: np.ndarray, class_ids: np.ndarray, captions: Sequence[str], side: int | None = None
) -> Image.Image:
    """A copy with the boxes on it (left, top, right, bottom in pixels), with `side` as its longer side."""
    image = Image.fromarray(pixels)
    zoom = (side or max(image.size)) / max(image.size)
    image = image.resize((max(round(image.width * zoom), 1), max(round(image.height * zoom), 1)))
    pen, face = ImageDraw.Draw(image), font(max(12, max(image.size) // 45))
    for (left, top, right, bottom), class_id, caption in zip((boxes * zoom).tolist(), class_ids.tolist(), captions):
        color = class_color(class_id)
        pen.rectangle((left - 1, top - 1, right, bottom), outline=color, width=max(2, max(image.size) // 400))
        _, _, wide, high = pen.textbbox((0, 0), caption, face)
        x, y = max(min(left - 1, image.width - wide - 4), 0), max(top - high - 2, 0)
        pen.rectangle((x, y, x + wide + 4, y + high + 1), color)
        pen.text((x + 2, y), caption, "black", face)
    return image


def sheet(images: Sequence[Image.Image], columns: int, gap: int = 4) -> Image.Image:
    width, height = (max(image.size[axis] for image in images) + gap for axis in (0, 1))
    columns = min(columns, len(images))
    page = Image.new("RGB", (columns * width - gap, -(-len(images) // columns) * height - gap), "white")
    for place, image in enumerate(images):
        page.paste(image, (place % columns * width, place // columns * height))
    return page


def png(image: Image.Image) -> bytes:
    image.save(data := io.BytesIO(), "PNG", compress_level=1)
    return data.getvalue()
