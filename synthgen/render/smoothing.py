"""Anti-aliasing for a layer drawn at one sample a pixel, after Reshetov's morphological method (2009).

The shapes' edges are straight, so the length of each stair-step says where the edge crosses its pixels. Edges are
found from the faces' ids, not from colours, so textures stay sharp.
"""

import cv2
import numpy as np

from synthgen.assets.geometry import runs
from synthgen.color import decoding_table, encoding_table

SINGLE = 0.55  # a step of one pixel is also part of a step the other way, which has had its share


def smooth(pixels: np.ndarray) -> np.ndarray:
    """RGB, from RGBA whose alpha differs between faces."""
    height, width = pixels.shape[:2]
    faces, colors = cv2.extractChannel(pixels, 3), pixels.reshape(-1, 4).view(np.uint32).ravel().copy()
    for turned in (False, True):
        takers, givers, shares = _steps(cv2.transpose(faces) if turned else faces)
        if turned:
            takers, givers = (at % height * width + at // height for at in (takers, givers))
        own, other = (decoding_table().take(colors.take(at).view(np.uint8)).reshape(-1, 4) for at in (takers, givers))
        if len(shares):
            mixed = own + (other - own.astype(np.float32)) * shares[:, None]
            colors[takers] = encoding_table().take(mixed.astype(np.uint16)).view(np.uint32).ravel()
    return cv2.cvtColor(colors.view(np.uint8).reshape(height, width, 4), cv2.COLOR_RGBA2RGB)


def _steps(faces: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Along the edges between rows: the pixels that a neighbour's face reaches into, that neighbour, and how far."""
    width, flat = faces.shape[1], faces.ravel()
    edges = flat[:-width] != flat[width:]
    edges[::width] = edges[width - 1 :: width] = False
    ends = np.flatnonzero(edges[:-1] != edges[1:]).astype(np.int32)
    firsts, lasts = ends[::2] + 1, ends[1::2]
    # From each end, the true edge leans half a pixel into the row where it turns, and levels out at the middle.
    at, inwards = np.concatenate([firsts, lasts]), np.repeat(np.array([1, -1], np.int32), len(firsts))
    above, below = (flat.take(at + row) != flat.take(at + row - inwards) for row in (0, width))
    leaning = np.flatnonzero(above != below)
    halves = (np.tile(lasts - firsts + 1, 2)[leaning] / 2).astype(np.float32)
    end, step = runs(np.ceil(halves).astype(np.int32))
    halves, end = halves[end], leaning[end]
    left = halves - step.astype(np.float32)
    shares = (left**2 - np.maximum(left - 1, 0) ** 2) / (4 * halves)
    shares[halves < 1] *= SINGLE
    upper, down = at[end] + inwards[end] * step, below[end] * width
    return upper + down, upper + width - down, shares
