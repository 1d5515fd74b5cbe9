"""3x3 convolutions with a quarter of the multiplications (Lavin and Gray 2016), for CPUs that compute in float32.

There the convolutions run at the processor's peak, so only fewer operations make them faster. An image is cut into
overlapping patches; each is transformed so that the convolution becomes one matrix product for each of its points.
"""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

POINTS = (0, 1, -1, 2, -2, 0.5)  # where the polynomials are evaluated, besides infinity
CHUNK = 2**20  # floats that are transformed at once, so that they stay in the cache
LEAST_CHANNELS, LEAST_SIDE, LEAST_TILES = 64, 10, 64  # below these the transforms cost more than they save


@cache
def _transforms(tile: int) -> tuple[Tensor, ...]:
    """The matrices that take a patch and a flattened kernel to the points, the points to a tile, and a tile back."""

    def powers(count: int) -> np.ndarray:
        return np.vstack((np.vander(POINTS[: tile + 1], count, increasing=True), np.eye(count)[-1]))

    matrices = (np.linalg.inv(powers(tile + 2)).T, np.kron(powers(3), powers(3)), powers(tile).T, powers(tile))
    with torch.inference_mode(False):
        return tuple(torch.from_numpy(each).float().contiguous() for each in matrices)


def _apply(matrix: Tensor, squares: Tensor) -> Tensor:
    """Multiply along both axes of (row, column, anything), which gives (column, row, anything)."""
    outs, ins = matrix.shape
    across = torch.bmm(matrix.expand(ins, -1, -1), squares.view(ins, ins, -1))
    return torch.bmm(matrix.expand(outs, -1, -1), across.transpose(0, 1)).view(outs * outs, -1)


def _tiles(images: Tensor, tile: int, border: int) -> Tensor:
    """(point, tile and channel) from (image, row, column, channel); each tile has a border around it."""
    rows, columns = images.shape[1:3]
    padding = (0, 0, border, border + -columns % tile, border, border + -rows % tile)
    padded = nn.functional.pad(images, padding) if any(padding) else images
    side = tile + 2 * border
    return padded.unfold(1, side, tile).unfold(2, side, tile).permute(4, 5, 0, 1, 2, 3).reshape(side * side, -1)


def _convolve(images: Tensor, kernel: Tensor, tile: int, partner: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Convolve with a kernel of (row, column, in, out). Also the kernel's gradient, if `partner` is the output's."""
    to_points, from_kernel, to_tile, from_tile = _transforms(tile)
    (count, rows, columns, ins), outs, points = images.shape, kernel.shape[3], len(from_kernel)
    down, across = -(-rows // tile), -(-columns // tile)
    # `_apply` swaps the axes, so the kernel's are swapped too.
    weights = (from_kernel @ kernel.transpose(0, 1).reshape(9, -1)).view(points, ins, outs)
    out, summed = images.new_empty(count, down, tile, across, tile, outs), torch.empty_like(weights)
    step = max(CHUNK // (points * down * across * max(ins, outs)), 1)
    for start in range(0, count, step):
        part = slice(start, start + step)
        patches = _apply(to_points, _tiles(images[part], tile, 1)).view(points, -1, ins)
        tiles = _apply(to_tile, torch.bmm(patches, weights))
        out[part] = tiles.view(tile, tile, -1, down, across, outs).permute(2, 3, 0, 4, 1, 5)
        if partner is not None:
            spread = _apply(from_tile, _tiles(partner[part], tile, 0)).view(points, -1, outs)
            summed.baddbmm_(patches.transpose(1, 2), spread, beta=min(start, 1))
    gradient = (
        kernel if partner is None else (from_kernel.T @ summed.view(points, -1)).view(kernel.shape).transpose(0, 1)
    )
    return out.view(count, down * tile, across * tile, outs)[:, :rows, :columns].contiguous(), gradient


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, images: Tensor, weight: Tensor, tile: int) -> Tensor:
        context.save_for_backward(images, weight)
        context.tile = tile
        return _convolve(images.permute(0, 2, 3, 1), weight.permute(2, 3, 1, 0), tile)[0].permute(0, 3, 1, 2)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:  # type: ignore[override]
        # The images' gradient is a convolution with the kernel turned round, whose own gradient is the one we need.
        images, weight = context.saved_tensors
        turned = weight.permute(2, 3, 0, 1).flip(0, 1)
        of_images, of_turned = _convolve(gradient.permute(0, 2, 3, 1), turned, context.tile, images.permute(0, 2, 3, 1))
        return of_images.permute(0, 3, 1, 2), of_turned.flip(0, 1).permute(2, 3, 0, 1), None


class _Conv2d(nn.Conv2d):
    def forward(self, images: Tensor) -> Tensor:
        count, _, rows, columns = images.shape
        tiles = {tile: -(-rows // tile) * -(-columns // tile) for tile in (4, 5)}
        tile = min(tiles, key=lambda tile: tiles[tile] * (tile + 2) ** 2)
        if min(rows, columns) < LEAST_SIDE or count * tiles[tile] < LEAST_TILES:
            return super().forward(images)
        out = _Convolution.apply(images, self.weight, tile)
        return out if self.bias is None else out + self.bias[:, None, None]


def install(network: nn.Module) -> None:
    """Use it in the layers that gain by it. Their weights stay as they are."""
    for layer in network.modules():
        if type(layer) is nn.Conv2d and min(layer.in_channels, layer.out_channels) >= LEAST_CHANNELS:
            shape = (layer.kernel_size, layer.stride, layer.padding, layer.dilation, layer.groups)
            if shape == ((3, 3), (1, 1), (1, 1), (1, 1), 1):
                layer.__class__ = _Conv2d
