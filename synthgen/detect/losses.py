"""The classic YOLOv5 loss, which also learns from images where only some of the classes are labelled."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import softplus

from synthgen.detect.anchors import REACH, STRIDES, AnchorHead, misfit, offset_boxes
from synthgen.detect.batches import Batch
from synthgen.detect.metrics import centred

LEVEL_WEIGHTS = (4.0, 1.0, 0.4)


def complete_iou(first: Tensor, second: Tensor) -> Tensor:
    """CIoU, row by row, of boxes given by their corners (Zheng et al. 2020)."""
    (low, high), (other_low, other_high) = first.chunk(2, 1), second.chunk(2, 1)
    size, other_size = high - low + 1e-7, other_high - other_low + 1e-7
    shared = _area((high.minimum(other_high) - low.maximum(other_low)).clamp(min=0))
    iou = shared / (_area(size) + _area(other_size) - shared + 1e-7)
    diagonal = (high.maximum(other_high) - low.minimum(other_low)).square().sum(1) + 1e-7
    apart = (low + high - other_low - other_high).square().sum(1) / 4
    shape = (torch.atan2(*size.unbind(1)) - torch.atan2(*other_size.unbind(1))).square() * (4 / math.pi**2)
    return iou - apart / diagonal - shape * (shape / (1 + 1e-7 - iou + shape)).detach()


def _area(sizes: Tensor) -> Tensor:
    return sizes[:, 0] * sizes[:, 1]


class Pairs(NamedTuple):
    """Each box with each candidate that may learn it, in the order of the levels."""

    logits: Tensor
    iou: Tensor
    counts: list[int]  # in each level
    box: Tensor
    class_id: Tensor
    level: Tensor
    place: Tensor  # the candidate's, within its level


class AnchorLoss:
    parts = ("box", "objectness", "class")
    box_gain = 0.05

    def __init__(self, head: AnchorHead, class_gain: float, objectness_gain: float) -> None:
        self.anchors = head.anchor_pixels()
        self.gains = torch.tensor([self.box_gain, objectness_gain, class_gain], device=head.anchors.device)

    def assign(self, boxes: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rows of box, anchor and cell, in the order of the levels.

        A box goes to each anchor within reach, or else the nearest one, in its own cell and the two nearest to it.
        """
        misfits = misfit(boxes[:, 2:], self.anchors)
        anchor, box = np.nonzero(((misfits < REACH) | (misfits == misfits.min(1, keepdims=True))).T)
        stride = np.take(STRIDES, anchor // 3)[:, None]
        cell, within = np.divmod(boxes[box, :2] / stride, 1)
        cells = cell[:, None] + np.where(within < 0.5, -1, 1)[:, None] * np.array([[0, 0], [1, 0], [0, 1]])
        pair, which = np.nonzero(((cells >= 0) & (cells < (side // stride)[:, None])).all(2))
        return box[pair], anchor[pair], cells[pair, which].astype(int)

    def __call__(self, levels: list[Tensor], batch: Batch) -> Tensor:
        """The three parts, for an average image."""
        pairs, rows = self.pair(levels, batch), [each.flatten(0, 3) for each in levels]
        weight = pairs.iou.new_tensor([1 / max(count, 1) for count in pairs.counts])[pairs.level]
        qualities = pairs.iou.detach().clamp(min=0).split(pairs.counts)
        objectness = [
            _objectness(row, place, quality, batch.known) * gain
            for row, place, quality, gain in zip(rows, pairs.place.split(pairs.counts), qualities, LEVEL_WEIGHTS)
        ]
        return self.weigh(pairs, weight, objectness)

    def pair(self, levels: list[Tensor], batch: Batch) -> Pairs:
        side, device = batch.pixels.shape[1], levels[0].device
        box, anchor, cell = self.assign(centred(batch.boxes), side)
        level = anchor // 3
        stride = np.take(STRIDES, level)
        across, counts = side // stride, np.bincount(level, minlength=3).tolist()
        flat = ((batch.images[box] * across + cell[:, 1]) * across + cell[:, 0]) * 3 + anchor % 3
        indices = torch.from_numpy(np.stack((box, batch.class_ids[box], level, flat))).to(device).unbind()
        places = indices[-1].split(counts)
        chosen = torch.cat([each.flatten(0, 3).index_select(0, place) for each, place in zip(levels, places)]).float()

        in_cells = np.concatenate((batch.boxes[box], self.anchors[anchor]), 1) / stride[:, None]
        table = np.concatenate((in_cells, cell), 1, dtype=np.float32)
        wanted, anchors, corners = torch.from_numpy(table).to(device).split((4, 2, 2), 1)
        centre, size = offset_boxes(chosen[:, :4].sigmoid(), corners, anchors).chunk(2, 1)
        iou = complete_iou(torch.cat((centre - size / 2, centre + size / 2), 1), wanted)
        return Pairs(chosen, iou, counts, *indices)

    def weigh(self, pairs: Pairs, weight: Tensor, objectness: list[Tensor]) -> Tensor:
        classes = pairs.logits[:, 5:]
        kinds = torch.zeros_like(classes).scatter_(1, pairs.class_id[:, None], 1)
        class_loss = cross_entropy(classes, kinds, reduction="none").mean(1) @ weight
        return torch.stack(((1 - pairs.iou) @ weight, torch.stack(objectness).sum(), class_loss)) * self.gains


def _objectness(rows: Tensor, places: Tensor, quality: Tensor, known: np.ndarray) -> Tensor:
    logits = rows[:, 4].float()
    wanted = torch.zeros_like(logits).scatter_reduce_(0, places, quality, "amax")
    losses = cross_entropy(logits, wanted, reduction="none")
    if not known.all():
        # Where a class is unlabelled, an empty cell may hold one of its objects. All that is certain is that the
        # labelled classes score 0 there, so the loss is -log(1 - objectness * their best probability).
        labelled = torch.from_numpy(known).to(rows.device)[:, None]
        best = rows[:, 5:].unflatten(0, (len(known), -1)).masked_fill(~labelled, -1e4).amax(2).float()
        empty = softplus(logits) - softplus(logits - softplus(best).flatten())
        certain = labelled.all(2).expand_as(best).flatten().index_fill(0, places, True)
        losses = torch.where(certain, losses, empty)
    return losses.mean()
