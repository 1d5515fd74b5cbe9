"""A Blender that draws scenes."""

from dataclasses import replace

import cv2
import numpy as np

from synthgen.blender.client import Server
from synthgen.blender.drawing import Layers
from synthgen.frame import Frame
from synthgen.render.compose import compose
from synthgen.render.smoothing import smooth
from synthgen.render.stock import Stock
from synthgen.scene import Scene
from synthgen.spec import Cycles


class Renderer:
    """`draft` gives the ids, from which a scene is kept or placed again. Only a kept one is worth finishing."""

    def __init__(self, server: Server, cycles: Cycles) -> None:
        self.server, self.cycles, self.stock = server, cycles, Stock()

    def draft(self, scene: Scene, depth: bool = False) -> Frame:
        drawing = compose(scene, self.stock, depth)
        layers: Layers = self.server.ask("draw", drawing)
        marks = cv2.extractChannel(layers.front, 3)
        if layers.high is not None:
            marks = marks + (layers.high.astype(np.uint16) << 8)
        self._behind, self._touched = drawing.backdrop if layers.back is None else layers.back, marks > 0
        colors = cv2.cvtColor(layers.front, cv2.COLOR_RGBA2RGB)
        return Frame(colors, marks - self._touched, None if layers.depth is None else _nearest(layers.depth))

    def finish(self, draft: Frame) -> Frame:
        """The last draft, with its final colours."""
        if self.server.launch.role == "cycles":
            return replace(
                draft, color=self.server.ask("shade", self.cycles.samples, self.cycles.denoise, self.cycles.device)
            )
        if self._behind.shape[2] == 4:
            behind = smooth(self._behind)
        else:
            behind = cv2.resize(self._behind, draft.ids.shape[::-1], interpolation=cv2.INTER_NEAREST)
        return replace(draft, color=cv2.copyTo(draft.color, self._touched.view(np.uint8), behind))


def _nearest(samples: np.ndarray) -> np.ndarray:
    """Each pixel's depth from its four samples: their mean on one surface, and the nearest across an edge."""
    four = np.stack([samples[y::2, x::2] for y in (0, 1) for x in (0, 1)])
    near = four.min(0)
    return np.nan_to_num(np.where(four.max(0) < near * 1.01, four.mean(0), near), posinf=0)
