"""Coarse masks of a render's objects, so that a box which a crop cuts can shrink to what is left of its object.

Clipping the box alone would often label a corner with nothing in it, and teach loose boxes and false alarms at edges.
"""

import numpy as np

from synthgen.dataset.layout import Record

CELLS = 32  # along each side of a box
CENTRES = (np.arange(CELLS) + 0.5) / CELLS


def from_record(record: Record | None, boxes: np.ndarray) -> np.ndarray | None:
    """(object, row, column), for boxes from 0 to 1. None for a photo, or if the labels are no longer the record's."""
    if record is None or not 0 < len(boxes) == len(record["objects"]):
        return None
    recorded = np.array([one["box"] for one in record["objects"]]).reshape(-1, 2, 2)
    if np.abs(boxes.reshape(-1, 2, 2) * (record["width"], record["height"]) - recorded).max() > 1:
        return None
    stencils = []
    for one, (columns, rows) in zip(record["objects"], _centres(recorded).astype(int)):
        runs_ended = np.searchsorted(np.cumsum(one["mask"]), columns * record["height"] + rows[:, None], "right")
        stencil = runs_ended % 2 == 1
        stencils.append(stencil if stencil.any() else ~stencil)  # a hair can pass between the cells
    return np.stack(stencils)


def trim(boxes: np.ndarray, stencils: np.ndarray, start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each object, the box and the share that lie between two corners. Boxes are (object, corner, x y)."""
    centres = _centres(boxes)
    inside = (centres >= start[:, None]) & (centres < end[:, None])
    left = stencils & inside[:, 0, None] & inside[:, 1, :, None]
    trimmed = boxes + (_extents(left) - _extents(stencils)) * (boxes[:, 1:] - boxes[:, :1])
    return trimmed.clip(start, end), left.sum((1, 2)) / stencils.sum((1, 2))


def _centres(boxes: np.ndarray) -> np.ndarray:
    """(object, x y, cell)"""
    return boxes[:, 0, :, None] + (boxes[:, 1] - boxes[:, 0])[..., None] * CENTRES


def _extents(stencils: np.ndarray) -> np.ndarray:
    filled = np.stack((stencils.any(1), stencils.any(2)), 1)
    return np.stack((filled.argmax(2), CELLS - filled[..., ::-1].argmax(2)), 1) / CELLS
