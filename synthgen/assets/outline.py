"""The geometry from which an object's whole outline is reckoned, however much of it is hidden."""

import numpy as np

from synthgen.assets.geometry import distinct, runs, unit
from synthgen.blender.drawing import CLAMP, MIRROR, Material, Mesh
from synthgen.errors import InputError

PIECES = 8000  # about how many triangles a part with cut-outs is split into
DIRECTIONS = 600


def build(
    light: dict[int, Mesh], fine: dict[int, Mesh], materials: list[Material], textures: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    def corners(meshes: dict[int, Mesh]) -> np.ndarray:
        found = [_present(mesh, materials[part], textures) for part, mesh in meshes.items()]
        return np.concatenate(found).reshape(-1, 3)

    points, all_points = corners(light), corners(fine)
    if not len(points) or not len(all_points):
        raise InputError("every part of it is wholly transparent")
    first, triangles = distinct(points)
    all_points = all_points[distinct(all_points)[0]]
    directions = unit(np.random.default_rng(0).standard_normal((DIRECTIONS, 3))).astype(np.float32)
    rim = np.unique([(all_points @ direction).argmax() for direction in directions])
    return {"points": points[first], "triangles": triangles.reshape(-1, 3).astype(np.int32), "rim": all_points[rim]}


def _present(mesh: Mesh, material: Material, textures: dict[str, np.ndarray]) -> np.ndarray:
    """(n, 3, 3) corners of the triangles, or of small pieces of them, that the texture does not cut away."""
    least = material.least_alpha
    corners = mesh.positions[mesh.triangles]
    if not (least and material.texture):
        return corners if material.alpha >= least else corners[:0]
    sides = np.linalg.norm(corners - np.roll(corners, 1, 1), axis=2).max(1)
    cuts = np.ceil(sides / np.sqrt((sides**2).sum() / PIECES)).astype(int).clip(1)
    owner, piece = runs(cuts**2)
    # A triangle cut n times a side has rows of 1, 3, 5... pieces, which point up and down in turn.
    row = np.sqrt(piece).astype(int)
    place, down = divmod(piece - row**2, 2)
    rows = row[:, None] + np.where(down[:, None], [0, 1, 0], [0, 1, 1])
    places = place[:, None] + np.where(down[:, None], [0, 1, 1], [0, 0, 1])
    weights = np.stack([cuts[owner, None] - rows, rows - places, places], -1) / cuts[owner, None, None]
    uvs = (weights @ mesh.uvs[mesh.triangles[owner]]).mean(1)
    alpha = textures[material.texture][..., 3]
    x, y = (_texel(uvs[:, axis], material.wrap[axis], alpha.shape[1 - axis]) for axis in (0, 1))
    return (weights @ corners[owner])[alpha[y, x] / 255 * material.alpha >= least].astype(np.float32)


def _texel(coordinate: np.ndarray, wrap: int, size: int) -> np.ndarray:
    wrapped = coordinate if wrap == CLAMP else 1 - np.abs(coordinate % 2 - 1) if wrap == MIRROR else coordinate % 1
    return (wrapped * size).astype(int).clip(0, size - 1)
