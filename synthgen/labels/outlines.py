"""Polygons and oriented boxes from masks. Points lie on pixel edges: the top left pixel spans 0, 0 to 1, 1."""

import cv2
import numpy as np


def rings(mask: np.ndarray) -> list[np.ndarray]:
    """The exact border of each piece and each hole, as (n, 2) x and y. Holes run the other way round."""
    # OpenCV traces pixel centres. At twice the size, each quarter of a pixel stands for the corner that it touches.
    doubled = mask.astype(np.uint8).repeat(2, 0).repeat(2, 1)
    found = []
    for contour in cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        points = (contour[:, 0].astype(np.int64) + 1) // 2
        found.append(points[(points != np.roll(points, 1, 0)).any(1)])
    return found


def polygon(mask: np.ndarray) -> np.ndarray:
    """One polygon that encloses just the mask's pixels. Pieces and holes are joined by bridges of no width."""
    parts = rings(mask)
    if len(parts) < 2:
        return parts[0] if parts else np.empty((0, 2), np.int64)
    points, sizes = np.concatenate(parts), [len(part) for part in parts]
    following = np.arange(1, len(points) + 1)
    following[np.cumsum(sizes) - 1] -= sizes
    after, source = following.tolist(), list(range(len(points)))
    for one, other in _bridges(points, np.repeat(np.arange(len(parts)), sizes)):
        # Cross from `one` to a copy of `other`, go round that ring, and cross back to a copy of `one`.
        source += [one, other]
        after += [after[one], after[other]]
        after[one], after[other] = len(source) - 1, len(source) - 2
    order = [0]
    while after[order[-1]]:
        order.append(after[order[-1]])
    return points[np.take(source, order)]


def oriented_box(mask: np.ndarray, frame: tuple[float, float, float, float] | None = None) -> np.ndarray:
    """The corners, clockwise, of the smallest rectangle round a mask that has pixels.

    With `frame` (left, top, right, bottom), only rectangles inside it count. The upright one always is.
    """
    hull = cv2.convexHull(np.concatenate(rings(mask)).astype(np.int32))[:, 0].astype(float)
    along = np.roll(hull, -1, 0) - hull  # the smallest rectangle lies along an edge of the hull
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    axes = np.stack([along, along[:, ::-1] * (-1, 1)], 1)
    reach = axes @ hull.T
    low, high = reach.min(2), reach.max(2)
    corners = np.where(np.array([[0, 0], [1, 0], [1, 1], [0, 1]], bool), high[:, None], low[:, None]) @ axes
    areas = (high - low).prod(1)
    if frame is not None:
        areas[((corners < np.array(frame[:2]) - 1e-6) | (corners > np.array(frame[2:]) + 1e-6)).any((1, 2))] = np.inf
    best = corners[areas.argmin()]
    return np.roll(best, -best.sum(1).argmin(), 0)


def _bridges(points: np.ndarray, ring: np.ndarray) -> list[tuple[int, int]]:
    """Short pairs of points that join all the rings. Only neighbours are compared, so a sieve costs no more."""
    xs, ys = points.T
    grid = np.ones((ys.max() + 1, xs.max() + 1), np.uint8)
    grid[ys, xs] = 0
    cells = cv2.distanceTransformWithLabels(grid, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)[1]
    owner = np.zeros(cells.max() + 1, np.int64)
    owner[cells[ys, xs]] = np.arange(len(points))
    nearest = owner[cells]
    sides = (nearest[1:], nearest[:-1]), (nearest[:, 1:], nearest[:, :-1]), (nearest[ys, xs], np.arange(len(points)))
    pairs = np.concatenate([np.stack([a[apart := ring[a] != ring[b]], b[apart]], 1) for a, b in sides])
    pairs = pairs[np.square(points[pairs[:, 0]] - points[pairs[:, 1]]).sum(1).argsort(kind="stable")]
    pairs = pairs[np.sort(np.unique(ring[pairs] @ (len(points), 1), return_index=True)[1])]

    leaders = list(range(ring[-1] + 1))

    def leader(member: int) -> int:
        while leaders[member] != member:
            leaders[member] = leaders[leaders[member]]
            member = leaders[member]
        return member

    chosen = []
    for (one, other), (first, second) in zip(pairs.tolist(), ring[pairs].tolist()):  # Kruskal's spanning tree
        if leader(first) != leader(second):
            leaders[leader(first)] = leader(second)
            chosen.append((one, other))
    return chosen
