"""What a lens, a sensor and a camera's software do to an image. None of them moves an object, so labels hold."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from statistics import NormalDist
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from synthgen.color import to_bytes, to_linear, to_srgb
from synthgen.spec.distributions import draw
from synthgen.spec.effects import Effect

RAMP = np.arange(256) / 255
MID_GREY = 0.18
LUMA = np.array([0.299, 0.587, 0.114])


def exposure(image: np.ndarray, _: Generator, stops: float, auto: float) -> np.ndarray:
    stops += auto * np.log2(MID_GREY / np.maximum(to_linear(image[::8, ::8].mean() / 255), MID_GREY / 16))
    return cv2.LUT(image, to_bytes(to_srgb(to_linear(RAMP) * 2**stops)))


def white_balance(image: np.ndarray, _: Generator, warmth: float, tint: float) -> np.ndarray:
    gains = 2 ** np.array([warmth / 2, tint, -warmth / 2])
    return cv2.LUT(image, to_bytes(to_srgb(to_linear(RAMP)[None, :, None] * gains)))


@lru_cache(maxsize=1)
def _outwards(height: int, width: int) -> np.ndarray:
    """The squared distance from the middle, as bytes."""
    y, x = np.ogrid[0.5 - height / 2 : height / 2, 0.5 - width / 2 : width / 2]
    return np.dstack([to_bytes((x**2 + y**2) * 4 / (width**2 + height**2))] * 3)


def vignette(image: np.ndarray, _: Generator, strength: float) -> np.ndarray:
    return cv2.multiply(image, cv2.LUT(_outwards(*image.shape[:2]), to_bytes(1 - strength * RAMP)), scale=1 / 255)


def _spread(image: np.ndarray, reach: float, weight: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """`weight` is given each neighbour's offset, as a complex number."""
    steps = np.arange(-round(reach), round(reach) + 1)
    kernel = weight(steps + 1j * steps[:, None]).astype(np.float32)
    return cv2.filter2D(image, -1, kernel / kernel.sum())


def defocus(image: np.ndarray, _: Generator, radius: float) -> np.ndarray:
    return _spread(image, radius, lambda at: np.clip(radius + 0.5 - abs(at), 0, 1))


def motion_blur(image: np.ndarray, _: Generator, length: float, angle: float) -> np.ndarray:
    def weight(at: np.ndarray) -> np.ndarray:
        along = at * np.exp(-1j * np.radians(angle))
        return np.clip(length / 2 + 0.5 - abs(along.real), 0, 1) * np.clip(1 - abs(along.imag), 0, 1)

    return _spread(image, length / 2, weight)


def blur(image: np.ndarray, _: Generator, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma) if sigma else image


@cache
def _quantiles() -> np.ndarray:
    values = np.array([NormalDist().inv_cdf((step + 0.5) / 256) for step in range(256)])
    return values / values.std()


def noise(image: np.ndarray, rng: Generator, sigma: float, grain: float) -> np.ndarray:
    """Random bytes, looked up in the normal distribution's quantiles: ten times as fast as drawing from it."""
    height, width = (max(round(side / grain), 1) for side in image.shape[:2])
    lots = rng.bit_generator.random_raw(-(-3 * height * width // 8)).view(np.uint8)[: 3 * height * width]
    specks = cv2.LUT(lots.reshape(height, width, 3), np.round(_quantiles() * sigma * 255).astype(np.int16))
    return cv2.add(image, cv2.resize(specks, image.shape[1::-1]), dtype=cv2.CV_8U)


def tone(image: np.ndarray, _: Generator, contrast: float, saturation: float) -> np.ndarray:
    mixing = contrast * (saturation * np.eye(3) + (1 - saturation) * LUMA)
    return cv2.transform(image, np.column_stack([mixing, np.full(3, 118 * (1 - contrast))]))  # mid grey stays


def sharpen(image: np.ndarray, rng: Generator, amount: float) -> np.ndarray:
    return cv2.addWeighted(image, 1 + amount, blur(image, rng, 1.2), -amount, 0)


def jpeg(image: np.ndarray, _: Generator, quality: float) -> np.ndarray:
    encoded = cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, round(quality)])
    return cv2.cvtColor(cv2.imdecode(encoded[1], cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)


EFFECTS: dict[str, Callable[..., np.ndarray]] = {
    each.__name__: each  # type: ignore[misc]
    for each in (exposure, white_balance, vignette, defocus, motion_blur, blur, noise, tone, sharpen, jpeg)
}


def apply(
    image: np.ndarray, effects: Sequence[Effect], stream: Callable[[int], Generator]
) -> tuple[np.ndarray, list[dict[str, Any]]]:
    """The image after the effects, and what was done to it."""
    done = []
    for place, effect in enumerate(effects):
        rng = stream(place)
        if rng.random() < effect.probability:
            drawn = {key: draw(number, rng) for key, number in effect if key not in ("kind", "probability")}
            image = EFFECTS[effect.kind](image, rng, **drawn)
            done.append({"kind": effect.kind, **drawn})
    return image, done
