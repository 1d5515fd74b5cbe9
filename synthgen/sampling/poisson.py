"""Poisson-disk points, by Bridson's method (2007)."""

import numpy as np

CANDIDATES = 24
PACKING = 0.55  # about how many points a full set has for each square of the spacing
ENOUGH = 24  # points in a tile, which is repeated where more would fit


def scatter(count: int, size: np.ndarray, spacing: float, rng: np.random.Generator) -> np.ndarray:
    """`count` points of a rectangle, as shares of its sides, `spacing` apart or as far apart as so many can be.

    Bridson's sets crowd along walls and grow outwards from their first point. This one fills a torus, which has no
    walls, and a random few of its points are taken, so every place is as likely as any other.
    """
    if count < 2:
        return rng.random((count, 2))
    spacing = min(spacing, np.sqrt(PACKING * size.prod() / count))
    tiles = np.maximum(size // (spacing * np.sqrt(max(ENOUGH, count) / PACKING)), 1).astype(int)
    while len(points := _fill(size / tiles, spacing, rng)) * tiles.prod() < count:
        spacing *= 0.9
    tile, point = np.divmod(rng.choice(len(points) * tiles.prod(), count, replace=False), len(points))
    corners = np.stack(np.divmod(tile, tiles[1]), 1) / tiles
    return (corners + points[point] / size + rng.random(2)) % 1


def _fill(size: np.ndarray, spacing: float, rng: np.random.Generator) -> np.ndarray:
    points, active = np.zeros((1, 2)), [0]
    while active:
        around = points[active.pop(rng.integers(len(active)))]
        lots = rng.random((2, CANDIDATES))
        steps = spacing * np.sqrt(1 + 3 * lots[0]) * np.exp(2j * np.pi * lots[1])
        candidates = (around + steps.view(float).reshape(-1, 2)) % size
        near = points[_distances(around[None], points, size)[0] < 3 * spacing]
        candidates = candidates[_distances(candidates, near, size).min(1) >= spacing]
        while len(candidates):
            active.append(len(points))
            points = np.concatenate([points, candidates[:1]])
            candidates = candidates[_distances(candidates, candidates[:1], size)[:, 0] >= spacing]
    return points


def _distances(a: np.ndarray, b: np.ndarray, size: np.ndarray) -> np.ndarray:
    apart = np.abs(a[:, None] - b)
    apart = np.minimum(apart, size - apart)
    return np.hypot(apart[..., 0], apart[..., 1])
