"""`synthgen onnx`."""

import io
import json
import os
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from synthgen.detect.checkpoints import load, model_file
from synthgen.detect.network import Network
from synthgen.errors import InputError
from synthgen.files import write_whole


class _Decoding(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.decode(self.network(images))


def export_onnx(run: str | os.PathLike[str], out: str | os.PathLike[str] | None = None) -> Path:
    """Write the model as ONNX, by default beside its file. It takes any batch, and any multiple of the stride."""
    path = Path(out) if out else model_file(Path(run)).with_suffix(".onnx")
    if path.suffix != ".onnx":
        raise InputError(f"{path}: the name must end in .onnx")
    saved, data = load(Path(run)), io.BytesIO()
    network = saved.network().fused()
    stride = max(network.strides)
    candidates = {0: "batch", 1: "candidates"}
    # torch's newer exporter needs another package, and takes many times as long.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Decoding(network).eval(),
            (torch.zeros(1, 3, 2 * stride, 3 * stride),),
            data,  # type: ignore[arg-type]
            input_names=["images"],
            output_names=["boxes", "scores"],
            dynamic_axes={"images": {0: "batch", 2: "height", 3: "width"}, "boxes": candidates, "scores": candidates},
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(data.getvalue())
    settings = {"names": saved.names, "sizes": saved.sizes, "stride": stride, "iou": saved.iou}
    onnx.helper.set_model_props(model, {key: json.dumps(value) for key, value in settings.items()})
    write_whole(path, model.SerializeToString())
    return path
