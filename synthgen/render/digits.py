"""From a digits scene to the cards that the server lays over one another."""

from functools import cache

import numpy as np

from synthgen.assets import pools
from synthgen.blender.cards import Card
from synthgen.blender.client import Server
from synthgen.frame import Frame
from synthgen.sampling.digits import DigitSampler, DigitScene


def render(scene: DigitScene, sampler: DigitSampler, server: Server) -> Frame:
    (height, width), size = sampler.white.shape, sampler.scenario.digits.size
    if scene.photo is None:
        background = np.full((height, width, 4), (*(scene.color or ()), 255), np.uint8)
    else:
        background = pools.pixels(scene.photo, width, height)
    white = np.repeat(sampler.white[..., None] * np.uint8(255), 4, 2)
    grey = 255 - _scaled(sampler.assets.pixels[scene.digit], size)
    digit = np.dstack([grey, grey, grey, np.full_like(grey, 255)])
    cards = [Card(background), Card(white), Card(digit, scene.left, scene.top, 1)]
    pixels = server.ask("lay", cards, width, height)
    return Frame(np.ascontiguousarray(pixels[..., :3]), pixels[..., 3])


def _scaled(ink: np.ndarray, size: int) -> np.ndarray:
    """Each new pixel is the mean of the area that it covers. Whole numbers make that the same on every machine."""
    total = _overlaps(ink.shape[0], size) @ ink @ _overlaps(ink.shape[1], size).T
    return ((total + ink.size // 2) // ink.size).astype(np.uint8)


@cache
def _overlaps(old: int, new: int) -> np.ndarray:
    """(new, old): how much of each old pixel lies in each new one, in units of 1 / new."""
    starts, others = np.arange(new)[:, None] * old, np.arange(old) * new
    return (np.minimum(starts + old, others + new) - np.maximum(starts, others)).clip(0)
