"""Whether a translated image still shows its objects where the labels say.

Translation may change any colour, so this compares edges: an object that was erased or moved takes its own with it.
"""

import cv2
import numpy as np

from synthgen.dataset.sample import Sample

LEAST = 0.5
SIDE = 48  # a larger object is judged at this size, so that a new fine texture does not count against it
RIM = 3  # pixels round an object, at that size, which hold its outline


def scores(source: Sample, translated: np.ndarray) -> list[float]:
    """For each object, how well its edges are kept: 1 if it is untouched, near 0 if it is gone.

    It is taken over the object's mask if the image has a record, and otherwise over its box.
    """
    height, width = translated.shape[:2]
    before = cv2.resize(source.image, (width, height), interpolation=cv2.INTER_AREA)
    boxes = source.boxes * np.tile(np.divide((width, height), source.image.shape[1::-1]), 2)
    masks = source.masks if source.record and len(source.record["objects"]) == len(boxes) else None
    found = []
    for row, box in enumerate(boxes):
        zoom = min(SIDE / max((box[2:] - box[:2]).max(), 1), 1)
        if masks is None:
            left, top, right, bottom = _window(box, 0)
            mask = np.zeros((height, width), np.uint8)
            mask[top:bottom, left:right] = 255
        else:
            mask = cv2.resize(masks[row] * np.uint8(255), (width, height), interpolation=cv2.INTER_AREA)
        old, new, mask = (_cut(each, box, zoom) for each in (before, translated, mask))
        region = cv2.dilate(mask, np.ones((2 * RIM + 1,) * 2, np.uint8)) > 0
        found.append(_kept(_edges(old)[region], _edges(new)[region]))
    return found


def _window(box: np.ndarray, margin: float) -> list[int]:
    return np.concatenate([np.floor(box[:2] - margin), np.ceil(box[2:] + margin)]).clip(0).astype(int).tolist()


def _cut(pixels: np.ndarray, box: np.ndarray, zoom: float) -> np.ndarray:
    left, top, right, bottom = _window(box, 2 * RIM / zoom)
    return cv2.resize(pixels[top:bottom, left:right], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)


def _edges(pixels: np.ndarray) -> np.ndarray:
    """The root keeps one strong edge from outweighing the rest of an outline."""
    smooth = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), 0.8)
    squares = sum(cv2.Sobel(smooth, cv2.CV_32F, *axis) ** 2 for axis in ((1, 0), (0, 1)))
    return np.sum(squares, 2) ** 0.25


def _kept(old: np.ndarray, new: np.ndarray) -> float:
    """Their correlation, times the share of their strength that is left: a faint ghost correlates well too."""
    if len(old) < 2 or min(old.std(), new.std()) < 1e-3:
        return 0.0
    return round(float(np.corrcoef(old, new)[0, 1] * min(new.mean() / old.mean(), 1)), 4)
