"""Stock ultralytics in a process of its own, for the detector's benchmarks to compare with."""

import os
import subprocess
import sys
import time
from pathlib import Path

from synthgen.detect import checkpoints, pretrained
from synthgen.detect.network import Network

# It writes a checkpoint of its own kind, with the weights that we give it.
CONVERT = """
import sys, torch
from ultralytics.nn.tasks import DetectionModel
names, weights = torch.load(sys.argv[1])
model = DetectionModel("yolov5n.yaml", nc=len(names), verbose=False)
model.load_state_dict(model.state_dict() | weights)
model.names = dict(enumerate(names))
torch.save({"model": model, "train_args": {}}, sys.argv[2])
"""


def timed(command: list[str | Path], work: Path) -> float:
    """The seconds that a Python process takes from start to exit. ultralytics is kept off the network."""
    settings = work / "settings" / "Ultralytics"
    settings.mkdir(parents=True, exist_ok=True)
    (settings / "Arial.ttf").touch()  # it would download this font, which only its plots use
    offline = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_CONFIG_DIR": str(settings.parent)}
    began = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *command], cwd=work, env=os.environ | offline, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return time.perf_counter() - began


def anchor_free(classic: Path, work: Path) -> Path:
    """A YOLOv5nu with the classic checkpoint's body and a new head. ultralytics cannot run the classic model."""
    import torch

    torch.manual_seed(0)
    saved = checkpoints.load(classic)
    pretrained.transfer(saved, network := Network("yolov5nu", saved.names), classic)
    torch.save((saved.names, network.state_dict()), work / "weights.pt")
    timed(["-c", CONVERT, work / "weights.pt", work / "start.pt"], work)
    return work / "start.pt"
