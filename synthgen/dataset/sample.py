"""One image with its labels, in memory."""

from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from synthgen.dataset.layout import Record
from synthgen.errors import InputError
from synthgen.labels import masks, overlay


@dataclass(frozen=True, eq=False)
class Sample:
    image: np.ndarray = field(repr=False)  # (height, width, 3) RGB bytes
    boxes: np.ndarray  # (n, 4) left, top, right, bottom in pixels
    class_ids: np.ndarray  # (n,)
    names: list[str]  # by class id
    index: int
    split: str
    record: Record | None = field(default=None, repr=False)  # poses, intrinsics and what was sampled
    depth: np.ndarray | None = field(default=None, repr=False)

    @property
    def masks(self) -> np.ndarray:
        """(n, height, width): the pixels in which each object shows."""
        if self.record is None:
            raise InputError("only a generated sample has masks")
        shape = self.image.shape[:2]
        return np.array([masks.decode(one["mask"], *shape) for one in self.record["objects"]], bool).reshape(-1, *shape)

    def draw(self, side: int | None = None) -> Image.Image:
        """The image with its boxes, resized to `side` pixels if given."""
        captions = [self.names[class_id] for class_id in self.class_ids]
        return overlay.draw_boxes(self.image, self.boxes, self.class_ids, captions, side)

    def _repr_png_(self) -> bytes:
        return overlay.png(self.draw())
