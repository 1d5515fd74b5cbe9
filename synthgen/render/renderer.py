"""A Blender that draws scenes."""

from dataclasses import replace

import cv2
import numpy as np

from synthgen.blender.client import Server
from synthgen.frame import Frame
from synthgen.render.compose import compose
from synthgen.render.stock import Stock
from synthgen.scene import Scene
from synthgen.spec import Cycles


class Renderer:
    """`draft` gives the ids, from which a scene is kept or placed again. Only a kept one is worth Cycles' time."""

    def __init__(self, server: Server, cycles: Cycles) -> None:
        self.server, self.cycles, self.stock = server, cycles, Stock()

    def draft(self, scene: Scene, depth: bool = False) -> Frame:
        pixels, high, depths = self.server.ask("draw", compose(scene, self.stock, depth))
        ids = cv2.extractChannel(pixels, 3)
        if high is not None:
            ids = ids + (high.astype(np.uint16) << 8)
        return Frame(cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), ids, None if depths is None else _nearest(depths))

    def finish(self, draft: Frame) -> Frame:
        """The last draft, with its final colours."""
        if self.server.launch.role == "raster":
            return draft
        return replace(
            draft, color=self.server.ask("shade", self.cycles.samples, self.cycles.denoise, self.cycles.device)
        )


def _nearest(samples: np.ndarray) -> np.ndarray:
    """Each pixel's depth from its four samples: their mean on one surface, and the nearest across an edge."""
    four = np.stack([samples[y::2, x::2] for y in (0, 1) for x in (0, 1)])
    near = four.min(0)
    return np.nan_to_num(np.where(four.max(0) < near * 1.01, four.mean(0), near), posinf=0)
