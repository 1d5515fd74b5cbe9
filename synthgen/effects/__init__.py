"""What a lens and a sensor do to an image."""

from collections.abc import Callable
from functools import cache
from statistics import NormalDist
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from synthgen.spec.distributions import draw
from synthgen.spec.surroundings import Effect


def blur(image: np.ndarray, sigma: float, _: Generator) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma) if sigma else image


@cache
def _quantiles() -> np.ndarray:
    values = np.array([NormalDist().inv_cdf((step + 0.5) / 256) for step in range(256)])
    return values / values.std()


def noise(image: np.ndarray, sigma: float, rng: Generator) -> np.ndarray:
    """Random bytes, looked up in the normal distribution's quantiles: ten times as fast as drawing from it."""
    lots = rng.bit_generator.random_raw(-(-image.size // 8)).view(np.uint8)[: image.size].reshape(image.shape)
    return cv2.add(image, cv2.LUT(lots, np.round(_quantiles() * sigma * 255).astype(np.int16)), dtype=cv2.CV_8U)


EFFECTS = {"blur": blur, "noise": noise}


def apply(
    image: np.ndarray, effects: list[Effect], stream: Callable[[int], Generator]
) -> tuple[np.ndarray, list[dict[str, Any]]]:
    """The image after the effects, and what was done to it."""
    done = []
    for place, effect in enumerate(effects):
        rng = stream(place)
        if rng.random() < effect.probability:
            sigma = draw(effect.sigma, rng)
            image = EFFECTS[effect.kind](image, sigma, rng)
            done.append({"kind": effect.kind, "sigma": sigma})
    return image, done
