"""Tilkin's split: images are grouped by the class of their first label, and each group is shared out."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from synthgen.dataset.copies import copy, named, new_folder
from synthgen.dataset.description import data_yaml
from synthgen.dataset.layout import DATA_YAML, SPLITS
from synthgen.dataset.photos import content_hash
from synthgen.dataset.reading import Dataset, Item
from synthgen.dataset.rows import read_lines
from synthgen.errors import InputError

SHARES = (60, 20, 20)


def split(
    path: str | os.PathLike[str] | Dataset,
    out: str | os.PathLike[str] | None = None,
    shares: Sequence[float] = SHARES,
    seed: int = 0,
) -> Dataset:
    """Copy all of a data set's images into new train, val and test splits, by default in `./<name>-split`."""
    if len(shares) != 3 or not all(0 <= share < np.inf for share in shares) or not shares[0]:
        raise InputError(f"the shares are {tuple(shares)}; give train (above 0), val and test, such as 60 20 20")
    if seed < 0:
        raise InputError(f"the seed is {seed}; it cannot be negative")
    dataset = Dataset(path)
    if not dataset:
        raise InputError(f"{dataset.root}: has no finished images")
    out = Path(out or f"{dataset.root.name}-split")
    with new_folder(out, dataset) as folder:
        places = dict(deal(_strata(dataset), shares, seed))
        used = [name for name in SPLITS if name in places.values()]
        for name in used:
            (folder / "images" / name).mkdir(parents=True)
            (folder / "labels" / name).mkdir(parents=True)
        for item, stem in named(dataset.items()):
            copy(item.image, folder / "images" / places[item] / f"{stem}{item.image.suffix}")
            rows = (line.split() for line in (read_lines(item.label) if item.label.exists() else []))
            text = "".join(" ".join(row[:5] if dataset.description.keypoints else row) + "\n" for row in rows if row)
            (folder / "labels" / places[item] / f"{stem}.txt").write_bytes(text.encode())
        (folder / DATA_YAML).write_bytes(data_yaml(dataset.names, used, dataset.synthetic, dataset.augment))
    return Dataset(out)


def _strata(dataset: Dataset) -> list[list[list[Item]]]:
    """For each first class, and for empty images, its pictures. Copies of a picture stay together."""
    copies: dict[bytes, list[Item]] = {}
    strata = defaultdict(list)
    for item, labels in zip(dataset.items(), dataset.all_labels()):
        digest = content_hash(item.image)
        if digest not in copies:
            strata[labels.class_ids[0] if len(labels.class_ids) else -1].append(copies.setdefault(digest, []))
        copies[digest].append(item)
    return [strata[class_id] for class_id in sorted(strata)]


def deal(strata: list[list[list[Item]]], shares: Sequence[float], seed: int) -> Iterator[tuple[Item, str]]:
    random, wanted = np.random.default_rng(seed), np.array(shares) / sum(shares)
    owed = np.zeros(3)  # what rounding has kept from each split so far
    for pictures in strata:
        exact = wanted * len(pictures)
        counts = np.floor(exact + 1e-9).astype(int)
        claims = np.where(exact - counts > 1e-9, owed + exact - counts, -np.inf)
        if not counts[0]:  # a class that training never sees cannot be learnt
            claims[0] = np.inf
        counts[np.argsort(-claims, kind="stable")[: len(pictures) - counts.sum()]] += 1
        owed += exact - counts
        for picture, place in zip(pictures, random.permutation(np.repeat(range(3), counts))):
            yield from ((item, SPLITS[place]) for item in picture)
