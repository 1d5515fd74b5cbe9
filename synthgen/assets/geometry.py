"""Array helpers for triangle meshes."""

import numpy as np

CREASE = np.cos(np.radians(40))  # faces that meet at a sharper angle keep their edge


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.sqrt(dots(vectors, vectors)), 1e-30)[..., None]


def dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...x,...x->...", a, b)


def face_normals(corners: np.ndarray) -> np.ndarray:
    """For (n, 3, 3) corner positions: normals twice as long as the triangles' areas."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def sums(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """The sum of the rows of `values` in each group."""
    return np.stack([np.bincount(groups, column, count) for column in values.T], 1)


def runs(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For runs laid end to end: the run that each place belongs to, and how far into it the place is."""
    owners = np.repeat(np.arange(len(lengths)), lengths)
    return owners, np.arange(len(owners)) - (np.cumsum(lengths) - lengths)[owners]


def distinct(*tables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Group rows that are equal in all tables. Returns each group's first row, and each row's group.

    Rows are compared by a 64-bit hash, which is ten times faster than `np.unique(axis=0)`.
    """
    key = np.zeros(len(tables[0]), np.uint64)
    for table in tables:
        bits = (table + 0.0).astype(np.float32).view(np.uint32) if table.dtype.kind == "f" else table  # -0 is 0
        for column in bits.reshape(len(key), -1).T:
            key ^= column.astype(np.uint64)
            key *= np.uint64(0x9E3779B97F4A7C15)
            key ^= key >> np.uint64(29)
    _, first, groups = np.unique(key, return_index=True, return_inverse=True)
    order = np.argsort(first)  # groups in the order they appear, which keeps neighbours close in memory
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    return first[order], rank[groups]


def smooth_normals(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """(n, 3, 3) corner normals: smooth across gentle bends, and split at sharp edges."""
    corners = points[triangles]
    areas = face_normals(corners)
    edges = unit(np.roll(corners, -1, 1) - corners)
    angles = np.arccos(np.clip(-dots(edges, np.roll(edges, 1, 1)), -1, 1))
    weighted = (areas[:, None] * angles[..., None]).reshape(-1, 3)
    flat, at = np.repeat(unit(areas), 3, 0), triangles.ravel()
    normals, left = flat.copy(), np.arange(len(at))
    for _ in range(8):  # each round gathers, at every point, the faces that are like one of those left
        leader = np.empty(len(points), int)
        leader[at[left]] = left
        alike = dots(flat[left], flat[leader[at[left]]]) > CREASE
        group, left = left[alike], left[~alike]
        normals[group] = unit(sums(at[group], weighted[group], len(points)))[at[group]]
        if not len(left):
            break
    return normals.reshape(-1, 3, 3)
