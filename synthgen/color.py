"""Conversions between sRGB, in which people and files give colours, and the linear light that we render in."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

Rgb = tuple[float, float, float]


def to_linear(srgb: ArrayLike) -> np.ndarray:
    value = np.asarray(srgb, np.float32)
    return np.where(value <= 0.04045, value / 12.92, ((np.maximum(value, 0) + 0.055) / 1.055) ** 2.4)


def to_srgb(linear: ArrayLike) -> np.ndarray:
    value = np.clip(np.asarray(linear, np.float32), 0, 1)
    return np.where(value <= 0.0031308, value * 12.92, 1.055 * value ** (1 / 2.4) - 0.055)


def to_bytes(unit: ArrayLike) -> np.ndarray:
    return (np.clip(np.asarray(unit), 0, 1) * 255 + 0.5).astype(np.uint8)


def rgb(values: ArrayLike) -> Rgb:
    red, green, blue = np.asarray(values, float)[:3].tolist()
    return red, green, blue


def from_hsv(hue: ArrayLike, saturation: ArrayLike, value: ArrayLike) -> np.ndarray:
    """sRGB for hues in turns; the arguments may be arrays."""
    h, s, v = (np.asarray(part)[..., None] for part in (hue, saturation, value))
    k = (np.array([5, 3, 1]) + h * 6) % 6
    return v * (1 - s * np.clip(np.minimum(k, 4 - k), 0, 1))


def hue_weights(degrees: ArrayLike) -> np.ndarray:
    """A turn about the grey axis, as the weights of rgb, gbr and brg."""
    return (1 + 2 * np.cos(np.radians(degrees)[..., None] + np.array([0, 2, -2]) * np.pi / 3)) / 3


@cache
def decoding_table() -> np.ndarray:
    """16-bit linear light for each sRGB byte."""
    return (to_linear(np.arange(256) / 255) * 65535 + 0.5).astype(np.uint16)


@cache
def encoding_table() -> np.ndarray:
    """The sRGB byte for each step of 16-bit linear light."""
    return to_bytes(to_srgb(np.arange(65536) / 65535))
