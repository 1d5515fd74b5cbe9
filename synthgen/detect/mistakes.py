"""The worst misses and false alarms of an evaluation."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from synthgen.detect.metrics import OVERLAPS, Found, match_classes, overlaps
from synthgen.detect.sources import Source

MOST = 12


@dataclass
class Mistake:
    image: str
    name: str
    box: list[float]  # left, top, right, bottom, from 0 to 1
    confidence: float  # of a miss: the most that the model gave it
    note: str


def worst(source: Source, found: Sequence[Found], names: list[str], conf: float) -> tuple[list[Mistake], list[Mistake]]:
    """The missed objects with the least confidence, large ones first, and the false alarms with the most."""
    misses, alarms = [], []
    for image, truth, each in zip(map(str, source.images), source.truths, found):
        taken = match_classes(each, truth, OVERLAPS[:1])[:, 0]
        overlap, sure = overlaps(each.boxes, truth.boxes), each.scores >= conf
        for index in np.setdiff1d(np.arange(len(truth.boxes)), taken[sure]):
            best = float(each.scores[taken == index].max(initial=0))
            rivals = each.class_ids[sure & (overlap[:, index] >= 0.5) & (each.class_ids != truth.class_ids[index])]
            note = f"taken for {names[rivals[0]]}" if len(rivals) else "too unsure" if best else "not found"
            misses.append(Mistake(image, names[truth.class_ids[index]], truth.boxes[index].tolist(), best, note))
        for index in np.flatnonzero(sure & (taken < 0))[:MOST]:
            note = _cause(overlap[index], truth.class_ids, each.class_ids[index], names)
            name, score = names[each.class_ids[index]], float(each.scores[index])
            alarms.append(Mistake(image, name, each.boxes[index].tolist(), score, note))
    return (
        heapq.nsmallest(MOST, misses, lambda miss: (miss.confidence, -np.subtract(miss.box[2:], miss.box[:2]).prod())),
        heapq.nlargest(MOST, alarms, lambda alarm: alarm.confidence),
    )


def _cause(overlap: np.ndarray, class_ids: np.ndarray, claimed: int, names: list[str]) -> str:
    if overlap.max(initial=0) < 0.1:
        return "nothing is labelled there"
    if class_ids[overlap.argmax()] != claimed:
        return f"on a {names[class_ids[overlap.argmax()]]}"
    return "a second box" if overlap.max() >= 0.5 else "a poor fit"
