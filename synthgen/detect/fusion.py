"""One set of boxes from the candidates that an image gave at several sizes.

A detector that was trained on renders cannot know how large the photos' objects will be, so it looks at each size, and
each has a say by how near the object then is to the sizes that it learnt. A false alarm seldom survives both.
"""

from collections.abc import Callable, Sequence

import numpy as np

from synthgen.detect.metrics import Found, overlaps

SMALL = 56  # pixels, below which a view's say fades
LARGE = 0.45  # and this share of the training size, above which it does
AGREEING = 0.55  # the overlap of candidates that stand for one object
SURENESS = 6  # a candidate counts towards the fused box by its confidence to this power
WITHIN = 0.85  # the share of a box that lies in a surer one of its class, for it to count as a part


def fuse(
    views: Sequence[Found], frames: Sequence[np.ndarray], trained: int, suppress: Callable[[Found], Found]
) -> Found:
    """`frames` has the image's width and height in each view, and `trained` is the training size."""
    says = [_say(view.boxes, frame, trained) for view, frame in zip(views, frames)]
    weighted = [view._replace(scores=view.scores * say) for view, say in zip(views, says)]
    leaders = suppress(Found(*map(np.concatenate, zip(*weighted))))
    boxes = np.zeros_like(leaders.boxes)
    votes, scores, voices = np.zeros((3, len(boxes)))
    for view, frame, say in zip(views, frames, says):
        agreeing = (overlaps(leaders.boxes, view.boxes) > AGREEING) & (leaders.class_ids[:, None] == view.class_ids)
        weights, voice = agreeing * (view.scores**SURENESS * say), _say(leaders.boxes, frame, trained)
        boxes, votes = boxes + weights @ view.boxes, votes + weights.sum(1)
        scores, voices = scores + voice * (agreeing * view.scores).max(1, initial=0), voices + voice
    fused = Found(boxes / votes[:, None], leaders.class_ids, (scores / voices).astype(np.float32))
    return _doubting_parts(suppress(fused))


def _doubting_parts(found: Found) -> Found:
    """A close look takes a piece of a large object for a partly hidden one. The most confident come first."""
    low, high = found.boxes[:, :2], found.boxes[:, 2:]
    shared = (np.minimum(high[:, None], high) - np.maximum(low[:, None], low)).clip(0).prod(2)
    inside = (shared > WITHIN * (high - low).prod(1)[:, None]) & (found.class_ids[:, None] == found.class_ids)
    doubted = found._replace(scores=np.where(np.tril(inside, -1).any(1), found.scores / 2, found.scores))
    return doubted.where(np.argsort(-doubted.scores, kind="stable"))


def _say(boxes: np.ndarray, frame: np.ndarray, trained: int) -> np.ndarray:
    sides = (boxes[:, 2:] - boxes[:, :2]) * frame
    return (np.minimum(np.sqrt(sides.prod(1)) / SMALL, 1) * np.minimum(LARGE * trained / sides.max(1), 1)) ** 3 + 1e-4
