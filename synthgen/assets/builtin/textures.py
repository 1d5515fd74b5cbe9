"""An endless family of textures. Each function makes sRGB from 0 to 1."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

from synthgen.assets.builtin import print as printing
from synthgen.blender.drawing import TILE
from synthgen.color import from_hsv, to_bytes

Y, X = np.mgrid[:TILE, :TILE].astype(np.float32) / TILE


def noise(rng: Generator, across: int, down: int | None = None, octaves: int = 1) -> np.ndarray:
    """Smooth noise round 0, about a unit from trough to crest."""
    total = np.zeros((TILE, TILE), np.float32)
    for octave in range(octaves):
        shape = (min((down or across) << octave, TILE), min(across << octave, TILE))
        coarse = rng.random(shape, np.float32) - 0.5
        total += cv2.resize(coarse, (TILE, TILE), interpolation=cv2.INTER_CUBIC) * 0.6**octave
    return total


def _colors(rng: Generator, count: int, spread: float = 1, most_saturation: float = 1) -> np.ndarray:
    hues = rng.random() + rng.uniform(-spread, spread, count) / 2
    return from_hsv(hues, rng.uniform(0, most_saturation, count), rng.uniform(0.15, 1, count)).astype(np.float32)


def _ramp(values: np.ndarray, colors: np.ndarray) -> np.ndarray:
    """Values from 0 to 1 as a gradient through the colours."""
    table = np.stack([np.interp(np.linspace(0, 1, 256), np.linspace(0, 1, len(colors)), c) for c in colors.T], 1)
    return table.astype(np.float32).take(to_bytes(values), 0)


def _shade(image: np.ndarray, by: np.ndarray) -> np.ndarray:
    return image * (1 + by)[..., None]


def _wood(rng: Generator) -> np.ndarray:
    planks = rng.integers(1, 7)
    plank = (Y * planks).astype(int)
    rings = (Y * rng.uniform(8, 30) + noise(rng, 3, 5, 2) * rng.uniform(1, 4) + rng.random(planks)[plank]) % 1
    browns = from_hsv(
        rng.uniform(0.04, 0.11),
        rng.uniform(0.25, 0.7) + np.array([0, 0.1]),
        rng.uniform(0.35, 0.9) * np.array([1, 0.7]),
    )
    gaps = (Y * planks % 1 < 0.012 * planks) * (planks > 1)
    return _shade(_ramp(rings**2, browns), noise(rng, 8, 160) * 0.25 + rng.normal(0, 0.08, planks)[plank] - 0.6 * gaps)


def _marble(rng: Generator) -> np.ndarray:
    veins = np.abs(np.sin((X + Y * rng.random()) * rng.uniform(3, 10) + noise(rng, 4, octaves=5) * 5)) ** 0.4
    return _ramp(veins, _colors(rng, 3, 0.2, 0.35))


def _granite(rng: Generator) -> np.ndarray:
    grains = noise(rng, int(rng.integers(30, 130)), octaves=2) + noise(rng, 4, octaves=2) * 0.3
    return _ramp(grains * 0.8 + 0.5, _colors(rng, 4, 0.15, 0.3))


def _concrete(rng: Generator) -> np.ndarray:
    return _shade(_colors(rng, 1, 0, 0.2), noise(rng, 3, octaves=4) * 0.25 + noise(rng, 200) * rng.uniform(0.05, 0.3))


def _pebbles(rng: Generator) -> np.ndarray:
    seeds = np.ones((TILE, TILE), np.uint8)
    seeds.flat[rng.integers(TILE * TILE, size=(count := int(rng.integers(15, 250))))] = 0
    distance, cell = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 5)
    stones = _colors(rng, count + 1, rng.random() ** 2, rng.uniform(0.2, 1)).take(cell, 0)
    return _shade(stones, noise(rng, 100) * 0.2 - (distance * np.sqrt(count) / TILE).clip(0, 0.9) ** 2)


def _bricks(rng: Generator) -> np.ndarray:
    rows, long = int(rng.integers(3, 14)), rng.choice([1, 2.5])
    row = (Y * rows).astype(int)
    along = X * rows / long + (row % 2) * 0.5 * (long > 1)
    face, mortar = _colors(rng, 2, 0.2, 0.7)
    bricks = _shade(face, rng.normal(0, 0.12, (rows, rows + 2))[row, along.astype(int)])
    joints = (Y * rows % 1 < 0.1) | (along % 1 < 0.1 / long)
    return _shade(np.where(joints[..., None], mortar, bricks), noise(rng, 40, octaves=2) * 0.2)


def _fabric(rng: Generator) -> np.ndarray:
    colors, bands = _colors(rng, 3, 0.6), rng.integers(3, size=rng.choice([1, 5, 9]))
    stripes = colors[bands[(X[0] * len(bands) * rng.integers(1, 4)).astype(int) % len(bands)]]
    threads = rng.uniform(100, 300)
    weave = np.sin(X * threads) * np.sin(Y * threads)
    return _shade((stripes[None] + stripes[:, None]) / 2, weave * 0.22 + noise(rng, 6, octaves=2) * 0.2)


def _page(rng: Generator) -> np.ndarray:
    ground, ink, *_ = printing.inks(rng)
    page, top = Image.new("RGB", (TILE, TILE), ground), 4
    while top < TILE:
        height = int(rng.choice([14, 14, 20, 48]))
        printing.write(page, (8, top, TILE * rng.uniform(0.6, 0.97), top + height), ink, 200 // height, rng)
        top += height + 2
    return np.asarray(page) / np.float32(255)


def _packaging(rng: Generator) -> np.ndarray:
    return printing.label(rng, TILE, 1.5)[..., :3] / np.float32(255)


def _clouds(rng: Generator) -> np.ndarray:
    return _ramp(noise(rng, int(rng.integers(2, 12)), octaves=5) + 0.5, _colors(rng, int(rng.integers(2, 6))))


def _camouflage(rng: Generator) -> np.ndarray:
    return _colors(rng, 4, 0.3).take(
        ((noise(rng, int(rng.integers(4, 16)), octaves=3) + 0.5) * 4).astype(int).clip(0, 3), 0
    )


def _pattern(rng: Generator) -> np.ndarray:
    angle, repeats = rng.choice([0, np.pi / 4, rng.uniform(0, np.pi)]), rng.uniform(3, 16)
    u, v = (X * np.cos(angle) + Y * np.sin(angle)) * repeats, (Y * np.cos(angle) - X * np.sin(angle)) * repeats
    patterns: list[Callable[[], np.ndarray]] = [
        lambda: u % 1 < rng.uniform(0.2, 0.6),  # stripes
        lambda: (np.floor(u) + np.floor(v)) % 2 == 0,  # chequers
        lambda: np.hypot(u % 1 - 0.5, v % 1 - 0.5) < rng.uniform(0.15, 0.45),  # dots
        lambda: (u + np.abs(v % 1 - 0.5)) % 1 < 0.5,  # zigzags
        lambda: (u % 1 < 0.12) | (v % 1 < 0.12),  # a grid
        lambda: np.hypot(X - rng.random(), Y - rng.random()) * repeats % 1 < 0.5,  # rings
    ]
    return _shade(_colors(rng, 2).take(patterns[rng.integers(6)]().astype(int), 0), noise(rng, 5, octaves=2) * 0.15)


def _heap(rng: Generator) -> np.ndarray:
    """Round things piled up, like fruit in a crate."""
    size, colors = rng.uniform(8, 34), _colors(rng, 6, rng.random() ** 2)
    image = np.zeros((TILE, TILE, 3), np.float32) + colors[0] * 0.15
    for x, y, scale, pick in rng.random((int(0.7 * (TILE / size) ** 2), 4)).tolist():
        for step, light in ((1, 0.55), (0.82, 0.8), (0.55, 1)):
            radius, shift = size * (0.7 + 0.5 * scale) * step, size * (1 - step) * 0.4
            centre = (int(x * TILE - shift), int(y * TILE - shift))
            cv2.circle(image, centre, int(radius), (colors[int(pick * 6)] * light).tolist(), -1)
    return cv2.GaussianBlur(image, (0, 0), 1)


def _strands(rng: Generator) -> np.ndarray:
    """Grass, straw or wires."""
    colors = _colors(rng, 8, rng.choice([0.1, 0.1, 1]))
    image = np.zeros((TILE, TILE, 3), np.float32) + colors[0] * 0.4
    for color in colors:
        starts = rng.uniform(-10, TILE + 10, (150, 1, 2))
        lines = starts + np.cumsum(rng.normal(rng.normal(0, 4, 2), 7, (150, 3, 2)), 1)
        cv2.polylines(image, list(lines.astype(np.int32)), False, color.tolist(), int(rng.integers(1, 3)))
    return image


def _brushed(rng: Generator) -> np.ndarray:
    return _shade(_colors(rng, 1, 0, 0.25), noise(rng, 3, 200) * 0.3 + noise(rng, 3, 2) * 0.6)


def _collage(rng: Generator) -> np.ndarray:
    """Overlapping marks of every size, from black to white, as on posters, magazines and crowded desks."""
    count = int(rng.integers(40, 260))
    colors = np.concatenate(
        [_colors(rng, 10, 1) * rng.uniform(0.25, 1.25, (10, 1)), rng.uniform(0, 0.1, (3, 1)) * np.ones(3)]
    )
    colors = to_bytes(np.concatenate([colors, rng.uniform(0.85, 1, (3, 1)) * np.ones(3)]))[
        rng.integers(16, size=rng.integers(3, 14))
    ]
    image = to_bytes(_packaging(rng) if rng.random() < 0.5 else _clouds(rng))
    sizes, square = (
        np.sort(np.minimum(7 / np.sqrt(rng.random(count)), 70))[::-1],
        np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j]),
    )
    for size, (x, y, form, narrow, turn, pick) in zip(sizes, rng.random((count, 6)).tolist()):
        color, centre = colors[int(pick * len(colors))].tolist(), np.array([x, y]) * TILE
        thickness = -1 if form * 10 % 1 < 0.7 else 1 + int(size * narrow / 4)
        if form < 0.3:
            axes = int(size), int(size * (0.3 + 0.7 * narrow))
            cv2.ellipse(image, centre.astype(int).tolist(), axes, turn * 180, 0, 360, color, thickness, cv2.LINE_AA)
        else:
            corners = (square.real + 1j * square.imag * narrow) * size * np.exp(1j * np.pi * turn)
            outline = (corners.view(float).reshape(4, 2) + centre).astype(np.int32)[: 3 + (form > 0.4)]
            cv2.drawContours(image, [outline], 0, color, thickness, cv2.LINE_AA)
    return image / np.float32(255)


FAMILIES = (
    *(_wood, _marble, _granite, _concrete, _pebbles, _bricks, _fabric, _page),
    *(_packaging, _clouds, _camouflage, _pattern, _heap, _strands, _brushed, _pattern, _wood),
    *(_collage, _packaging, *[_collage] * 6),
)


def make(number: int) -> np.ndarray:
    """The texture with this number, as RGBA bytes."""
    return cv2.cvtColor(to_bytes(FAMILIES[number % len(FAMILIES)](np.random.default_rng(number))), cv2.COLOR_RGB2RGBA)
