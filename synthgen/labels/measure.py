"""Boxes and visibility from a frame's ids."""

import numpy as np

from synthgen.annotations import Annotations
from synthgen.frame import Frame
from synthgen.labels import silhouette
from synthgen.scene import Scene

SLACK = 2  # pixels


def measure(scene: Scene, frame: Frame) -> Annotations:
    """One row for each of the scene's objects, whether or not it shows."""
    count, camera = len(scene.objects), scene.camera
    boxes, pixels = np.zeros((count, 4), int), np.zeros(count, int)
    wholes, areas = np.zeros((count, 4)), np.ones((count, 2))
    for row, one in enumerate(scene.objects):
        wholes[row], areas[row] = silhouette.whole_box(one, camera), silhouette.area(one, camera)
        left, top, right, bottom = _window(one.position, one.radius, scene)
        mask = frame.ids[top:bottom, left:right] == row + 1
        pixels[row] = np.count_nonzero(mask)
        if pixels[row]:
            columns, rows = np.flatnonzero(mask.any(0)) + left, np.flatnonzero(mask.any(1)) + top
            boxes[row] = columns[0], rows[0], columns[-1] + 1, rows[-1] + 1
            wholes[row] = *np.minimum(wholes[row, :2], boxes[row, :2]), *np.maximum(wholes[row, 2:], boxes[row, 2:])
    whole = np.maximum(areas[:, 0], np.maximum(pixels, 1))
    class_ids = np.array([one.class_id for one in scene.objects], int)
    in_frame = np.where(areas[:, 0] == areas[:, 1], 1, np.maximum(areas[:, 1], pixels) / whole)
    return Annotations(class_ids, boxes, pixels, wholes, pixels / whole, in_frame)


def _window(centre: np.ndarray, radius: float, scene: Scene) -> list[int]:
    """A part of the frame that is sure to hold a sphere."""
    corners = scene.camera.project(centre + radius * np.array([[-1, -1, -1], [1, 1, -1], [-1, -1, 1], [1, 1, 1]]))
    return np.concatenate([corners.min(0) - SLACK, corners.max(0) + SLACK]).clip(0, 2**15).astype(int).tolist()
