"""The figures behind a report. Every label is read; images and records, which cost far more, are sampled."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from synthgen.dataset.photos import content_hash, read_header, read_pixels
from synthgen.dataset.reading import Dataset, Item
from synthgen.dataset.verify import orphans
from synthgen.errors import InputError

SAMPLED = 500
MOST_PAIRED = 300  # boxes of one image that are compared with each other


class Case(NamedTuple):
    message: str
    item: Item | None = None  # an image that shows it


@dataclass
class Survey:
    dataset: Dataset
    items: list[Item]
    # One row a box:
    places: np.ndarray  # its image's place in `items`
    class_ids: np.ndarray
    boxes: np.ndarray  # centre x, centre y, width, height, from 0 to 1
    # From the sample:
    sampled: int = 0
    sizes: Counter[tuple[int, int]] = field(default_factory=Counter)
    measures: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    cases: defaultdict[str, list[Case]] = field(default_factory=lambda: defaultdict(list))

    def rows(self, place: int) -> slice:
        """An image's rows."""
        return slice(*np.searchsorted(self.places, (place, place + 1)))

    def per_image(self) -> np.ndarray:
        return np.bincount(self.places, minlength=len(self.items))

    def per_class(self) -> dict[str, np.ndarray]:
        """For each split, the boxes of each class."""
        splits = np.array([item.split for item in self.items])[self.places]
        classes = len(self.dataset.names)
        return {split: np.bincount(self.class_ids[splits == split], minlength=classes) for split in self.dataset.splits}

    def box_sizes(self) -> np.ndarray:
        """The square root of the share of the image that each box covers."""
        return np.sqrt(self.boxes[:, 2] * self.boxes[:, 3])


def sample(count: int, most: int) -> list[int]:
    """Random and repeatable. Even steps would keep time with classes that were dealt in turn."""
    return sorted(np.random.default_rng(0).permutation(count)[:most].tolist())


def survey(dataset: Dataset) -> Survey:
    items = dataset.items()
    if not items:
        raise InputError(f"{dataset.root}: has no finished images")
    class_ids, boxes, bad, unlabelled = [], [], [], []
    for item in items:
        labels, problems = dataset.rows(item)
        class_ids.append(labels.class_ids)
        boxes.append(labels.boxes)
        bad += [Case(problem, item) for problem in problems]
        if not len(labels.class_ids) and not item.label.exists():
            unlabelled.append(Case(str(item.image), item))
    places = np.repeat(np.arange(len(items)), [len(ids) for ids in class_ids])
    found = Survey(dataset, items, places, np.concatenate(class_ids), np.concatenate(boxes))
    found.cases.update(bad_rows=bad, unlabelled=unlabelled, orphans=[Case(message) for message in orphans(dataset)])
    _look_at_images(found)
    return found


def _look_at_images(found: Survey) -> None:
    by_content: dict[bytes, Item] = {}
    for place in sample(len(found.items), SAMPLED):
        item, boxes = found.items[place], found.boxes[found.rows(place)]
        found.sampled += 1
        _measure_overlaps(found, item, boxes)
        try:
            twin = by_content.setdefault(content_hash(item.image), item)
            (width, height, _), pixels = read_header(item.image), read_pixels(item.image, least=64)
            record = found.dataset.record(item)
        except InputError as error:
            found.cases["unreadable"].append(Case(str(error)))
            continue
        if twin.split != item.split:
            found.cases["leaks"].append(Case(f"{item.image} in {item.split}, and {twin.image} in {twin.split}", item))
        step = max(min(pixels.shape[:2]) // 64, 1)
        grey = pixels[::step, ::step] @ np.array([0.299, 0.587, 0.114]) / 255
        sides = boxes[:, 2:] * (width, height)
        found.sizes[width, height] += 1
        found.measures["brightness"].append(grey.mean())
        found.measures["contrast"].append(grey.std())
        found.measures["shape"] += (sides[:, 0] / sides[:, 1]).tolist()
        found.measures["visible"] += [one["visible"] for one in record["objects"]] if record else []
        if grey.std() < 0.005 and len(boxes):
            found.cases["blank"].append(Case(str(item.image), item))
        if (sides < 3 - 0.01).any():
            found.cases["tiny"].append(Case(f"{item.label}: {sides.min():.1f} px", item))


def _measure_overlaps(found: Survey, item: Item, boxes: np.ndarray) -> None:
    boxes = boxes[:MOST_PAIRED]
    low, high, areas = boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2] * boxes[:, 3]
    shared = (np.minimum(high[:, None], high) - np.maximum(low[:, None], low)).clip(0).prod(2)
    np.fill_diagonal(shared, 0)
    found.measures["overlap"] += (shared.max(1, initial=0) / areas).tolist()
    if (shared > 0.95 * (areas[:, None] + areas - shared)).any():
        found.cases["doubles"].append(Case(str(item.label), item))
