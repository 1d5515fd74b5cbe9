"""What the server is sent for a flat scene."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Card:
    """An unlit picture that faces the camera, a texel to a pixel."""

    pixels: np.ndarray  # RGBA bytes; where alpha is 0 it is cut away
    left: int = 0
    top: int = 0
    id: int = 0
