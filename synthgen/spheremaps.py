"""Light from all round, as the picture that a mirror ball before the camera would show.

Each texel of the disc covers the same solid angle, and a shader finds a direction in it without trigonometry.
"""

from functools import cache

import numpy as np

SIDE = 64


@cache
def directions() -> tuple[np.ndarray, np.ndarray]:
    """Each texel's direction in the camera's frame, and whether it lies in the disc."""
    steps = (np.arange(SIDE, dtype=np.float32) + 0.5) / SIDE * 2 - 1
    flat = np.stack(np.meshgrid(steps, steps), -1)
    squared = (flat**2).sum(-1, keepdims=True)
    held = np.minimum(squared, 1)
    return np.concatenate([flat * 2 * np.sqrt(1 - held), 2 * held - 1], -1), squared[..., 0] < 1


def two_tone(up: np.ndarray, sky: tuple[float, ...], ground: tuple[float, ...]) -> np.ndarray:
    above = np.clip(directions()[0] @ up * 8 + 0.5, 0, 1)[..., None]
    return (ground + np.subtract(sky, ground) * above).astype(np.float32)


def matt(light: np.ndarray) -> np.ndarray:
    """(4, 3): a white matt surface with the normal n reflects about `[*n, 1] @` this (harmonics to order 1)."""
    towards, inside = directions()
    return np.vstack([2 * towards[inside].T @ light[inside] / inside.sum(), light[inside].mean(0)])
