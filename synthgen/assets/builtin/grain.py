"""The texture from which models get their wrinkles, dirt and scuffs."""

from functools import cache

import cv2
import numpy as np

from synthgen.assets.builtin.textures import noise
from synthgen.color import to_bytes

SIDE = 512


@cache
def grain() -> np.ndarray:
    """Red and green are small facets' tilts, blue is evenly spread from clean to dirty, and alpha is scratches."""
    rng = np.random.default_rng(0)

    def smooth(across: int, octaves: int) -> np.ndarray:
        return cv2.resize(noise(rng, across, octaves=octaves), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)

    tilts = np.dstack([smooth(30, 2), smooth(30, 2)]) * 0.35
    for count in (1200, 5000):
        seeds = np.ones((SIDE, SIDE), np.uint8)
        seeds.flat[rng.integers(SIDE * SIDE, size=count)] = 0
        tilts += rng.normal(0, 0.13, (count + 1, 2))[cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 3)[1]]
    dirt = smooth(10, 5) + rng.normal(0, 0.06, (SIDE, SIDE))
    scratches = np.zeros((SIDE, SIDE), np.uint8)
    for start in rng.uniform(0, SIDE, (900, 2)):
        line = np.array([start, start + rng.normal(0, 9, 2)], np.int32)
        cv2.polylines(scratches, [line], False, int(rng.integers(40, 200)), 1, cv2.LINE_AA)
    scuffs = scratches / 255 + np.maximum(smooth(24, 3) - 0.3, 0)
    return to_bytes(np.dstack([cv2.blur(tilts, (2, 2)) + 0.5, 0.5 + 0.5 * np.tanh(dirt * 2.5), scuffs]))
