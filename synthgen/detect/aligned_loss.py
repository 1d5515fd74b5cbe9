"""A loss for the classic head that trains a box's best candidates most (task alignment, Feng et al. 2021).

The classic loss has every anchor within reach learn every box, which spends a small network on ill-suited anchors, and
pulls one candidate two ways where objects overlap.
"""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import softplus

from synthgen.detect.batches import Batch
from synthgen.detect.losses import LEVEL_WEIGHTS, AnchorLoss, Pairs

FIT_POWER, SCORE_POWER = 4, 0.5  # a candidate's alignment is its overlap and its score, to these powers
LEAST_WEIGHT = 0.05  # so that a poor candidate can still become the best
QUIET = -7.0  # an empty candidate whose objectness has a lower logit is left alone, which spares most of the work


class AlignedLoss(AnchorLoss):
    box_gain = 0.1

    def __call__(self, levels: list[Tensor], batch: Batch) -> Tensor:
        pairs = self.pair(levels, batch)
        quality, weight = _align(pairs)
        known = torch.from_numpy(batch.known).to(quality.device)
        by_level = (part.split(pairs.counts) for part in (pairs.place, pairs.class_id, quality))
        scores = [gain * _scores(known, *parts) for gain, *parts in zip(LEVEL_WEIGHTS, levels, *by_level)]
        return self.weigh(pairs, weight, scores)


@torch.no_grad()
def _align(pairs: Pairs) -> tuple[Tensor, Tensor]:
    """The score that each pair should have, and its weight in learning the box and the class."""
    fit = pairs.iou.clamp(min=1e-3)
    owned = fit >= _best(fit, pairs.place * 3 + pairs.level)
    score = pairs.logits[:, 4].sigmoid() * pairs.logits[:, 5:].gather(1, pairs.class_id[:, None])[:, 0].sigmoid()
    alignment = owned * fit**FIT_POWER * score.clamp(min=1e-9) ** SCORE_POWER
    quality = alignment / _best(alignment, pairs.box).clamp(min=1e-30) * _best(fit * owned, pairs.box)
    weight = quality + LEAST_WEIGHT * owned
    return quality, weight * len(LEVEL_WEIGHTS) / weight.sum()


def _best(values: Tensor, groups: Tensor) -> Tensor:
    """For each value, the largest in its group."""
    labels, groups = groups.unique(return_inverse=True)
    return values.new_zeros(len(labels)).scatter_reduce_(0, groups, values, "amax")[groups]


def _scores(known: Tensor, level: Tensor, places: Tensor, class_ids: Tensor, quality: Tensor) -> Tensor:
    """The loss of objectness times class, which is what detections are ranked by. Unlabelled classes have none."""
    rows = level.flatten(0, 3)
    heard = (rows[:, 4] > QUIET).index_fill_(0, places, True).nonzero()[:, 0]
    objectness, classes = rows.index_select(0, heard)[:, 4:].float().tensor_split([1], 1)
    logits = objectness + classes - torch.logaddexp(softplus(objectness), classes)
    cells = torch.searchsorted(heard, places) * known.shape[1] + class_ids
    wanted = logits.new_zeros(logits.numel()).scatter_reduce_(0, cells, quality, "amax").view_as(logits)
    labelled = known[heard // (len(rows) // len(known))].float()
    return cross_entropy(logits, wanted, labelled, reduction="sum") / len(rows)
