"""A detector's layers, built from its name alone: ultralytics evaluates parts of a configuration as code."""

import copy
import re
from collections.abc import Mapping
from typing import Any

import torch
import yaml
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from synthgen.detect.anchors import STRIDES, AnchorHead, cells
from synthgen.detect.upstream import CONFIGS, Conv, parse_model
from synthgen.errors import InputError

CLASSIC = tuple(f"yolov5{scale}" for scale in "nsmlx")


def configuration(name: str) -> dict[str, Any]:
    if match := re.fullmatch(r"(yolov?\d+)([tnsmblxce]?)(-p[26]|-spp|-tiny)?u?", name):
        family, scale, variant = match.groups("")
        for file in (*CONFIGS.glob(f"*/{family}{scale}{variant}.yaml"), *CONFIGS.glob(f"*/{family}{variant}.yaml")):
            config = yaml.safe_load(file.read_bytes())
            if scale in config.get("scales", [scale] if scale in file.stem[len(family) :] else []):
                # A second, one-to-one head only saves the NMS, which we run anyway.
                return config | {"scale": scale, "end2end": False}
    raise InputError(
        f"there is no model {name!r}: choose {', '.join(CLASSIC)}, or one of ultralytics' detectors, such as yolov5nu, "
        "yolov8n, yolo11s or yolo26n"
    )


class _Folded(Conv):
    """Its batch normalisation has fixed statistics, so it goes into the weights and costs no pass over the images."""

    def forward(self, x: Tensor) -> Tensor:
        norm: Any = self.bn
        scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
        kernel, bias = self.conv.weight * scale[:, None, None, None], norm.bias - norm.running_mean * scale
        return self.act(self.conv._conv_forward(x, kernel, bias))


def freeze(layers: nn.Module) -> None:
    """They keep their weights and their batch statistics."""
    for module in layers.eval().requires_grad_(False).modules():
        if type(module) is Conv:
            module.__class__ = _Folded


class Network(nn.Module):
    """RGB in 0..1 goes in. The weights are named as in the publisher's checkpoints."""

    def __init__(self, name: str, names: list[str], like: Mapping[str, Tensor] | None = None) -> None:
        """`like` is the weights that it will be given."""
        super().__init__()
        self.name, self.names, self.classic = name, names, name in CLASSIC
        config = configuration(name)
        # ultralytics sizes the class branch by the number of classes. A trained branch keeps the width that it has.
        last = (like or {}).get(f"model.{len(config['backbone'] + config['head']) - 1}.cv3.0.2.weight")
        config["nc"] = len(names) if last is None else last.shape[1]
        self.taps: list[int] = config["head"][-1][0]  # the layers that feed the head
        self.backbone_layers = len(config["backbone"])
        if self.classic:
            config["head"].pop()
        self.model, kept = parse_model(config, 3, verbose=False)
        self.kept = {*kept, *self.taps}
        if self.classic:
            self.model.append(AnchorHead(len(names), [self.model[tap].cv3.conv.out_channels for tap in self.taps]))
            self.strides = list(STRIDES)
        else:
            self._prepare_free_head()
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eps, module.momentum = 1e-3, 0.03

    @property
    def head(self) -> Any:
        return self.model[-1]

    def _prepare_free_head(self) -> None:
        with torch.no_grad():
            self.strides = [64 // level.shape[-1] for level in self.eval().features(torch.zeros(1, 3, 64, 64))]
        self.head.stride = torch.tensor(self.strides, dtype=torch.float32)
        for branch in self.head.cv3:
            branch[-1] = nn.Conv2d(branch[-1].in_channels, len(self.names), 1)
        self.head.nc = len(self.names)
        self.head.bias_init()
        self.head.one2one_cv2 = self.head.one2one_cv3 = self.head.dfl = None
        self.train()

    def features(self, images: Tensor) -> list[Tensor]:
        outputs: dict[int, Any] = {-1: images}
        for index, layer in enumerate(list(self.model)[:-1]):
            if isinstance(layer.f, int):
                outputs[-1] = layer(outputs[layer.f % index if layer.f < -1 else layer.f])
            else:
                outputs[-1] = layer([outputs[source % index if source < -1 else source] for source in layer.f])
            if index in self.kept:
                outputs[index] = outputs[-1]
        return [outputs[tap] for tap in self.taps]

    def forward(self, images: Tensor) -> list[Tensor]:
        """Logits for each level. Without anchors they are (image, row, column, four sides' bins and then classes)."""
        features = self.features(images)
        if self.classic:
            return self.head(features)
        branches = zip(features, self.head.cv2, self.head.cv3)
        return [torch.cat((box(level), kind(level)), 1).permute(0, 2, 3, 1) for level, box, kind in branches]

    def decode(self, levels: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Every candidate's centre and size in pixels, and its score for each class."""
        if self.classic:
            return self.head.decode(levels)
        values = torch.cat([level.flatten(1, 2) for level in levels], 1).float()
        bins = self.head.reg_max
        centres, strides = self.points(levels)
        before, after = distances(values[..., : 4 * bins], bins).chunk(2, -1)
        boxes = torch.cat((centres + (after - before) / 2, before + after), -1)
        return boxes * strides, values[..., 4 * bins :].sigmoid()

    def points(self, levels: list[Tensor]) -> tuple[Tensor, Tensor]:
        """The centre of every cell of every level, in cells, and its stride."""
        centres = [cells(level, *level.shape[1:3]).flatten(0, 1) + 0.5 for level in levels]
        strides = [torch.full_like(level[:, :1], stride) for level, stride in zip(centres, self.strides)]
        return torch.cat(centres), torch.cat(strides)

    def fused(self) -> Network:
        """A copy for prediction, with each batch normalisation folded into its convolution."""
        network = copy.deepcopy(self).eval().requires_grad_(False)
        module: Any
        for module in network.modules():
            if type(module).forward is Conv.forward:
                module.conv, module.bn = fuse_conv_bn_eval(module.conv, module.bn), nn.Identity()
            elif isinstance(module, nn.SiLU):
                module.inplace = True
        return network


def distances(logits: Tensor, bins: int) -> Tensor:
    """From a cell's centre to a box's left, top, right and bottom: the mean of each side's distribution."""
    if bins == 1:
        return logits
    return logits.unflatten(-1, (4, bins)).softmax(-1) @ torch.arange(bins, device=logits.device, dtype=logits.dtype)
