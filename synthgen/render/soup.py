"""Shapes merged into one mesh."""

from functools import cache

import numpy as np

from synthgen.assets.builtin.shapes import shape
from synthgen.assets.geometry import distinct, runs, unit
from synthgen.blender.drawing import Soup
from synthgen.color import hue_weights
from synthgen.scene import Camera, Shapes

SIDES = np.array([8, 12, 20, 32])
RADII = [45, 90, 200]  # pixels, from which a shape takes the next number of sides


def merge(shapes: Shapes, slots: np.ndarray, camera: Camera, layered: bool) -> Soup:
    """`slots` says where the server holds each shape's texture. `layered` shapes already come uppermost first."""
    radii = shapes.scales.max(1) * camera.focal / np.maximum(shapes.positions[:, 2], 1e-9)
    groups = shapes.kinds * 100 + SIDES[np.digitize(radii, RADII)]
    turns = shapes.rotations.swapaxes(1, 2).astype(np.float32)
    scales, centres = shapes.scales.astype(np.float32)[..., None], shapes.positions.astype(np.float32)[:, None]
    positions, normals, uvs, triangles, owners, marks = [], [], [], [], [], []
    firsts, counts = np.empty(len(shapes), int), np.empty(len(shapes), int)  # each shape's triangles
    vertices = faces = 0
    for group in np.unique(groups).tolist():
        rows, mesh = np.flatnonzero(groups == group), shape(*divmod(group, 100))
        positions.append((mesh.positions @ (turns[rows] * scales[rows]) + centres[rows]).reshape(-1, 3))
        normals.append((mesh.normals @ (turns[rows] / scales[rows])).reshape(-1, 3))
        uvs.append(np.tile(mesh.uvs, (len(rows), 1)))
        owners.append(np.repeat(rows.astype(np.int32), len(mesh.positions)))
        marks.append((rows[:, None] * 37 + _faces(group)).astype(np.uint8).ravel())
        starts = (vertices + np.arange(len(rows)) * len(mesh.positions)).astype(np.int32)
        triangles.append((mesh.triangles + starts[:, None, None]).reshape(-1, 3))
        firsts[rows], counts[rows] = faces + np.arange(len(rows)) * len(mesh.triangles), len(mesh.triangles)
        vertices, faces = vertices + len(positions[-1]), faces + len(triangles[-1])
    order = np.arange(len(shapes)) if layered else np.argsort(shapes.positions[:, 2], kind="stable")
    run, step = runs(counts[order])
    textured = (shapes.textures >= 0)[:, None]
    return Soup(
        positions=np.concatenate(positions),
        normals=unit(np.concatenate(normals)),
        uvs=np.concatenate(uvs),
        triangles=np.concatenate(triangles).take(firsts[order][run] + step, 0),
        shapes=np.concatenate(owners),
        faces=np.concatenate(marks),
        colors=np.column_stack([shapes.colors * ~textured, shapes.roughness]).astype(np.float32),
        mixes=np.column_stack(
            [hue_weights(shapes.hues) * shapes.colors.max(1, keepdims=True) * textured, slots]
        ).astype(np.float32),
    )


@cache
def _faces(group: int) -> np.ndarray:
    """For each vertex, the number of its flat face, or on a curved surface, of its piece of the texture."""
    mesh = shape(*divmod(group, 100))
    numbers = np.arange(len(mesh.positions))
    while (numbers[mesh.triangles] != (least := numbers[mesh.triangles].min(1, keepdims=True))).any():
        np.minimum.at(numbers, mesh.triangles, least)
    return distinct(numbers)[1]
