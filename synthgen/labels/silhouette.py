"""An object's whole outline, however much of it is hidden or beyond the frame."""

from functools import lru_cache

import cv2
import numpy as np

from synthgen.assets import library
from synthgen.assets.geometry import runs
from synthgen.scene import Camera, Instance

MOST_CELLS = 400  # a side of the grid; a larger outline is measured in cells of several pixels


@lru_cache(maxsize=64)
def _edges(key: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ends of each edge; and for each side of each triangle, its edge and whether it runs along it."""
    triangles = library.model(key).outline["triangles"].astype(np.int64)
    starts, ends = triangles.ravel(), np.roll(triangles, -1, 1).ravel()
    codes, edges = np.unique(np.minimum(starts, ends) << 32 | np.maximum(starts, ends), return_inverse=True)
    return np.stack([codes >> 32, codes & (2**32 - 1)], 1), edges, np.where(starts < ends, 1, -1)


def whole_box(one: Instance, camera: Camera) -> np.ndarray:
    rim = camera.project(one.place(library.model(one.model).outline["rim"]))
    return np.concatenate([rim.min(0), rim.max(0)])


def area(one: Instance, camera: Camera) -> tuple[float, float]:
    """The pixels that it would touch if it were alone: in all, and within the frame."""
    outline = library.model(one.model).outline
    points = camera.project(one.place(outline["points"]))
    low, high = np.floor(points.min(0)), np.ceil(points.max(0))
    step = max(np.ceil((high - low).max() / MOST_CELLS), 1)
    width, height = np.maximum(np.ceil((high - low) / step), 1).astype(int).tolist()
    # As the engines do, take four samples a pixel, and count a pixel if any is covered.
    covered = _fill((points - low) * (2 / step), outline["triangles"], _edges(one.model), 2 * width, 2 * height)
    cells = cv2.resize(covered.view(np.uint8) * np.uint8(4), (width, height), interpolation=cv2.INTER_AREA)
    cells = np.minimum(cells, 1) if step == 1 else cells / 4
    left, top = np.maximum(-low / step, 0).round().astype(int)
    right, bottom = np.maximum(((camera.width, camera.height) - low) / step, 0).round().astype(int)
    return float(cells.sum()) * step**2, float(cells[top:bottom, left:right].sum()) * step**2


def _fill(
    points: np.ndarray, triangles: np.ndarray, edges: tuple[np.ndarray, ...], width: int, height: int
) -> np.ndarray:
    """The union of the triangles. With all turned the same way, inner edges cancel, and only the outline is scanned."""
    ends, edge_of, along = edges
    x, y = points[:, 0][triangles], points[:, 1][triangles]
    facing = np.sign((x[:, 1] - x[:, 0]) * (y[:, 2] - y[:, 0]) - (x[:, 2] - x[:, 0]) * (y[:, 1] - y[:, 0]))
    weights = np.bincount(edge_of, along * np.repeat(facing, 3), len(ends))
    (x0, y0), (x1, y1) = points[ends[weights != 0]].transpose(1, 2, 0)
    first, last = (np.ceil(ys - 0.5).astype(int) for ys in (np.minimum(y0, y1), np.maximum(y0, y1)))
    edge, down = runs(last - first)
    rows = first[edge] + down
    crossings = x0[edge] + (rows + 0.5 - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    places = rows * width + np.ceil(crossings - 0.5).astype(int).clip(0, width)
    order = np.argsort(places)
    inside = np.cumsum((weights[weights != 0] * np.sign(y1 - y0))[edge][order]) != 0
    lengths = np.diff(places[order], prepend=0, append=width * height)
    return np.repeat(np.concatenate([[False], inside]), lengths).reshape(height, width)
