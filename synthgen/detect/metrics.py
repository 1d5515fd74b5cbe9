"""COCO's average precision, with counts, a confusion matrix and a bootstrap interval.

Boxes are left, top, right and bottom. Overlap does not change when an axis is stretched, so any unit will do.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

OVERLAPS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)
MOST_PER_CLASS = 100  # COCO scores this many detections of a class in an image


class Truth(NamedTuple):
    boxes: np.ndarray
    class_ids: np.ndarray


class Found(NamedTuple):
    """Detections, the most confident first."""

    boxes: np.ndarray
    class_ids: np.ndarray
    scores: np.ndarray

    def where(self, kept: np.ndarray) -> Found:
        return Found(self.boxes[kept], self.class_ids[kept], self.scores[kept])


def corners(xywh: np.ndarray) -> np.ndarray:
    return np.concatenate((xywh[:, :2] - xywh[:, 2:] / 2, xywh[:, :2] + xywh[:, 2:] / 2), 1)


def centred(boxes: np.ndarray) -> np.ndarray:
    return np.concatenate(((boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]), 1)


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The intersection over union of every pair."""
    sides = (np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])).clip(0)
    shared = sides[..., 0] * sides[..., 1]
    areas = [(boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1]) for boxes in (first, second)]
    return shared / np.maximum(areas[0][:, None] + areas[1] - shared, 1e-18)


def match(overlap: np.ndarray, thresholds: np.ndarray = OVERLAPS) -> np.ndarray:
    """(detection, threshold): the object it takes, or -1. Each in turn takes the free one that it overlaps most."""
    taken = np.full((len(overlap), len(thresholds)), -1)
    free = np.ones((len(thresholds), overlap.shape[1]), bool)
    levels = np.arange(len(thresholds))
    for row in np.flatnonzero(overlap.max(1, initial=0) >= thresholds.min()):
        offered = free * overlap[row]
        best = offered.shape[1] - 1 - offered[:, ::-1].argmax(1)  # pycocotools gives a tie to the last
        hit = offered[levels, best] >= thresholds
        taken[row, hit] = best[hit]
        free[levels[hit], best[hit]] = False
    return taken


def match_classes(found: Found, truth: Truth, thresholds: np.ndarray = OVERLAPS) -> np.ndarray:
    return match(overlaps(found.boxes, truth.boxes) * (found.class_ids[:, None] == truth.class_ids), thresholds)


@dataclass
class Ranking:
    """One class's detections in all images, the most confident first."""

    images: np.ndarray
    scores: np.ndarray
    hits: np.ndarray  # threshold, detection
    objects: np.ndarray  # how many each image holds

    def precisions(self, weights: np.ndarray | None = None) -> np.ndarray:
        """(threshold, recall): the best precision at that recall or beyond. `weights` counts each image so often."""
        weights = np.ones(len(self.objects), int) if weights is None else weights
        curves = np.full((len(OVERLAPS), len(RECALLS)), np.nan)
        if total := self.objects @ weights:
            counted = weights[self.images]
            so_far = counted.cumsum()
            for curve, hits in zip(curves, self.hits):
                true = counted[hits].cumsum()  # precision peaks only at hits
                best = np.maximum.accumulate((true / so_far[hits].clip(1))[::-1])[::-1]
                curve[:] = np.append(best, 0)[np.searchsorted(true / total, RECALLS)]
        return curves


def rank(found: Sequence[Found], truths: Sequence[Truth], classes: int) -> list[Ranking]:
    objects = np.array([np.bincount(truth.class_ids, minlength=classes) for truth in truths])
    # COCO's limit would cap the recall on a shelf with more of one product than that.
    limit = MOST_PER_CLASS if objects.max() <= MOST_PER_CLASS else np.inf
    hits = np.concatenate([match_classes(*pair) >= 0 for pair in zip(found, truths)])
    images = np.repeat(np.arange(len(found)), [len(each.scores) for each in found])
    class_ids, scores = np.concatenate([f.class_ids for f in found]), np.concatenate([f.scores for f in found])
    rankings = []
    for class_id in range(classes):
        rows = np.flatnonzero(class_ids == class_id)
        rows = rows[np.arange(len(rows)) - np.searchsorted(images[rows], images[rows]) < limit]
        rows = rows[np.argsort(-scores[rows], kind="stable")]
        rankings.append(Ranking(images[rows], scores[rows], hits[rows].T.copy(), objects[:, class_id]))
    return rankings


def mean_ap(rankings: Sequence[Ranking], weights: np.ndarray | None = None) -> tuple[float, float]:
    """mAP50 and mAP50-95, over the classes that have objects."""
    averages = np.array([ranking.precisions(weights).mean(1) for ranking in rankings])
    averages = averages[~np.isnan(averages[:, 0])]
    return (float(averages[:, 0].mean()), float(averages.mean())) if len(averages) else (np.nan, np.nan)


def intervals(rankings: Sequence[Ranking], draws: int = 500) -> list[list[float]]:
    """The 95% intervals of mAP50 and mAP50-95, from drawing the images again with replacement."""
    random, count = np.random.default_rng(0), len(rankings[0].objects)
    means = [mean_ap(rankings, np.bincount(random.integers(count, size=count), minlength=count)) for _ in range(draws)]
    return np.nanpercentile(means, (2.5, 97.5), axis=0).T.tolist()


def confusion(found: Sequence[Found], truths: Sequence[Truth], classes: int) -> np.ndarray:
    """(true class, found class) at an overlap of 0.5. The last row and column are the background."""
    matrix = np.zeros((classes + 1, classes + 1), int)
    for detections, truth in zip(found, truths):
        taken = match_classes(detections, truth, OVERLAPS[:1])[:, 0]
        # Only what found no partner of its own class may pair with another, so the diagonal is the true positives.
        spare, missed = taken < 0, ~np.isin(np.arange(len(truth.boxes)), taken)
        taken[spare] = match(overlaps(detections.boxes[spare], truth.boxes) * missed, OVERLAPS[:1])[:, 0]
        np.add.at(matrix, (np.append(truth.class_ids, classes)[taken], detections.class_ids), 1)
        np.add.at(matrix[:, classes], np.delete(truth.class_ids, taken[taken >= 0]), 1)
    return matrix
