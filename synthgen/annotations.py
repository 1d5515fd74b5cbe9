"""An image's labels, one row an object."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Annotations:
    """Boxes are left, top, right, bottom in pixels, on pixel edges: the top left pixel alone is 0, 0, 1, 1."""

    class_ids: np.ndarray  # (n,)
    boxes: np.ndarray  # (n, 4) the visible part
    pixels: np.ndarray  # (n,) how many pixels show
    whole_boxes: np.ndarray  # (n, 4) with the hidden part, and the part beyond the frame
    visible: np.ndarray  # (n,) the share of the whole outline that shows
    in_frame: np.ndarray  # (n,) the share of the whole outline that lies in the frame

    def __len__(self) -> int:
        return len(self.class_ids)
