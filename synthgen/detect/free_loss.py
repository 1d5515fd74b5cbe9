"""The loss of ultralytics' anchor-free detectors, with task-aligned assignment.

It gives the values of their `v8DetectionLoss`. That builds tables of every box against every cell; this lists only
the cells inside each box, and leaves out the classes that an image is not labelled for.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from synthgen.detect.batches import Batch
from synthgen.detect.losses import complete_iou
from synthgen.detect.metrics import centred, corners
from synthgen.detect.network import Network, distances

GAINS = (7.5, 0.5, 1.5)
CELLS_PER_BOX = 10


class FreeLoss:
    parts = ("box", "class", "sides")

    def __init__(self, network: Network) -> None:
        self.network, self.bins = network, network.head.reg_max

    def __call__(self, levels: list[Tensor], batch: Batch) -> Tensor:
        """The three parts, for an average image."""
        values = torch.cat([level.flatten(1, 2) for level in levels], 1)
        sides, kinds = values.flatten(0, 1).split((4 * self.bins, values.shape[2] - 4 * self.bins), 1)
        kinds = kinds.float()
        centres, strides = self.network.points(levels)
        boxes, class_ids = (torch.from_numpy(each).to(values.device) for each in (batch.boxes, batch.class_ids))
        box, place, quality = self._assign(batch, boxes, class_ids, sides.detach(), kinds.detach(), centres, strides)
        centre, stride, total = centres[place % len(centres)], strides[place % len(centres)], quality.sum().clamp(min=1)

        empty = softplus(kinds)
        if not batch.known.all():
            labelled = torch.from_numpy(batch.known).to(values.device).repeat_interleave(len(centres), 0)
            empty = empty * labelled.index_fill(0, place, True)
        class_loss = empty.sum() - (kinds[place, class_ids[box]] * quality).sum()

        chosen, wanted = sides.index_select(0, place).float(), boxes[box] / stride
        box_loss = 1 - complete_iou(self._boxes(chosen, centre), wanted)
        reach = torch.cat((centre - wanted[:, :2], wanted[:, 2:] - centre), 1)
        side_loss = self._side_loss(chosen, reach, stride / batch.pixels.shape[1])
        parts = torch.stack(((box_loss * quality).sum(), class_loss, (side_loss * quality).sum()))
        return parts * parts.new_tensor(GAINS) / total

    def _boxes(self, sides: Tensor, centres: Tensor) -> Tensor:
        before, after = distances(sides, self.bins).chunk(2, 1)
        return torch.cat((centres - before, centres + after), 1)

    def _side_loss(self, logits: Tensor, reach: Tensor, cell_share: Tensor) -> Tensor:
        if self.bins == 1:
            return ((logits - reach).abs() * cell_share).mean(1)
        # The two bins on either side of the true distance share it.
        bins = torch.arange(self.bins, device=logits.device)
        wanted = (1 - (reach.clamp(0, self.bins - 1.01)[..., None] - bins).abs()).clamp(min=0)
        return -(logits.unflatten(1, (4, self.bins)).log_softmax(2) * wanted).sum(2).mean(1)

    def _assign(
        self,
        batch: Batch,
        boxes: Tensor,
        class_ids: Tensor,
        sides: Tensor,
        kinds: Tensor,
        centres: Tensor,
        strides: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The box, the place among all images' cells, and the score to reach, of each cell that is to find a box."""
        pairs = inside(batch.boxes, self.network.strides, batch.pixels.shape[1])
        places = batch.images[pairs[0]] * len(centres) + pairs[1]
        box, cell, place = (torch.from_numpy(each).to(boxes.device) for each in (*pairs, places))
        found = self._boxes(sides.index_select(0, place).float(), centres[cell]) * strides[cell]
        overlap = complete_iou(boxes[box], found).clamp(min=0)
        fitness = kinds[place, class_ids[box]].sigmoid().sqrt() * overlap**6
        rows, quality = best_pairs(pairs[0], places, overlap.cpu().numpy(), fitness.cpu().numpy())
        kept = torch.from_numpy(rows).to(boxes.device)
        return box[kept], place[kept], torch.from_numpy(quality).to(boxes.device)


def inside(boxes: np.ndarray, strides: list[int], side: int) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a box and a cell whose centre it holds. A small box is first widened to the second level's stride."""
    xywh = centred(boxes)
    xywh[:, 2:] = xywh[:, 2:].clip(strides[1])
    stride = np.array(strides)[:, None]
    across = side // stride
    edges = corners(xywh)[:, None] / stride - 0.5
    first, last = (np.floor(edges[..., :2]) + 1).clip(0), np.ceil(edges[..., 2:]).clip(None, across)
    first, extent = first.astype(int).reshape(-1, 2), (last - first).clip(0).astype(int).reshape(-1, 2)
    counts = extent.prod(1)
    patch = np.repeat(np.arange(len(counts)), counts)  # one for each box and level
    row, column = np.divmod(np.arange(len(patch)) - (counts.cumsum() - counts)[patch], extent[patch, 0])
    box, level = np.divmod(patch, len(strides))
    starts = np.cumsum(across**2) - across[:, 0] ** 2
    return box, starts[level] + (first[patch, 1] + row) * across[level, 0] + first[patch, 0] + column


def best_pairs(
    box: np.ndarray, place: np.ndarray, overlap: np.ndarray, fitness: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each box claims its fittest cells. A cell claimed twice goes to the box that it overlaps most."""
    claims = _leaders(box, fitness, CELLS_PER_BOX)
    claims = claims[fitness[claims] > 0]
    contested = np.bincount(place[claims], minlength=place.max(initial=0) + 1)[place] > 1
    rivals = np.flatnonzero(contested)
    rows = np.concatenate((claims[~contested[claims]], rivals[_leaders(place[rivals], overlap[rivals], 1)]))
    best = np.zeros((2, box.max(initial=0) + 1), np.float32)
    np.maximum.at(best[0], box[rows], fitness[rows])
    np.maximum.at(best[1], box[rows], overlap[rows])
    return rows, fitness[rows] * best[1, box[rows]] / (best[0, box[rows]] + np.float32(1e-9))


def _leaders(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """The rows of each group's largest values."""
    # The bits of a positive float sort as the float does, so one sort of integers does for both keys.
    order = np.argsort((groups << 32) - values.view(np.int32))
    sizes = np.bincount(groups)
    return order[np.arange(len(order)) - (sizes.cumsum() - sizes)[groups[order]] < count]
