"""The head of the classic YOLOv5, which predicts each box as an offset from an anchor."""

import math

import numpy as np
import torch
from torch import Tensor, nn

STRIDES = (8, 16, 32)
COCO_ANCHORS = (
    ((10, 13), (16, 30), (33, 23)),
    ((30, 61), (62, 45), (59, 119)),
    ((116, 90), (156, 198), (373, 326)),
)
REACH = 4.0  # a box is at most this many times its anchor, and is given to anchors within this ratio


class AnchorHead(nn.Module):
    """Its weights have the names and shapes of the official checkpoints' layer 24."""

    anchors: Tensor  # level, anchor, width and height in cells

    def __init__(self, classes: int, channels: list[int]) -> None:
        super().__init__()
        self.m = nn.ModuleList(nn.Conv2d(count, 3 * (5 + classes), 1) for count in channels)
        self.register_buffer("anchors", torch.empty(3, 3, 2))
        self.set_anchors(np.array(COCO_ANCHORS))
        for bias, stride in zip((conv.get_parameter("bias").data.view(3, -1) for conv in self.m), STRIDES):
            bias[:, 4] += math.log(8 / (640 / stride) ** 2)  # as if an image held 8 objects
            bias[:, 5:] += math.log(0.6 / (classes - 0.99))

    def anchor_pixels(self) -> np.ndarray:
        return (self.anchors.cpu().numpy() * np.reshape(STRIDES, (3, 1, 1))).reshape(9, 2)

    def set_anchors(self, pixels: np.ndarray) -> None:
        self.anchors.copy_(torch.from_numpy(pixels.reshape(3, 3, 2) / np.reshape(STRIDES, (3, 1, 1))))

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        """For each level: (image, row, column, anchor, x y w h objectness classes...), as logits."""
        levels = [conv(level).permute(0, 2, 3, 1) for conv, level in zip(self.m, features)]
        return [level.view(*level.shape[:3], 3, -1) for level in levels]  # ONNX would fix the size of an `unflatten`

    def decode(self, levels: list[Tensor]) -> tuple[Tensor, Tensor]:
        boxes, scores = [], []
        for level, anchors, stride in zip(levels, self.anchors, STRIDES):
            values = level.float().sigmoid()
            boxes.append(
                offset_boxes(values, cells(level, *level.shape[1:3])[:, :, None], anchors).flatten(1, 3) * stride
            )
            scores.append((values[..., 5:] * values[..., 4:5]).flatten(1, 3))
        return torch.cat(boxes, 1), torch.cat(scores, 1)


def cells(like: Tensor, rows: int, columns: int) -> Tensor:
    """(row, column, x y): each cell's top left corner."""
    y, x = (torch.arange(count, device=like.device, dtype=torch.float32) for count in (rows, columns))
    return torch.stack(torch.meshgrid(y, x, indexing="ij")[::-1], -1)


def offset_boxes(values: Tensor, corners: Tensor, anchors: Tensor) -> Tensor:
    """Centres and sizes, in cells, from outputs in 0..1."""
    return torch.cat((values[..., :2] * 2 - 0.5 + corners, (values[..., 2:4] * 2) ** 2 * anchors), -1)


def misfit(sizes: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """(box, anchor): the larger ratio between their widths or their heights."""
    ratio = sizes[:, None] / anchors
    return np.maximum(ratio, 1 / ratio).max(-1)


def fitted(sizes: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """The same anchors if they reach 98% of the boxes, or else better ones, by k-means on the logarithms."""
    sizes = sizes[(sizes >= 2).all(1)]
    sizes = sizes[:: len(sizes) // 20000 + 1]

    def reached(candidates: np.ndarray) -> float:
        return float((misfit(sizes, candidates).min(1) < REACH).mean())

    if not len(sizes) or reached(anchors) >= 0.98:
        return anchors
    moved = anchors.copy()
    for _ in range(30):
        nearest = misfit(sizes, moved).argmin(1)
        for index in np.unique(nearest):
            moved[index] = np.exp(np.log(sizes[nearest == index]).mean(0))
    return moved[moved.prod(1).argsort()] if reached(moved) > reached(anchors) else anchors
