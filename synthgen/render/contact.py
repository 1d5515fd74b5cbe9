"""The darkening of a floor round what rests on it, which a shadow map alone does not give."""

import cv2
import numpy as np

from synthgen.assets import library
from synthgen.assets.builtin.shapes import shape
from synthgen.scene import Scene

SHRINK = 4  # pixels a texel
LAYERS = ((0.12, 0.03, 0.65), (0.9, 0.2, 0.5))  # what lies below this height, blurred so much, takes this much light


def light_left(scene: Scene) -> np.ndarray:
    """The share of the light from all round that reaches the floor, over the frame. Lengths above are in radii."""
    camera, up = scene.camera, scene.camera.up
    assert scene.floor is not None
    left = np.ones(-(-camera.size[::-1] // SHRINK), np.float32)
    bodies = []
    for one in (*scene.objects, *scene.distractors):
        model = library.model(one.model)
        bodies.append((one.place(model.samples[:400]), one.radius, model.opacity))
    for shapes in filter(None, (scene.occluders, scene.clutter)):
        for kind, turn, scale, position in zip(shapes.kinds, shapes.rotations, shapes.scales, shapes.positions):
            bodies.append((shape(kind, 12).positions * scale @ turn.T + position, scale.max(), 1))
    for points, radius, opacity in bodies:
        heights = points @ up + scene.floor
        below = points - heights[:, None] * up
        below[:, 2] = np.maximum(below[:, 2], 0.1 * radius)
        feet = (camera.project(below) / SHRINK).astype(np.float32)
        texels = radius * camera.focal / below[:, 2].mean() / SHRINK
        for height, blur, strength in LAYERS:
            _darken(left, feet[heights < height * radius], blur * texels + 0.5, strength * (0.4 + 0.6 * opacity))
    return left


def _darken(left: np.ndarray, points: np.ndarray, blur: float, strength: float) -> None:
    if not len(points):
        return
    hull, reach = cv2.convexHull(points)[:, 0], int(1.5 * blur) + 1
    (x0, y0), (x1, y1) = np.clip([hull.min(0) - 2 * reach, hull.max(0) + 2 * reach], 0, left.shape[::-1]).astype(int)
    if x1 > x0 and y1 > y0:
        patch = np.zeros((y1 - y0, x1 - x0), np.float32)
        cv2.fillConvexPoly(patch, ((hull - (x0 + 0.5, y0 + 0.5)) * 16).astype(np.int32), strength, shift=4)
        box = (2 * int(blur) + 1,) * 2
        left[y0:y1, x0:x1] *= 1 - cv2.blur(cv2.blur(patch, box), box)
