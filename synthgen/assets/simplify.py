"""Levels of detail by edge collapse, with quadrics over position, UV and colour (Garland and Heckbert, 1998).

A wedge is a point as one side of a seam sees it, with that side's UV and colour. Points only move onto neighbours,
so every level is made of the original's points. Many collapses that share no triangle happen in each round, which
lets numpy do the work. The libraries with wheels for our platforms drop UVs and colours, or give no error bound.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from synthgen.assets.geometry import distinct, dots, face_normals, sums, unit

CHUNK = 200_000


def levels(
    points: np.ndarray, at: np.ndarray, looks: np.ndarray, triangles: np.ndarray, errors: Sequence[float]
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each of the rising errors: the triangles that remain, their corners' wedges, and their corners' points.

    `triangles` holds wedges, `at` each wedge's point, and `looks` its attributes, scaled to count as lengths.
    """
    mesh = _Collapser(points, at, looks, triangles)
    for error in errors:
        while len(mesh.triangles) > 8:
            before = len(mesh.triangles)
            mesh.collapse(error)
            if len(mesh.triangles) > before * 0.985:
                break
        yield mesh.faces, mesh.wedges[mesh.triangles], mesh.point_names[mesh.at[mesh.triangles]]


class _Collapser:
    def __init__(self, points: np.ndarray, at: np.ndarray, looks: np.ndarray, triangles: np.ndarray) -> None:
        self.points, self.at, self.looks, self.triangles = points.astype(float), at.copy(), looks, triangles
        # What is left is renumbered after each round. These say what the rows were at the start.
        self.faces, self.wedges, self.point_names = (
            np.arange(len(triangles)),
            np.arange(len(at)),
            np.arange(len(points)),
        )
        self.upper = np.triu_indices(looks.shape[1] + 4)
        self.planes = np.bincount(triangles.ravel(), minlength=len(at)).astype(float)
        self.quadrics = np.zeros((len(at), len(self.upper[0])))
        self.rng = np.random.default_rng(0)
        self._add_faces()
        self._add_borders()

    def _add_faces(self) -> None:
        vectors = np.hstack([self.points[self.at], self.looks])
        for start in range(0, len(self.triangles), CHUNK):
            wedges = self.triangles[start : start + CHUNK]
            origin = vectors[wedges[:, 0]]
            along = unit(vectors[wedges[:, 1]] - origin)
            side = vectors[wedges[:, 2]] - origin
            across = unit(side - dots(side, along)[:, None] * along)
            away = np.eye(origin.shape[1]) - along[:, :, None] * along[:, None] - across[:, :, None] * across[:, None]
            self._add(wedges, np.concatenate([away, -away @ origin[..., None]], 2))

    def _add_borders(self) -> None:
        """Walls along open edges, seams and folds, without which holes would close and sheets shrink."""
        edges = np.stack([self.triangles, np.roll(self.triangles, -1, 1)], -1).reshape(-1, 2)
        normals = np.repeat(unit(face_normals(self.points[self.at[self.triangles]])), 3, 0)
        first, groups = distinct(np.sort(edges, 1))
        border = (np.linalg.norm(sums(groups, normals, len(first)), axis=1) < 1.2)[groups]
        start, end = self.points[self.at[edges[border]]].swapaxes(0, 1)
        wall = unit(np.cross(end - start, normals[border]))
        rows = np.hstack([wall, np.zeros((len(wall), self.looks.shape[1])), -dots(wall, start)[:, None]])
        for begin in range(0, len(rows), CHUNK):
            self._add(edges[border][begin : begin + CHUNK], rows[begin : begin + CHUNK, None])

    def _add(self, wedges: np.ndarray, maps: np.ndarray) -> None:
        """Add the squared length of `maps @ [x, 1]` to the error of each of the wedges."""
        i, j = self.upper
        terms = (maps.swapaxes(1, 2) @ maps)[:, i, j] * np.where(i == j, 1, 2)
        touched, slots = np.unique(wedges, return_inverse=True)
        self.quadrics[touched] += sums(slots.ravel(), np.repeat(terms, wedges.shape[1], 0), len(touched))

    def collapse(self, error: float) -> None:
        target, heir, cost = self._propose()
        for _ in range(2 if len(self.triangles) < CHUNK else 0):  # choosing well pays once the mesh is small
            other_target, other_heir, other_cost = self._propose()
            better = other_cost < cost
            target, cost = np.where(better, other_target, target), np.minimum(cost, other_cost)
            heir = np.where(better[self.at], other_heir, heir)
        corners = self.at[self.triangles]
        moving = self._apart(corners, self._unfolded(corners, target, cost < error**2))
        merged = np.flatnonzero(moving[self.at] & (heir != np.arange(len(heir))))
        np.add.at(self.quadrics, heir[merged], self.quadrics[merged])
        np.add.at(self.planes, heir[merged], self.planes[merged])
        triangles = np.where(moving[corners], heir[self.triangles], self.triangles)
        at = np.where(moving[self.at], target[self.at], self.at)
        alive = (at[triangles] != np.roll(at[triangles], 1, 1)).all(1)
        if alive.any():
            self.faces = self.faces[alive]
            used, self.triangles = _renumber(triangles[alive], len(at))
            self.looks, self.quadrics, self.planes = self.looks[used], self.quadrics[used], self.planes[used]
            self.wedges = self.wedges[used]
            used, self.at = _renumber(at[used], len(self.points))
            self.points, self.point_names = self.points[used], self.point_names[used]

    def _propose(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A random neighbour for each point, the wedge that each wedge would become, and the squared error."""
        corners = self.at[self.triangles]
        starts, ahead = corners.ravel(), np.roll(corners, self.rng.choice([-1, 1]), 1).ravel()
        lots = np.full(len(self.points), 2**62)
        np.minimum.at(lots, starts, self.rng.integers(2**29, size=len(starts)) << 32 | ahead)
        target = lots & (2**32 - 1)
        heir, wanted = np.arange(len(self.at)), target[corners]
        for shift in (-1, 1):
            hit = np.roll(corners, shift, 1) == wanted
            heir[self.triangles[hit]] = np.roll(self.triangles, shift, 1)[hit]
        errors = np.empty(len(heir))
        for start in range(0, len(heir), CHUNK):
            rows = slice(start, start + CHUNK)
            x = np.hstack([self.points[target[self.at[rows]]], self.looks[heir[rows]], np.ones((len(heir[rows]), 1))])
            errors[rows] = dots(self.quadrics[rows], x[:, self.upper[0]] * x[:, self.upper[1]])
        # Between the planes' summed error, which overstates the distance moved, and their mean, which hides a spike.
        planes = np.bincount(self.at, self.planes, len(target))
        return target, heir, np.bincount(self.at, errors, len(target)) / np.maximum(planes, 1) ** 0.75

    def _unfolded(self, corners: np.ndarray, target: np.ndarray, willing: np.ndarray) -> np.ndarray:
        """Those of the willing points whose move turns no triangle over."""
        normals = unit(face_normals(self.points[corners]))
        for k in range(3):
            a, b, c = corners[:, k], corners[:, k - 2], corners[:, k - 1]
            rows = np.flatnonzero(willing[a] & (target[a] != b) & (target[a] != c))
            moved = self.points[np.stack([target[a[rows]], b[rows], c[rows]], 1)]
            willing[a[rows[dots(unit(face_normals(moved)), normals[rows]) < 0.3]]] = False
        return willing

    def _apart(self, corners: np.ndarray, willing: np.ndarray) -> np.ndarray:
        """Many of the willing points, no two in one triangle."""
        moving, rank = np.zeros(len(willing), bool), self.rng.permutation(len(willing)) + 1
        for _ in range(3):
            corners = corners[willing[corners].any(1)]
            ranks = (rank * willing)[corners]
            winning = willing.copy()
            winning[corners[ranks < ranks.max(1, keepdims=True, initial=0)]] = False
            moving |= winning
            willing[corners[winning[corners].any(1)]] = False
        return moving


def _renumber(indices: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    used = np.zeros(count, bool)
    used[indices] = True
    return used, (np.cumsum(used) - 1)[indices]
