"""Labelled images from one or more data sets, with their classes matched by name."""

import hashlib
import logging
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from synthgen.dataset.layout import Record
from synthgen.dataset.photos import content_hash
from synthgen.dataset.reading import Dataset, Item
from synthgen.dataset.verify import refuse_mixture
from synthgen.detect.metrics import Truth, corners
from synthgen.errors import InputError

log = logging.getLogger(__name__)


@dataclass
class Source:
    """One split of one data set, in the model's class ids. Boxes are from 0 to 1."""

    dataset: Dataset
    split: str
    images: list[Path]
    truths: list[Truth]
    prints: list[int]  # of the image files
    known: np.ndarray  # for each class, whether an object of it would have been labelled

    def __len__(self) -> int:
        return len(self.images)

    def record(self, index: int) -> Record | None:
        return self.dataset.record(Item(self.images[index], Path(), self.split))

    def counts(self) -> np.ndarray:
        class_ids = np.concatenate([truth.class_ids for truth in self.truths])
        return np.bincount(class_ids, minlength=len(self.known))

    def without(self, prints: set[int]) -> Source:
        kept = [index for index, value in enumerate(self.prints) if value not in prints]
        images, truths, left = ([getattr(self, key)[i] for i in kept] for key in ("images", "truths", "prints"))
        return replace(self, images=images, truths=truths, prints=left)

    def digest(self) -> str:
        """It changes with any image or label, and not when the folder moves."""
        summed = hashlib.sha256(np.array(self.prints).tobytes())
        for truth in self.truths:
            summed.update(truth.class_ids.tobytes() + truth.boxes.tobytes() + b"\n")
        return summed.hexdigest()


def fingerprint(path: Path) -> int:
    """It follows a file through copying and renaming."""
    return int.from_bytes(content_hash(path)[:8], signed=True)


def read(dataset: Dataset, split: str, names: list[str]) -> Source:
    """Labels of a class that is not in `names` are left out."""
    items: list[Item] = dataset.items(split)
    if not items:
        raise InputError(f"{dataset.root}: has no {split} images; it has {', '.join(dataset.splits) or 'none at all'}")
    places = {name: place for place, name in enumerate(names)}
    new_ids = np.array([places.get(name, -1) for name in dataset.names])
    truths = []
    for class_ids, boxes in dataset.all_labels(items):
        renamed = new_ids[class_ids]
        truths.append(Truth(corners(boxes[renamed >= 0].astype(float)), renamed[renamed >= 0]))
    images = [item.image for item in items]
    with ThreadPoolExecutor(4) as pool:
        prints = list(pool.map(fingerprint, images))
    return Source(dataset, split, images, truths, prints, np.isin(np.arange(len(names)), new_ids))


def united(*lists: Sequence[str]) -> list[str]:
    """All the names, each where it first appears."""
    names = list(dict.fromkeys(name for each in lists for name in each))
    spellings: dict[str, str] = {}
    for name in names:
        first = spellings.setdefault(re.sub(r"[\s_-]", "", name).casefold(), name)
        if first != name and not any(first in each and name in each for each in lists):
            log.warning("warning: %r and %r are two classes; spell them alike if they are one", first, name)
    return names


def for_training(datasets: Sequence[Dataset], names: list[str]) -> list[Source]:
    for dataset in datasets:
        refuse_mixture(dataset)
    sources = [read(dataset, "train", names) for dataset in datasets]
    total = sum(source.counts() for source in sources)
    if not np.any(total):
        raise InputError(f"{', '.join(str(dataset.root) for dataset in datasets)}: no training image has a label")
    for source in sources:
        # Photos often share a data.yaml with the full list of classes, though only some were labelled.
        if not source.dataset.synthetic and (counts := source.counts()).any():
            source.known &= (counts > 0) | (total == 0)
    if absent := [name for name, count in zip(names, np.asarray(total)) if not count]:
        log.warning("warning: no training image shows %s", ", ".join(absent))
    return sources


def for_validation(training: Sequence[Source], given: Sequence[Dataset], names: list[str]) -> list[Source]:
    """The given data, or else the training sets' `val` splits: the photos alone if there are any."""
    sources = []
    for dataset in given:
        source = read(dataset, "train" if dataset.splits == ["train"] else "val", names)
        if not source.counts().any():
            raise InputError(f"{dataset.root}: its {source.split} images have no label of {', '.join(names[:20])}")
        sources.append(source)
    for trained in training if not given else []:
        if "val" in trained.dataset.splits:
            source = read(trained.dataset, "val", names)
            sources.append(replace(source, known=trained.known | (source.counts() > 0)))
    seen = {value for source in training for value in source.prints}
    for source in sources:
        if repeated := sum(value in seen for value in source.prints):
            log.warning(
                "warning: %s: %d validation images are also trained on, so they do not pick the epoch",
                *(source.dataset.root, repeated),
            )
    sources = [source for source in (source.without(seen) for source in sources) if len(source)]
    photos = [source for source in sources if not source.dataset.synthetic]
    sources = photos if not given and any(source.counts().any() for source in photos) else sources
    return sources if any(source.counts().any() for source in sources) else []
