"""The digits scene. Which digit lies where depends on the seed and the index, and never on the background."""

from dataclasses import dataclass

import cv2
import numpy as np

from synthgen.assets.mnist import DigitLibrary
from synthgen.color import to_bytes
from synthgen.errors import InputError
from synthgen.sampling.sampler import split_of
from synthgen.sampling.streams import Streams, dealt
from synthgen.spec import ColorBackground
from synthgen.spec.colors import draw_colors
from synthgen.spec.digits import DigitsScenario

CLASSES = 10


@dataclass(frozen=True)
class DigitScene:
    split: str
    class_id: int
    digit: int  # its row in the library
    left: int
    top: int
    photo: str | None
    color: tuple[int, ...] | None  # sRGB bytes, where there is no photo


class DigitSampler:
    def __init__(self, scenario: DigitsScenario, assets: DigitLibrary) -> None:
        self.scenario, self.assets = scenario, assets
        source = scenario.files[0] if scenario.files else "the scenario"
        self.white = inside(scenario.corners, scenario.image.width, scenario.image.height)
        self.places = places(self.white, scenario.digits.size, scenario.digits.margin)
        if not len(self.places):
            raise InputError(f"{source}: the digit and its margin fit nowhere in the white area; change `digits`")
        # Each split owns its share of each class's digits, and starts on them again when they run out.
        weights, self.decks = dict(scenario.splits), {}
        for class_id in range(CLASSES):
            rows = Streams(scenario.seed, 0)("decks", class_id).permutation(np.flatnonzero(assets.labels == class_id))
            cuts = np.cumsum(dealt(list(weights.values()), len(rows)))[:-1]
            for split, deck in zip(weights, np.split(rows, cuts)):
                if weights[split] and not len(deck):
                    raise InputError(f"{scenario.mnist}: has too few digits of class {class_id} to give {split} one")
                self.decks[split, class_id] = deck

    def scene(self, index: int) -> DigitScene:
        streams, (split, rank) = Streams(self.scenario.seed, index), split_of(self.scenario, index)
        turn, class_id = divmod(rank, CLASSES)
        deck, background, photos = self.decks[split, class_id], self.scenario.background, self.assets.photos
        top, left = self.places[streams("objects").integers(len(self.places))].tolist()
        photo, color = None, None
        if isinstance(background, ColorBackground):
            color = tuple(to_bytes(draw_colors(background.color, streams("background"), 1))[0].tolist())
        else:  # each class walks through the backgrounds, from starts that are evenly spread
            photo = photos[(turn + class_id * len(photos) // CLASSES) % len(photos)]
        return DigitScene(split, class_id, int(deck[turn % len(deck)]), left, top, photo, color)


def inside(corners: np.ndarray, width: int, height: int) -> np.ndarray:
    """The pixels whose centres lie in a polygon."""
    y, x = np.mgrid[:height, :width] + 0.5
    mask = np.zeros((height, width), bool)
    for (x0, y0), (x1, y1) in zip(corners, np.roll(corners, 1, 0)):
        if y0 != y1:
            mask ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    return mask


def places(white: np.ndarray, size: int, margin: int) -> np.ndarray:
    """(n, 2): the top and left of each square that has its margin of white all round."""
    side, sums = size + 2 * margin, cv2.integral(white.astype(np.uint8))
    counts = sums[side:, side:] - sums[:-side, side:] - sums[side:, :-side] + sums[:-side, :-side]
    return np.argwhere(counts == side * side) + margin
