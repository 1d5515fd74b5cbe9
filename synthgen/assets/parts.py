"""A model as a reader hands it over, in the file's own coordinates."""

from dataclasses import dataclass, field, replace

import mapbox_earcut
import numpy as np

from synthgen.blender.drawing import Material
from synthgen.errors import InputError

MAX_TRIANGLES = 10_000_000
BARE = Material(bare=True)


@dataclass
class Part:
    positions: np.ndarray
    triangles: np.ndarray
    material: Material = BARE
    normals: np.ndarray | None = None
    uvs: np.ndarray | None = None  # v runs down the texture
    colors: np.ndarray | None = None  # linear

    def moved(self, matrix: np.ndarray) -> Part:
        linear = matrix[:3, :3]
        normals = None if self.normals is None else self.normals @ np.linalg.pinv(linear)
        # A mirror image would be inside out if its corners kept their order.
        triangles = self.triangles[:, ::-1] if np.linalg.det(linear) < 0 else self.triangles
        return replace(self, positions=self.positions @ linear.T + matrix[:3, 3], normals=normals, triangles=triangles)


@dataclass
class RawModel:
    parts: list[Part]
    textures: dict[str, np.ndarray] = field(default_factory=dict)  # RGBA bytes, by the names that materials use
    up: str = "z"
    metres: float | None = None  # in one unit, if the format says


def limit_triangles(count: int) -> None:
    if count > MAX_TRIANGLES:
        raise InputError(f"it has {count:,} triangles or more, and the limit is {MAX_TRIANGLES:,}; decimate it")


def flip_v(uvs: np.ndarray) -> np.ndarray:
    """For the formats in which v runs up the texture."""
    return np.asarray(uvs)[:, :2] * (1, -1) + (0, 1)


def triangulate(corners: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split polygons, given as runs of corner positions. Returns triples of corner indices, and each one's polygon."""
    limit_triangles(int(np.maximum(sizes - 2, 0).sum()))
    starts = np.cumsum(sizes) - sizes
    triangles, owners = [np.empty((0, 3), int)], [np.empty(0, int)]
    for size in np.unique(sizes[sizes >= 3]):
        faces = np.flatnonzero(sizes == size)
        rings = starts[faces, None] + np.arange(size)
        fans = np.stack([np.repeat(rings[:, :1], size - 2, 1), rings[:, 1:-1], rings[:, 2:]], -1)
        fanned = np.ones(len(faces), bool)
        if size > 3:
            areas = np.cross(
                corners[fans[..., 1]] - corners[fans[..., 0]], corners[fans[..., 2]] - corners[fans[..., 0]]
            )
            normals = areas.sum(1)
            fanned = (np.einsum("ftx,fx->ft", areas, normals) >= 0).all(1)  # a fan would fill the others' hollows
            for face in np.flatnonzero(~fanned):
                axis = np.abs(normals[face]).argmax()
                plane = [(axis + 1) % 3, (axis + 2) % 3][:: 1 if normals[face, axis] > 0 else -1]
                flat = np.ascontiguousarray(corners[rings[face]][:, plane], np.float64)
                ears = mapbox_earcut.triangulate_float64(flat, np.array([size], np.uint32))
                triangles.append(rings[face][ears].reshape(-1, 3))
                owners.append(np.full(len(ears) // 3, faces[face]))
        triangles.append(fans[fanned].reshape(-1, 3))
        owners.append(np.repeat(faces[fanned], size - 2))
    return np.concatenate(triangles), np.concatenate(owners)
