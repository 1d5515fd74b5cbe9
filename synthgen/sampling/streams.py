"""Randomness and turn-taking that depend on nothing but the seed and the image's index."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Streams:
    """Each concern draws from its own stream, so that changing one leaves the others as they were."""

    seed: int
    index: int

    def __call__(self, name: str, slot: int = 0, attempt: int = 0) -> np.random.Generator:
        key = (self.index, zlib.crc32(name.encode()), slot, attempt)
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))


def deal(weights: Sequence[float], turn: int) -> tuple[int, int]:
    """Who gets this turn, and how many turns they had before it."""
    had, next_up = _deal(weights, turn)
    return next_up, int(had[next_up])


def dealt(weights: Sequence[float], turns: int) -> list[int]:
    """How many of the first turns each party gets."""
    return _deal(weights, turns)[0].tolist()


def _deal(weights: Sequence[float], turns: int) -> tuple[np.ndarray, int]:
    """A party's k-th turn falls due at (k + 1/2) / share, as in Sainte-Laguë's method.

    That keeps every prefix as near the shares as whole numbers allow. Only the turns due near the last are reckoned.
    """
    shares = np.asarray(weights, float) / sum(weights)
    start = max(turns - len(shares) / 2 - 1 / np.pi, 0)  # no turn falls due at exactly this time
    before, after = (np.floor(time * shares + 0.5).astype(int) for time in (start, start + len(shares) + 2))
    parties = np.repeat(np.arange(len(shares)), after - before)
    ranks = np.arange(len(parties)) + (after - np.cumsum(after - before))[parties]
    order, more = parties[np.argsort((ranks + 0.5) / shares[parties], kind="stable")], turns - before.sum()
    return before + np.bincount(order[:more], minlength=len(shares)), int(order[more])
