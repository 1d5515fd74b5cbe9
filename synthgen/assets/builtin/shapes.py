"""The simple solids that make clutter and occluders."""

from functools import cache
from typing import Any

import numpy as np

from synthgen.assets.builtin.solids import arc, boxes, lathe
from synthgen.assets.geometry import distinct, face_normals, smooth_normals, unit
from synthgen.assets.parts import Part
from synthgen.blender.drawing import Mesh

KINDS = ("cube", "cylinder", "sphere", "cone", "capsule", "ring", "prism", "pyramid", "hexagon", "blob", "sheet")
SOLIDS = len(KINDS) - 1
CUBE_SIDE = 2 / np.sqrt(3)
EXTENTS = np.array([CUBE_SIDE / 2, *[1] * SOLIDS])[:, None]  # no shape reaches further along an axis


def solid(name: str, sides: int) -> Part:
    post = [(0, -1.0), (0.8, -1), (0.8, -1), (0.8, 1), (0.8, 1), (0, 1)]
    point = [(0, -0.6), (1, -0.6), (1, -0.6), (0, 1)]
    ball = arc((0, 0), (1, 1), -90, 90, sides // 2)
    capsule = arc((0, -0.5), (0.5, 0.5), -90, 0, sides // 4) + arc((0, 0.5), (0.5, 0.5), 0, 90, sides // 4)
    if name == "cube":
        return boxes([[-1, 1] * 3])
    if name == "blob":
        return lathe(ball, sides=sides, section=lambda a, z: 1 + 0.2 * np.sin(2 * a + 3 * z) + 0.1 * np.cos(3 * a - z))
    turned: dict[str, tuple[Any, int]] = {
        "cylinder": (post, sides),
        "sphere": (ball, sides),
        "cone": (point, sides),
        "capsule": (capsule, sides),
        "ring": (arc((0.68, 0), (0.32, 0.32), -180, 180, sides // 2), sides),
        "prism": (post, 3),
        "pyramid": (point, 4),
        "hexagon": (post, 6),
    }
    profile, sides = turned[name]
    return lathe(profile, sides=sides)


def _sheet() -> Mesh:
    """A square from -1 to 1 that shows a whole texture on each side, so that turning it over mirrors the texture."""
    square = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]] * 2, np.float32)
    normals = np.repeat(np.array([[0, 0, 1], [0, 0, -1]], np.float32), 4, 0)
    return Mesh(
        square, normals, np.array([[0, 1, 2], [0, 2, 3], [4, 6, 5], [4, 7, 6]], np.int32), square[:, :2] / 2 + 0.5
    )


@cache
def shape(kind: int, sides: int) -> Mesh:
    """A closed shape that fits the unit sphere, with `sides` round it if it is curved."""
    if KINDS[kind] == "sheet":
        return _sheet()
    part = solid(KINDS[kind], sides)
    points = part.positions / np.linalg.norm(part.positions, axis=1).max()
    corners = points[part.triangles]
    if KINDS[kind] in ("prism", "pyramid", "hexagon") or part.normals is None:
        normals = smooth_normals(points, part.triangles)
    else:
        normals = unit(part.normals[part.triangles])
    # Each face takes the texture as if projected along the axis that it most nearly faces.
    axis = np.abs(face_normals(corners)).argmax(1)[:, None, None]
    uvs = np.take_along_axis(corners, (axis + np.array([1, 2])) % 3, 2) / 2 + 0.5
    tables = [values.reshape(-1, values.shape[-1]).astype(np.float32) for values in (corners, normals, uvs)]
    first, triangles = distinct(*(table.round(4) for table in tables))
    return Mesh(tables[0][first], tables[1][first], triangles.reshape(-1, 3).astype(np.int32), tables[2][first])
