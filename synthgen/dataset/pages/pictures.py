"""Thumbnails with boxes drawn over them, so that a page can switch the boxes off.

A page gets the switches by having checkboxes with the ids `boxes` and `names`.
"""

import base64
import io
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from PIL import Image

from synthgen.dataset.pages.charts import join
from synthgen.labels.overlay import class_color

SIDE = 400


class Mark(NamedTuple):
    box: Sequence[float]  # left, top, right, bottom, from 0 to 1
    caption: str
    color: str
    css_class: str = ""  # "dashed" is built in


def css_color(class_id: int) -> str:
    return "#" + bytes(class_color(class_id)).hex()


def picture(pixels: np.ndarray, marks: Iterable[Mark], caption: str) -> Markup:
    """A figure for a `gallery`, from RGB pixels."""
    image = Image.fromarray(pixels)
    zoom = SIDE / max(image.size)
    width, height = image.width * zoom, image.height * zoom
    image.thumbnail((SIDE, SIDE))
    image.save(data := io.BytesIO(), "JPEG", quality=75)
    return Markup(
        '<figure class="picture"><svg viewBox="0 0 {0:g} {1:g}" role="img" aria-label="{4}">'
        '<image width="{0:g}" height="{1:g}" preserveAspectRatio="none" href="data:image/jpeg;base64,{2}"/>{3}</svg>'
        "<figcaption>{4}</figcaption></figure>"
    ).format(
        width,
        height,
        base64.b64encode(data.getvalue()).decode(),
        join(_drawn(m, width, height) for m in marks),
        caption,
    )


def _drawn(mark: Mark, width: float, height: float) -> Markup:
    left, top, right, bottom = np.multiply(mark.box, (width, height, width, height))
    x, y = max(min(left, width - 7.5 * len(mark.caption)), 1), max(top - 4, 12)  # the caption stays in the picture
    return Markup(
        '<g class="{0}"><rect x="{1:.1f}" y="{2:.1f}" width="{3:.1f}" height="{4:.1f}" stroke="{5}"/>'
        '<text x="{6:.0f}" y="{7:.0f}" fill="{5}">{8}</text></g>'
    ).format(mark.css_class, left, top, right - left, bottom - top, mark.color, x, y, mark.caption)
