"""Products in rows on shelves. Lengths are in the shelves' frame: x along them, y into them, z up."""

from dataclasses import replace

import numpy as np

from synthgen import rotations
from synthgen.assets import library
from synthgen.assets.builtin.shapes import CUBE_SIDE, KINDS
from synthgen.sampling import shapes
from synthgen.sampling.cast import Cast, Slot
from synthgen.sampling.shapes import Palette
from synthgen.sampling.streams import Streams
from synthgen.scene import Camera, Instance, Shapes
from synthgen.spec import ShelfBackground
from synthgen.spec.distributions import draw


class Shelves:
    def __init__(
        self,
        spec: ShelfBackground,
        cast: Cast,
        slots: list[Slot],
        looks: list[Instance],
        streams: Streams,
        camera: Camera,
        distance: float,
    ) -> None:
        self.spec, self.streams, self.camera, self.distance = spec, streams, camera, distance
        rng, view = streams("shelves"), distance * camera.size / camera.focals
        self.axes = camera.rotation @ rotations.about(2, draw(spec.turn, rng))
        rules = [cast.rules[one.class_id] for one in looks]
        self.free = all(rule.scale == "image" and rule.size is None for rule in rules)  # to be scaled to fill the view
        self.products, boxes = [], []
        for one, slot, rule in zip(looks, slots, rules):
            turn = 0 if rule.rotation == "none" else draw(rule.turn, streams("poses", one.slot))
            rotation = rotations.about(2, turn) @ rotations.stand_up(*cast.axes(one))
            size = draw(rule.size or [0.24, 0.3], streams("sizes", slot.like))
            radius = one.radius if rule.scale == "physical" else float(shapes.sphere_radius(size, distance, camera))
            points = library.model(one.model).outline["rim"] @ rotation.T * radius
            boxes.append([points.min(0), points.max(0)])
            self.products.append(replace(one, rotation=self.axes @ rotation, radius=radius))
        lows, highs = np.reshape(boxes, (-1, 2, 3)).swapaxes(0, 1)
        widths, depths, heights = (highs - lows).T
        widths = widths * rng.uniform(1.001, 1.04, len(widths))
        tallest = heights.max(initial=0) or view[1] / 3
        self.board, self.deep = 0.1 * tallest, 1.5 * depths.max(initial=0.2 * tallest)
        self.pitch = tallest * rng.uniform(1.05, 1.3) + self.board
        wanted = np.sqrt(widths.sum() * view[1] / (view[0] * self.pitch)) if self.free else widths.sum() / view[0] + 0.4
        self.rows = int(np.clip(round(wanted), 1, max(len(looks), 1)))
        starts = np.cumsum(widths) - widths
        rows = ((starts + widths / 2) / max(widths.sum(), 1e-9) * self.rows).astype(int)
        lengths = np.bincount(rows, widths, self.rows)
        along = starts - (np.cumsum(lengths) - lengths / 2)[rows]
        inset = rng.uniform(0, 0.15, len(rows)) * depths
        self.places = np.column_stack([along, inset, (rows - self.rows / 2) * self.pitch]) - lows
        fitting = min(view[0] / max(lengths.max(), self.pitch), view[1] / (self.rows * self.pitch))
        self.fitted = fitting * rng.uniform(0.9, 1.2) if self.free else 1.0
        self.scale, self.middle = self.fitted, np.array([0, 0, distance])

    def place(self, attempts: dict[int, int]) -> list[Instance]:
        """A product has only its own place. If one that is needed does not show there, the camera steps back."""
        self.scale = self.fitted * 0.93 ** (self.free * max(max(attempts.values(), default=0) - 2, 0))
        return [
            replace(
                one, position=self._points(self.places[slot]), radius=one.radius * self.scale, attempt=attempts[slot]
            )
            for slot, one in enumerate(self.products)
            if slot in attempts
        ]

    def _points(self, places: np.ndarray) -> np.ndarray:
        return self.middle + places * self.scale @ self.axes.T

    def furniture(self, palette: Palette) -> tuple[Shapes, Shapes]:
        """The boards, which can hide products, and the wall behind them."""
        rng, reach = self.streams("background"), 1.5 * self.distance * max(self.camera.size / self.camera.focals)
        rows = np.arange(-2, self.rows + 3)
        look = shapes.unplaced(self.spec, 2, palette, rng)
        look.kinds[:], look.rotations[:], look.textures[0] = KINDS.index("cube"), self.axes, -1
        look.colors[0] = rng.uniform(0.1, 0.85) * rng.uniform(0.85, 1, 3)
        places = np.column_stack(
            [0 * rows, 0 * rows + self.deep / 2, (rows - self.rows / 2) * self.pitch - self.board / 2]
        )
        sides = np.array([reach, self.deep * self.scale, self.board * self.scale]) / CUBE_SIDE
        boards = replace(look.where(0 * rows), positions=self._points(places), scales=np.tile(sides, (len(rows), 1)))
        wall = replace(
            look.where(np.array([1])),
            positions=self._points(np.array([[0, self.deep, 0]])) + self.axes[:, 1] * 0.005 * reach,
            scales=np.array([[1.5, 0.01, 1.5]]) * reach / CUBE_SIDE,
        )
        behind = wall.positions[0, 2] + 1.5 * reach
        return boards, wall + shapes.clutter(self.spec, 0, None, palette, self.camera, behind, rng)
