"""YOLOv5 and ultralytics' other detectors: train, evaluate, predict and export. It needs the `train` extra."""

import importlib
import importlib.util
from typing import TYPE_CHECKING, Any

from synthgen.errors import SynthgenError

if TYPE_CHECKING:
    from synthgen.detect.evaluation import evaluate
    from synthgen.detect.exporting import export_onnx
    from synthgen.detect.finding import Detector
    from synthgen.detect.prediction import predict
    from synthgen.detect.streaming import StreamDataset
    from synthgen.detect.training import train

_HOMES = {
    "Detector": "finding",
    "StreamDataset": "streaming",
    "evaluate": "evaluation",
    "export_onnx": "exporting",
    "predict": "prediction",
    "train": "training",
}

__all__ = ["Detector", "StreamDataset", "evaluate", "export_onnx", "predict", "train"]

if _missing := [name for name in ("torch", "ultralytics") if importlib.util.find_spec(name) is None]:
    raise SynthgenError(f"the detector needs {' and '.join(_missing)}: pip install 'synthgen[train]'")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'synthgen.detect' has no attribute {name!r}")
    return getattr(importlib.import_module(f"synthgen.detect.{_HOMES[name]}"), name)
