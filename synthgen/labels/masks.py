"""Masks as run lengths, in COCO's order: down each column in turn, starting with a run of background."""

import numpy as np


def encode(patch: np.ndarray, left: int, top: int, height: int, width: int) -> list[int]:
    """The runs of an image that is empty but for `patch`. The cost follows the patch, not the image."""
    columns, rows = np.nonzero(np.diff(patch.T, axis=1, prepend=False, append=False))
    edges, times = np.unique((columns + left) * height + rows + top, return_counts=True)
    edges = edges[(times == 1) & (edges < height * width)]  # a run may go on from one column's foot to the next's top
    return np.diff(edges, prepend=0, append=height * width).tolist()


def decode(runs: list[int], height: int, width: int) -> np.ndarray:
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height).T
