"""The settings of one run: the user's choices, with the rest taken from the recipe and the data."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from synthgen.dataset.photos import read_header
from synthgen.dataset.reading import spread
from synthgen.detect.recipes import Jitter, Recipe
from synthgen.detect.sources import Source
from synthgen.errors import InputError

log = logging.getLogger(__name__)

MOST_SIDE = 4096
SMALL_OBJECT = 24  # pixels; nine objects in ten should be larger
RENDER_SIDE = 256  # for renders whose scale means nothing
TINY = 128  # pixels; see `Recipe.tiny_jitter`
LARGER_VIEWS = (1.375, 1.75, 2.125, 2.625, 3.125)
LARGEST_VIEW = 1024
MIDDLE_CLOSE_UP = 1.5  # close-ups enlarge small objects by at least about this much
IMAGES_SHOWN = 120_000  # in a run of the default length


@dataclass(frozen=True)
class Plan:
    model: str
    names: list[str]
    weights: str | None  # their file's SHA-256
    recipe: Recipe
    jitter: Jitter
    imgsz: int
    sizes: list[int]  # for prediction
    batch: int
    epochs: int | None
    minutes: float | None
    patience: int
    frozen_layers: int
    shares: list[float]
    images: int
    seed: int


def check(**numbers: tuple[float | None, float, float]) -> None:
    """Each is a value, or None, with the least and the most that it may be."""
    for name, (value, least, most) in numbers.items():
        if value is not None and not least <= value <= most:
            raise InputError(f"{name} must be from {least:,} to {most:,}, not {value}")


def rounded(side: int, stride: int) -> int:
    if side % stride:
        log.info("The image size must be a multiple of %d, so it is %d", stride, side + -side % stride)
    return side + -side % stride


def allowed(sources: Sequence[Source], change: str) -> bool:
    """No data set may forbid the change. Mirroring and hue also need one that allows it, for every class."""
    said = [getattr(source.dataset.augment, change) for source in sources]
    vouched = np.any([source.known & bool(word) for source, word in zip(sources, said)], 0)
    shown = np.any([source.counts() for source in sources], 0)
    return False not in said and (change == "zoom" or bool(np.all(vouched | ~shown)))


def jitter_for(recipe: Recipe, sources: Sequence[Source], side: int = RENDER_SIDE) -> Jitter:
    jitter = recipe.tiny_jitter if recipe.tiny_jitter and side < TINY else recipe.jitter
    if not scale_free(recipe, sources):
        jitter = replace(jitter, closer=0.0)
    for change in ("mirror", "zoom", "hue"):
        if recipe.obeys_data and not allowed(sources, change):
            # Washing a colour out confuses two flavours as surely as turning it does.
            paler = {"saturation": min(jitter.saturation, 0.3)} if change == "hue" else {}
            jitter = replace(jitter, **{change: 0.0}, **paler)  # type: ignore[arg-type]
        elif getattr(jitter, change) and any(getattr(source.dataset.augment, change) is False for source in sources):
            log.warning("warning: the %s recipe changes %s, which the data forbids", recipe.name, change)
    return jitter


def shares_for(recipe: Recipe, sources: Sequence[Source], mix: Sequence[float] | None) -> list[float]:
    if mix is not None:
        if len(mix) != len(sources) or not all(0 < part < math.inf for part in mix):
            raise InputError(f"mix needs one positive number for each of the {len(sources)} data sets, not {list(mix)}")
        return [part / sum(mix) for part in mix]
    shares = np.array([len(source) for source in sources]) / sum(map(len, sources))
    real = np.array([not source.dataset.synthetic for source in sources])
    if 0 < (photos := shares[real].sum()) < recipe.photo_share:
        shares *= np.where(real, recipe.photo_share / photos, (1 - recipe.photo_share) / (1 - photos))
    return shares.tolist()


def box_sizes(sources: Sequence[Source], most: int = 200) -> tuple[np.ndarray, int]:
    """Widths and heights, as shares of their image's longer side, from some of the images; and the longest side."""
    sizes, longest = [], 0
    for source in sources:
        for index in spread(len(source), most):
            frame, boxes = np.array(read_header(source.images[index])[:2]), source.truths[index].boxes
            sizes.append((boxes[:, 2:] - boxes[:, :2]) * frame / frame.max())
            longest = max(longest, int(frame.max()))
    return np.concatenate(sizes), longest


def side_for(sizes: np.ndarray, longest: int) -> int:
    """From 320 to 640 px, as small objects need, and no more than the images have, unless they are tiny."""
    small = np.percentile(np.sqrt(sizes.prod(1)), 10) if len(sizes) else 1
    needed = SMALL_OBJECT / max(small, 1e-6)
    side = min(np.clip(needed, 320, 640), max(longest, np.clip(needed, 64, TINY)))
    return math.ceil(side / 32) * 32


def scale_free(recipe: Recipe, sources: Sequence[Source]) -> bool:
    """Whether renders teach it the objects at all sizes, and say nothing of their size in photos."""
    return recipe.obeys_data and allowed(sources, "zoom") and any(source.dataset.synthetic for source in sources)


def training_side(recipe: Recipe, sources: Sequence[Source], sizes: np.ndarray, longest: int) -> int:
    if not scale_free(recipe, sources):
        return side_for(sizes, longest)
    photos = [source for source in sources if not source.dataset.synthetic]
    needed = math.ceil(side_for(*box_sizes(photos)) / MIDDLE_CLOSE_UP / 32) * 32 if photos else 0
    return max(needed, min(RENDER_SIDE, side_for(sizes, longest)))


def prediction_sizes(recipe: Recipe, sources: Sequence[Source], side: int) -> list[int]:
    larger = [round(side * factor / 32) * 32 for factor in LARGER_VIEWS if scale_free(recipe, sources)]
    return [side, *(each for each in larger if each <= LARGEST_VIEW)]


def epochs_for(recipe: Recipe, images: int) -> int:
    return recipe.epochs or int(np.clip(round(IMAGES_SHOWN / images), 10, 300))
