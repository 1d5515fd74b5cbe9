"""Printed matter with made-up brands: labels for the built-in models, and pages for the textures."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from synthgen.color import from_hsv, to_bytes

Ink = tuple[int, ...]
SYLLABLES = "a qua vi ta lo ri mon sol fre sha ne va zu ko pu ra cli max or bel li do tro pix ul ek".split()  # noqa: SIM905


def inks(rng: np.random.Generator) -> list[Ink]:
    """A ground, a colour that stands out on it, and two accents."""
    hue = rng.random()
    strong = from_hsv(hue, rng.uniform(0.65, 1), rng.uniform(0.45, 0.95))
    pale, dark = from_hsv(hue, rng.uniform(0, 0.12), 0.96), from_hsv(hue, rng.random(), 0.12)
    pair = [(strong, pale), (strong, pale), (pale, strong), (pale, dark), (dark, pale)][rng.integers(5)]
    accents = from_hsv(hue + rng.choice([0.08, -0.08, 0.33, 0.5], 2), rng.uniform(0.5, 1, 2), rng.uniform(0.6, 1, 2))
    return [tuple(to_bytes(color).tolist()) for color in (*pair, *accents)]


@cache
def _word(text: str, bold: bool) -> Image.Image:
    font = ImageFont.load_default(40)
    mask = Image.new("L", (int(font.getlength(text)) + 4, 50))
    ImageDraw.Draw(mask).text((2, 0), text, 255, font, stroke_width=int(bold))
    return mask


def write(page: Image.Image, box: tuple[float, ...], ink: Ink, syllables: int, rng: np.random.Generator) -> None:
    """Fill a box with made-up words. Syllables are drawn once and kept, as drawing text is slow."""
    bold, capitals = (rng.random(2) < 0.6).tolist()
    texts = [
        SYLLABLES[i] + " " * bool(syllables > 3 and i % 3 == 0) for i in rng.integers(len(SYLLABLES), size=syllables)
    ]
    texts = [text.upper() for text in texts] if capitals else [texts[0].title(), *texts[1:]]
    line = Image.fromarray(np.hstack([np.asarray(_word(text, bold))[:, 1:-1] for text in texts]))
    left, top, right, bottom = map(int, box)
    page.paste(ink, (left, top), line.resize((max(right - left, 1), max(bottom - top, 1)), Image.Resampling.BOX))


def label(rng: np.random.Generator, size: int, aspect: float) -> np.ndarray:
    """A wrap-around label as square RGBA, to be stretched to `aspect` times as wide as it is tall."""
    ground, ink, *accents = inks(rng)
    page = Image.new("RGB", (size, size), ground)
    pen = ImageDraw.Draw(page)
    xs = np.linspace(0, size, 33)
    for accent in accents[: rng.integers(3)]:  # bands or waves along the top and the bottom
        edge = size * rng.choice([0, 1])
        wave = np.sin(xs / size * 2 * np.pi * rng.integers(1, 5) + rng.uniform(0, 6)) * rng.choice([0, 0.05, 0.1])
        ys = np.abs(edge - size * (rng.uniform(0.08, 0.28) + wave))
        pen.polygon([(0, edge), *zip(xs, ys), (size, edge)], accent)
    line = min(0.4, aspect * rng.uniform(0.1, 0.15)) * size  # the height of the brand's name
    top = rng.uniform(0.25, 0.45) * size - line / 3
    for left in (0.02 * size, 0.52 * size):
        middle, half = left + 0.18 * size, min(0.15, 0.4 / aspect) * size
        emblem = (middle - half, top + line / 2 - half * aspect, middle + half, top + line / 2 + half * aspect)
        if (style := rng.random()) < 0.35:
            pen.ellipse(emblem, accents[0])
        elif style < 0.55:
            pen.rounded_rectangle(emblem, 8, accents[1])
        write(page, (left, top, left + 0.36 * size, top + line), ink, int(rng.integers(2, 4)), rng)
        for row in range(rng.integers(1, 4)):
            y = top + line * (1.1 + 0.42 * row)
            write(page, (left + 0.04 * size, y, left + 0.32 * size, y + line * 0.35), ink, 7, rng)
    left, top = int(0.41 * size), int(rng.uniform(0.3, 0.55) * size)
    bars = np.pad(rng.random((int(min(0.4, 0.14 * aspect) * size), 1)) < 0.5, ((2, 2), (0, 0)), constant_values=True)
    page.paste(
        Image.fromarray(np.pad(np.repeat(bars, size // 16, 1), ((0, 0), (2, 2)), constant_values=True)), (left, top)
    )
    return np.asarray(page.convert("RGBA"))
