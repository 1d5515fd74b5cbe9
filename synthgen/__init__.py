"""Turn 3D models into labelled object-detection data sets."""

# Names are imported on first use, so that `import synthgen` starts at once and works in Blender's bare Python.
import importlib
from typing import TYPE_CHECKING, Any

from synthgen.errors import BlenderError, InputError, OutputError, SynthgenError

if TYPE_CHECKING:
    from synthgen.adapt.filters import filter_images, low_pass
    from synthgen.adapt.spectra import spectrum
    from synthgen.dataset.export import export
    from synthgen.dataset.reading import Dataset
    from synthgen.dataset.report import report
    from synthgen.dataset.sample import Sample
    from synthgen.dataset.split import split
    from synthgen.dataset.verify import verify
    from synthgen.detect.evaluation import evaluate
    from synthgen.detect.exporting import export_onnx
    from synthgen.detect.finding import Detector
    from synthgen.detect.prediction import predict
    from synthgen.detect.training import train
    from synthgen.run.generate import generate
    from synthgen.run.stream import stream
    from synthgen.spec import Scenario
    from synthgen.studies.backgrounds import dependence
    from synthgen.studies.running import study
    from synthgen.tools.check import check
    from synthgen.tools.doctor import doctor
    from synthgen.tools.fit import fit
    from synthgen.tools.init import init
    from synthgen.tools.preview import preview, preview_models

__version__ = "0.1.0"

_HOMES = {
    "Dataset": "dataset.reading",
    "Detector": "detect",
    "Sample": "dataset.sample",
    "Scenario": "spec",
    "check": "tools.check",
    "dependence": "studies.backgrounds",
    "doctor": "tools.doctor",
    "evaluate": "detect",
    "export": "dataset.export",
    "export_onnx": "detect",
    "filter_images": "adapt.filters",
    "fit": "tools.fit",
    "generate": "run.generate",
    "init": "tools.init",
    "low_pass": "adapt.filters",
    "predict": "detect",
    "preview": "tools.preview",
    "preview_models": "tools.preview",
    "report": "dataset.report",
    "spectrum": "adapt.spectra",
    "split": "dataset.split",
    "stream": "run.stream",
    "study": "studies.running",
    "train": "detect",
    "verify": "dataset.verify",
}

__all__ = [
    "BlenderError",
    "Dataset",
    "Detector",
    "InputError",
    "OutputError",
    "Sample",
    "Scenario",
    "SynthgenError",
    "check",
    "dependence",
    "doctor",
    "evaluate",
    "export",
    "export_onnx",
    "filter_images",
    "fit",
    "generate",
    "init",
    "low_pass",
    "predict",
    "preview",
    "preview_models",
    "report",
    "spectrum",
    "split",
    "stream",
    "study",
    "train",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'synthgen' has no attribute {name!r}")
    return getattr(importlib.import_module(f"synthgen.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
