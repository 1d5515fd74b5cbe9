"""The backgrounds of a digits scenario: which ones a pool holds, and their pixels."""

import fnmatch
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest
from pathlib import Path

import numpy as np

from synthgen.assets import images, library
from synthgen.assets.library import ImageFiles
from synthgen.errors import InputError
from synthgen.spec.digits import DRAWN, POOLS, PoolBackground

DRAWN_COUNT = 600


def choose(given: PoolBackground, files: ImageFiles | None, seed: int) -> list[str]:
    """A larger `count` only adds to the list."""
    names = (
        [f"{given.images}:{n}" for n in range(DRAWN_COUNT)] if files is None else [files[i] for i in range(len(files))]
    )
    places = _places(list(dict.fromkeys(names)), given.views)
    places = [places[i] for i in np.random.default_rng(seed).permutation(len(places))]
    if given.pool:
        parts: list[list[list[str]]] = [[] for _ in POOLS]
        sizes = [0] * len(POOLS)
        for place in places:
            parts[smallest := sizes.index(min(sizes))].append(place)
            sizes[smallest] += len(place)
        places = parts[POOLS.index(given.pool)]
    # Every place shows once before any shows twice.
    found = [name for views in zip_longest(*places) for name in views if name]
    if len(found) < (given.count or 1):
        where = f"pool {given.pool}, a sixth of the {len(names)} images, has" if given.pool else "there are"
        source = given.images if files is None else ", ".join(given.images)
        raise InputError(f"{source}: background.count asks for {given.count or 1}, but {where} only {len(found)}")
    return found[: given.count]


def _places(names: Sequence[str], views: str | None) -> list[list[str]]:
    places: dict[str, list[str]] = {}
    for name in names:
        related = views and fnmatch.fnmatchcase(Path(name).name, views)
        places.setdefault(re.sub(r"\d*\.\w+$", "", name) if related else name, []).append(name)
    return list(places.values())


@lru_cache(maxsize=64)
def pixels(key: str, width: int, height: int) -> np.ndarray:
    """RGBA. The whole photo is scaled to the frame, as in the thesis."""
    kind, _, number = key.partition(":")
    if kind in DRAWN:
        whole = library.tile(key) if kind == "builtin" else _strata(np.random.default_rng(int(number)))
    else:
        whole = images.opaque(images.read_image(key, 4 * max(width, height)))
    return images.resize(whole, width, height)


def _strata(rng: np.random.Generator, side: int = 128) -> np.ndarray:
    """Wavy, grainy layers of earthen colours, which stand in for DTD's `stratified` photos."""
    y, x = np.mgrid[:side, :side] / side
    height = y + rng.normal(0, 0.3) * x + rng.uniform(0, 0.06) * np.sin(rng.uniform(3, 12) * x + rng.uniform(0, 7))
    layers = np.digitize(height % 1, np.sort(rng.random(rng.integers(8, 40))))
    colors = rng.uniform(0.25, 1, (layers.max() + 1, 1)) * np.sort(rng.uniform(110, 240, 3))[::-1]
    rgb = colors[layers] + rng.normal(0, 12, (side, side, 1))
    return np.dstack([rgb.clip(0, 255), np.full((side, side), 255)]).astype(np.uint8)
