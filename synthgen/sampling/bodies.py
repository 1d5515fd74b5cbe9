"""Things as clouds of points: how they come to rest, and where one hides a given share of another."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from synthgen.assets import library
from synthgen.scene import Camera, Instance

CELLS = 32  # across the hidden body, when cover is reckoned
TOLERANCE = 0.03  # of the visible share


@dataclass(frozen=True)
class Body:
    rim: np.ndarray  # turned into the camera's frame, in radii from `position`
    samples: np.ndarray  # likewise
    position: np.ndarray
    radius: float

    @classmethod
    def of(cls, one: Instance) -> Body:
        model = library.model(one.model)
        return cls(model.outline["rim"] @ one.rotation.T, model.samples @ one.rotation.T, one.position, one.radius)

    @property
    def slope(self) -> float:
        return self.radius / self.position[2]

    def at(self, ray: np.ndarray, z: float) -> Body:
        """Moved, and scaled so that it looks as large as before."""
        return replace(self, position=ray * z, radius=self.slope * z)

    def seen(self, camera: Camera) -> np.ndarray:
        """Its samples in pixels, from its centre."""
        return camera.project(self.samples * self.radius + self.position) - camera.project(self.position)


def toppled(rim: np.ndarray, centre: np.ndarray, down: np.ndarray) -> np.ndarray:
    """Which way is down once a body has fallen over from `down`, so that its centre of mass can sink no further.

    The points y with `rim @ y <= 1` are the planes that the body is above, and the longer y is, the lower the centre.
    So y climbs along the faces of that polytope, as in the simplex method, touching more points as it goes.
    """
    points = np.concatenate([rim - centre, 1e-3 * np.eye(3), -1e-3 * np.eye(3)])  # even a sheet has some thickness
    heights = points @ down
    plane, touching = down / heights.max(), [int(heights.argmax())]
    for _ in range(100):
        loads = np.linalg.lstsq(points[touching].T, plane, rcond=None)[0]
        way = plane - loads @ points[touching]
        if way @ way < 1e-12 * (plane @ plane):  # balanced on these, unless one would have to pull
            if loads.min() >= -1e-9:
                break
            del touching[loads.argmin()]
            continue
        nearing = points @ way
        room = np.where(nearing > 1e-9 * np.sqrt(way @ way), (1 - points @ plane) / np.maximum(nearing, 1e-300), np.inf)
        touching.append(int(room.argmin()))
        plane = plane + max(room.min(), 0) * way
    return plane / np.linalg.norm(plane)


def covering(hidden: Body, cover: Body, visible: float, camera: Camera, rng: np.random.Generator) -> np.ndarray:
    """Offsets in pixels, from the centre of one to that of the other, that leave this share showing; shuffled.

    If the cover is too small for that, they are those that hide the most.
    """
    cell = 2 * max(hidden.slope, cover.slope / 3) * camera.focal / CELLS
    (small, small_corner), (large, large_corner) = (_mask(body.seen(camera) / cell) for body in (hidden, cover))
    rows, columns = np.subtract(large.shape, 1)
    shown = 1 - cv2.matchTemplate(np.pad(small, ((rows, rows), (columns, columns))), large, cv2.TM_CCORR) / small.sum()
    errors = np.abs(shown - visible)
    found = np.argwhere(errors <= errors.min() + TOLERANCE)[:, ::-1]
    found = found[rng.integers(len(found), size=24)]
    return (found - (columns, rows) + small_corner - large_corner) * cell


def _mask(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cells that the points fill, and the first one's place."""
    x, y = np.floor(points.T.clip(-4 * CELLS, 4 * CELLS)).astype(int)
    corner = np.array([x.min(), y.min()]) - 1
    mask = np.zeros((y.max() - corner[1] + 2, x.max() - corner[0] + 2), np.float32)
    mask[y - corner[1], x - corner[0]] = 1
    closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((3, 3)), borderValue=0)
    return closed * np.clip(cv2.blur(closed, (3, 3)) * 1.8 - 0.8, 0.3, 1), corner  # an edge's cells are half full
