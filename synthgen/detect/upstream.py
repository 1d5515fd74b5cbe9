"""What we take from ultralytics, imported so that it reaches no network and leaves the user's settings alone."""

import os
from pathlib import Path

import cv2
import numpy as np
import torch

from synthgen.assets import cache

# Importing ultralytics before torch would leave torch one thread.
_torch_threads, _cv2_threads, _environment = torch.get_num_threads(), cv2.getNumThreads(), dict(os.environ)
os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_VERBOSE="0", YOLO_CONFIG_DIR=str(cache.folder()))
with np.printoptions():
    import ultralytics
    from ultralytics.nn.modules import C3, Conv
    from ultralytics.nn.tasks import parse_model
    from ultralytics.optim import MuSGD
for _name in os.environ.keys() - _environment.keys():
    del os.environ[_name]
os.environ.update(_environment)
cv2.setNumThreads(_cv2_threads)

CONFIGS = Path(ultralytics.__file__).parent / "cfg" / "models"
VERSION = ultralytics.__version__

__all__ = ["C3", "CONFIGS", "VERSION", "Conv", "MuSGD", "parse_model"]
