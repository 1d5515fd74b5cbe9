"""The ResNet generator and the PatchGAN critic of CycleGAN (Zhu et al. 2017) and CUT (Park et al. 2020)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from synthgen.adapt.settings import Settings


class Residual(nn.Sequential):
    def __init__(self, channels: int) -> None:
        super().__init__(
            *(_conv(channels, channels, 3, mirror=True), nn.InstanceNorm2d(channels), nn.ReLU()),
            *(_conv(channels, channels, 3, mirror=True), nn.InstanceNorm2d(channels)),
        )

    def forward(self, images: Tensor) -> Tensor:
        return images + super().forward(images)


class BlurPool(nn.Module):
    """Halves the size without aliasing. CUT has this where CycleGAN strides."""

    def forward(self, images: Tensor) -> Tensor:
        taps, channels = images.new_tensor([0.25, 0.5, 0.25]), images.shape[1]
        padded = functional.pad(images, (1, 1, 1, 1), "reflect")
        return functional.conv2d(padded, torch.outer(taps, taps).expand(channels, 1, 3, 3), stride=2, groups=channels)


class Generator(nn.Sequential):
    """From images to images, both from -1 to 1. Sides are multiples of 4."""

    def __init__(self, settings: Settings) -> None:
        width, smooth = settings.width, settings.method == "cut"
        layers: list[nn.Module] = [_conv(3, width, 7, mirror=True), nn.InstanceNorm2d(width), nn.ReLU()]
        taps = {}
        for channels in (width, 2 * width):
            taps[len(layers)] = 2 * channels
            layers += [_conv(channels, 2 * channels, 3, 1 if smooth else 2), nn.InstanceNorm2d(2 * channels), nn.ReLU()]
            layers += [BlurPool()] * smooth
        taps |= {len(layers): 4 * width, len(layers) + settings.blocks // 2: 4 * width}
        layers += [Residual(4 * width) for _ in range(settings.blocks)]
        for channels in (2 * width, width):
            if smooth:
                layers += [nn.Upsample(scale_factor=2, mode="bilinear"), _conv(2 * channels, channels, 3)]
            else:
                layers += [nn.ConvTranspose2d(2 * channels, channels, 3, 2, 1, 1)]
            layers += [nn.InstanceNorm2d(channels), nn.ReLU()]
        super().__init__(*layers, _conv(width, 3, 7, mirror=True), nn.Tanh())
        self.taps = taps  # the layers whose features CUT compares, and their channels

    def features(self, images: Tensor) -> list[Tensor]:
        """The pixels, both downsampling convolutions, and the first and the middle residual block."""
        found = [images]
        for place, layer in zip(range(max(self.taps) + 1), self):
            images = layer(images)
            if place in self.taps:
                found.append(images)
        return found


def critic(settings: Settings) -> nn.Sequential:
    """Scores each patch of an image: 1 for real, 0 for translated."""
    layers: list[nn.Module] = []
    before, smooth = 3, settings.method == "cut"
    for level in range(settings.critic_layers + 1):
        channels, halves = settings.width * 2**level, level < settings.critic_layers
        layers += [nn.Conv2d(before, channels, 4, 2 if halves and not smooth else 1, 1)]
        layers += [nn.InstanceNorm2d(channels)] * (level > 0)
        layers += [nn.LeakyReLU(0.2)]
        layers += [BlurPool()] * (halves and smooth)
        before = channels
    return nn.Sequential(*layers, nn.Conv2d(before, 1, 4, 1, 1))


def initialise(network: nn.Module) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d | nn.Linear):
            nn.init.normal_(layer.weight, 0, 0.02)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


def _conv(before: int, after: int, size: int, stride: int = 1, mirror: bool = False) -> nn.Conv2d:
    return nn.Conv2d(before, after, size, stride, size // 2, padding_mode="reflect" if mirror else "zeros")
