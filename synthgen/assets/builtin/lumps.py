"""Moulded shapes with limbs, hollows and blotches, as uneven as a scan.

Beside clean, simple distractors a detector learns that whatever is uneven and has an object's colour is that object.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from synthgen import rotations
from synthgen.assets.geometry import sums, unit
from synthgen.assets.parts import Part

Field = Callable[[np.ndarray], np.ndarray]  # from points to their distances from a surface, negative inside

CELLS = 18
REACH = 1.25  # half the grid's side
CELL = 2 * REACH / (CELLS - 1)
GRID = (np.indices((CELLS,) * 3).reshape(3, -1).T * CELL - REACH).astype(np.float32)


@dataclass(frozen=True)
class Piece:
    kind: int  # an egg, a box, a drum or a ring
    turn: np.ndarray
    centre: np.ndarray
    halves: np.ndarray
    cuts: bool

    def distances(self, points: np.ndarray) -> np.ndarray:
        x, y, z = np.abs(self.turn @ (points - self.centre).T)
        wide, deep, high = self.halves.tolist()
        if self.kind == 0:
            return (np.sqrt((x / wide) ** 2 + (y / deep) ** 2 + (z / high) ** 2) - 1) * min(wide, deep, high)
        if self.kind == 1:
            return np.maximum(np.maximum(x - wide, y - deep), z - high)
        out = np.sqrt(x * x + y * y) - wide
        return np.maximum(out, z - high) if self.kind == 2 else np.sqrt(out * out + z * z) - 0.11


def make(rng: Generator) -> Part:
    """It is bare: its vertex colours only shade and stain the colour that it is given."""
    pieces, blend = _pieces(rng), rng.uniform(0.03, 0.2)
    waves, depth = rng.normal(0, 5, (3, 4)).astype(np.float32), rng.uniform(0, 0.015)

    def field(points: np.ndarray) -> np.ndarray:
        whole = pieces[0].distances(points)
        for piece in pieces[1:]:
            sign, other = -1 if piece.cuts else 1, piece.distances(points)
            whole = sign * (np.minimum(sign * whole, other) - _fillet(sign * whole - other, blend))
        return np.maximum(whole + depth * np.sin(points @ waves).sum(1), np.abs(points).max(1) - REACH + CELL / 2)

    values = field(GRID)
    if np.count_nonzero(values < 0) < 40:  # the hollows have eaten it
        return make(rng)
    points, triangles = _net(values.reshape((CELLS,) * 3))
    slopes = field((points[:, None] + np.concatenate([np.eye(3), -np.eye(3)]) * CELL / 2).reshape(-1, 3))
    normals = unit(np.subtract(*slopes.reshape(-1, 2, 3).swapaxes(0, 1)))
    colors = _colors(field, pieces, points, normals, rng)
    return Part(points, triangles, normals=normals, uvs=points[:, :2], colors=colors)


def _fillet(difference: np.ndarray, blend: float) -> np.ndarray:
    return np.maximum(blend - np.abs(difference), 0) ** 2 / (4 * blend)


def _pieces(rng: Generator) -> list[Piece]:
    body = rng.uniform(0.3, 0.85, 3) * rng.uniform(0.7, 1.1)
    pieces = [Piece(int(rng.choice([0, 1, 1, 2, 2])), np.eye(3, dtype="f4"), np.zeros(3, "f4"), body, False)]
    for _ in range(rng.choice([0, 1, 1, 2, 3, 4, 5, 7])):
        halves, on = rng.uniform(0.15, 0.55, 3), pieces[rng.integers(len(pieces))]
        if rng.random() < 0.3:  # a rod
            halves = np.array([0.12, 0.12, rng.uniform(0.4, 0.9)])
        turn = rotations.uniform(rng, 1)[0] if rng.random() < 0.4 else np.roll(np.eye(3), rng.integers(3), 0)
        centre = (on.centre + unit(rng.normal(size=3)) * on.halves @ on.turn).clip(-0.75, 0.75)
        pieces.append(Piece(int(rng.integers(4)), turn.astype("f4"), centre.astype("f4"), halves, rng.random() < 0.3))
    return pieces


def _net(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Surface nets: a vertex in each cell that the surface crosses, and two triangles round each edge that it does."""
    flat, steps, crossings, quads = values.ravel(), np.array([CELLS**2, CELLS, 1]), [], []
    for axis, step in enumerate(steps):
        edges = np.flatnonzero((flat[:-step] < 0) != (flat[step:] < 0))  # the border is all outside, so none wraps
        along = flat[edges] / (flat[edges] - flat[edges + step])
        crossings.append(GRID[edges] + np.outer(along, np.eye(3)[axis] * CELL))
        first, second = steps[(axis + 1) % 3], steps[(axis + 2) % 3]
        ring = edges[:, None] - np.array([0, first, first + second, second])
        quads.append(np.where(flat[edges, None] < 0, ring, ring[:, ::-1]))
    cells, corners, counts = np.unique(np.concatenate(quads).ravel(), return_inverse=True, return_counts=True)
    points = sums(corners, np.concatenate(crossings).repeat(4, 0), len(cells)) / counts[:, None]
    return points, corners.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def _colors(field: Field, pieces: list[Piece], points: np.ndarray, normals: np.ndarray, rng: Generator) -> np.ndarray:
    """Darker in the hollows and underneath, as a scan is, with blotches, and sometimes a piece of another shade."""
    room = np.clip(field(points + normals * 0.3) / 0.2, 0, 1)
    shade = (1 - rng.uniform(0.2, 0.8) * (1 - room)) * np.exp(normals @ rng.normal(0, 0.15, 3))
    stains = np.sin(points @ rng.normal(0, 6, (3, 6)) + rng.uniform(0, 6, 6)) @ rng.normal(0, 0.07, 6)
    colors = (shade * np.exp(stains))[:, None] * np.exp(rng.normal(0, 0.03, (len(points), 3)))
    for piece in pieces[1:]:
        if rng.random() < 0.3:
            colors[piece.distances(points) < CELL / 2] *= np.exp(rng.normal(-0.7, 1) + rng.normal(0, 0.3, 3))
    return np.minimum(colors, 1)
