"""What a render gives back."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Frame:
    color: np.ndarray  # (height, width, 3) sRGB bytes
    ids: np.ndarray  # (height, width): 1 + the place in `Scene.objects` of the object that shows in the pixel, or 0
    depth: np.ndarray | None = None  # (height, width) float32 z, or 0 where there is only the backdrop
