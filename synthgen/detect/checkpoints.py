"""Saved models: ours, which are weights and plain settings, and the publisher's. Opening one runs none of its code."""

import io
import json
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from synthgen.detect.network import CLASSIC, Network
from synthgen.errors import InputError
from synthgen.files import write_whole

FORMAT = 1
MODEL = "model.pt"


@dataclass
class Saved:
    model: str
    names: list[str]
    weights: dict[str, Tensor]
    sizes: list[int] = field(default_factory=lambda: [640])  # the longer sides that it looks at an image with
    iou: float = 0.6  # of NMS
    trained_on: set[int] = field(default_factory=set)  # the images' fingerprints
    picked_on: set[int] = field(default_factory=set)
    ours: bool = True
    pretrained: bool = True  # or its first layers know nothing but the data of our own runs
    mirror: bool = False  # whether every second size sees the image mirrored

    def network(self) -> Network:
        network = Network(self.model, self.names, self.weights)
        if unfit := [key for key, value in network.state_dict().items() if not self.fits(key, value)]:
            raise InputError(f"the weights are not those of a {self.model}: {unfit[0]} is missing or of another shape")
        network.load_state_dict(self.weights, strict=False)
        return network

    def fits(self, key: str, value: Tensor) -> bool:
        return key in self.weights and self.weights[key].shape == value.shape


def write(path: Path, content: dict[str, Any]) -> None:
    torch.save(content, data := io.BytesIO())
    write_whole(path, data.getvalue())


def save(path: Path, saved: Saved) -> None:
    settings = {key: getattr(saved, key) for key in ("model", "names", "sizes", "iou", "pretrained", "mirror")}
    content = {
        "synthgen_format": FORMAT,
        "settings": json.dumps(settings),
        "weights": {key: value.cpu().contiguous() for key, value in saved.weights.items()},
        "trained_on": torch.from_numpy(np.array(sorted(saved.trained_on), np.int64)),
        "picked_on": torch.from_numpy(np.array(sorted(saved.picked_on), np.int64)),
    }
    write(path, content)


def model_file(run: str | Path) -> Path:
    """The model of a run's folder, or the file itself."""
    path = Path(run) / MODEL if Path(run).is_dir() else Path(run)
    if not path.is_file():
        raise InputError(f"{path}: there is no such model; give the folder that `synthgen train` wrote, or a .pt file")
    return path


def load(run: str | Path) -> Saved:
    path = model_file(run)
    content = read(path)
    try:
        return _ours(content, path) if "synthgen_format" in content else _theirs(content, path)
    except (KeyError, AttributeError, TypeError, IndexError, json.JSONDecodeError) as error:
        raise InputError(f"{path}: holds no YOLO detector that we can read") from error


class _Inert:
    """Stands in for every class and function that a checkpoint names, and only keeps the attributes."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        self.__dict__.update(state if isinstance(state, dict) else {})


def read(path: Path) -> Any:
    try:
        named = torch.serialization.get_unsafe_globals_in_checkpoint(path)
        with (
            torch.serialization.safe_globals([(_Inert, name) for name in named]),
            warnings.catch_warnings(action="ignore"),
        ):
            return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # a damaged pickle can raise anything
        raise InputError(f"{path}: is damaged, or is not a PyTorch checkpoint of weights and plain data") from error


def _ours(content: dict[str, Any], path: Path) -> Saved:
    if content["synthgen_format"] > FORMAT:
        raise InputError(f"{path}: was saved in format {content['synthgen_format']} by a newer synthgen; upgrade")
    seen: dict[str, Any] = {key: set(content[key].tolist()) for key in ("trained_on", "picked_on")}
    return Saved(weights=content["weights"], **json.loads(content["settings"]), **seen)


def _theirs(content: dict[str, Any], path: Path) -> Saved:
    module = content.get("ema") or content["model"]
    weights = _tensors(module)
    names = [str(module.names[index]) for index in range(len(module.names))]
    if "model.24.anchors" in weights:
        model = CLASSIC[len(weights["model.0.conv.weight"]) // 16 - 1]
    elif module.yaml["head"][-1][2] in ("Detect", "v10Detect"):
        model = Path(module.yaml.get("yaml_file", path)).stem
        model += "u" if model in CLASSIC else ""
    else:
        raise InputError(f"{path}: is a {module.yaml['head'][-1][2]} model, and we take only detectors of boxes")
    size = (content.get("train_args") or content.get("opt") or {}).get("imgsz")
    return Saved(model, names, weights, [size if isinstance(size, int) else 640], ours=False)


def _tensors(module: Any, prefix: str = "") -> dict[str, Tensor]:
    own = {**module._parameters, **module._buffers}
    found = {prefix + key: value.detach() for key, value in own.items() if isinstance(value, Tensor)}
    for key, child in module._modules.items():
        found |= _tensors(child, f"{prefix}{key}.") if child is not None else {}
    return found
