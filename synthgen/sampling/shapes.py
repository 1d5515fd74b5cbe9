"""Simple unlabelled shapes: their looks, and the clutter that they make behind the objects."""

import math
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from synthgen import rotations
from synthgen.assets.builtin.shapes import CUBE_SIDE, KINDS, SOLIDS, shape
from synthgen.assets.library import ImageFiles
from synthgen.assets.model import spread
from synthgen.blender.drawing import TILES
from synthgen.color import to_linear
from synthgen.sampling.streams import Streams
from synthgen.scene import Camera, Shapes
from synthgen.spec.base import BUILTIN
from synthgen.spec.colors import draw_colors
from synthgen.spec.distributions import Number, draw, draws
from synthgen.spec.surroundings import ShapeLook

WINDOW = TILES // 2  # textures that an image draws on; the clutter's and the occluders' are both held at once
PACE = 8  # images for each step of the window


class Palette(NamedTuple):
    textures: tuple[str, ...]
    colors: np.ndarray  # (n, 3): those of the image's objects


def window(files: ImageFiles | None, streams: Streams) -> tuple[str, ...]:
    """A window that slides over the textures, so that neighbouring images need few new ones loaded."""
    if files is not None and len(files) <= WINDOW:
        return tuple(files[i] for i in range(len(files)))
    start = int(Streams(streams.seed, 0)("textures").integers(2**31)) + streams.index // PACE
    if files is None:
        return tuple(f"{BUILTIN}{start + i}" for i in range(WINDOW))
    stride = next(step for step in range(int(len(files) * 0.618), len(files)) if math.gcd(step, len(files)) == 1)
    return tuple(files[(start + i) * stride % len(files)] for i in range(WINDOW))  # neighbours in a folder are alike


def unplaced(look: ShapeLook, count: int, palette: Palette, rng: Generator) -> Shapes:
    """Shapes of radius 1 at the origin."""
    scales = rng.uniform(0.7, 1, (count, 3))
    plain = rng.random(count) < draw(look.plain_share, rng)
    made = Shapes(
        kinds=rng.integers(SOLIDS, size=count),
        rotations=rotations.uniform(rng, count),
        scales=scales / scales.max(1, keepdims=True),
        positions=np.zeros((count, 3)),
        colors=np.where(plain[:, None], to_linear(draw_colors(look.color, rng, count)), 1),
        textures=np.where(plain, -1, rng.integers(len(palette.textures), size=count)),
        hues=draws(look.hue, rng, count),
        roughness=rng.uniform(0.3, 0.9, count),
        palette=palette.textures,
    )
    return _lifelike(made, rng.random(count) < (look.lifelike or 0), palette.colors, rng)


def _lifelike(made: Shapes, rows: np.ndarray, colors: np.ndarray, rng: Generator) -> Shapes:
    """Among bright, round shapes a detector learns that whatever is dark, or has an object's colour, is that object."""
    count = len(made)
    dimmed, grey, thin = np.exp(rng.uniform(np.log([0.1, 0.008, 0.05]), np.log([1.2, 0.9, 0.35]), (count, 3))).T[
        ..., None
    ]
    tints, (look, form) = rng.uniform(0.85, 1.18, (count, 3)), rng.random((2, count, 1))
    borrowed = (
        colors[rng.integers(len(colors), size=count)] * np.exp(rng.normal(0, 0.35, (count, 1))) if len(colors) else grey
    )
    plain = np.where(look < 0.35, grey * tints, np.where(look < 0.7, borrowed * tints, made.colors * dimmed**0.5))
    changed = np.where(made.textures[:, None] < 0, np.minimum(plain, 1), 1.15 * dimmed**0.55)
    scales = np.where(form < np.array([0.5, 0.3, 0]), thin, 1) * made.scales  # rods and slabs
    scales, rows = scales / scales.max(1, keepdims=True), rows[:, None]
    return replace(
        made,
        colors=np.where(rows, changed, made.colors),
        scales=np.where(rows, scales, made.scales),
        roughness=made.roughness * np.where(rows[:, 0], 0.75, 1),
    )


def lying(rng: Generator) -> np.ndarray:
    """A shape's rotation on a level surface: on its end or on its side."""
    return rotations.about(2, rng.uniform(0, 360)) @ rotations.about(0, 90 * (rng.random() < 0.4))


def corners(shapes: Shapes, row: int) -> np.ndarray:
    """One shape's vertices, from its centre."""
    return shape(shapes.kinds[row], 12).positions * shapes.scales[row] @ shapes.rotations[row].T


@cache
def samples(kind: int) -> np.ndarray:
    mesh = shape(kind, 12)
    return spread(mesh.positions[mesh.triangles])


def clutter(
    look: ShapeLook,
    count: int,
    size: Number | None,
    palette: Palette,
    camera: Camera,
    behind: float,
    rng: Generator,
) -> Shapes:
    """Shapes on a shaken grid, wholly beyond `behind`, and last a wall that closes their gaps."""
    frame = camera.size
    columns = max(round(np.sqrt(count * frame[0] / frame[1])), 1)
    grid = np.array([columns, max(-(-count // columns), 1)])
    cells = np.stack(np.divmod(rng.permutation(grid.prod())[:count], grid[1]), 1)
    pixels = (cells + rng.uniform(0.1, 0.9, (count, 2))) / grid * frame
    covering = 2 * np.sqrt(frame.prod() / max(count, 1)) / frame.min() * rng.uniform(0.9, 1.4, count)
    slopes = np.minimum(sphere_radius(covering if size is None else draws(size, rng, count), 1, camera), 0.4)
    z = behind / (1 - slopes) * (1 + slopes * rng.random(count))
    wall = (z * (1 + 0.5 * slopes)).max(initial=behind)
    shapes = unplaced(look, count + 1, palette, rng)
    shapes.scales[:-1] *= (z * slopes)[:, None]
    shapes.positions[:-1] = camera.rays(pixels) * z[:, None]
    side = 2.04 * wall * np.abs(camera.corners()[:, :2]).max()
    shapes.kinds[-1], shapes.rotations[-1] = KINDS.index("cube"), np.eye(3)
    shapes.scales[-1], shapes.positions[-1] = np.array([1, 1, 0.01]) * side / CUBE_SIDE, (0, 0, wall + side * 0.005)
    return shapes


def sphere_radius(size: float | np.ndarray, z: float | np.ndarray, camera: Camera) -> np.ndarray:
    """The radius of a sphere that spans this share of the shorter side, straight ahead at this distance."""
    return z * np.sin(np.arctan(size * min(camera.width, camera.height) / 2 / camera.focal))
