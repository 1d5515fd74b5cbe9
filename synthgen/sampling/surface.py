"""A floor, table or belt: where things can rest on it, and the sheets that it is drawn with."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from synthgen import rotations
from synthgen.assets.builtin.shapes import KINDS
from synthgen.sampling import shapes
from synthgen.sampling.bodies import Body
from synthgen.sampling.shapes import Palette
from synthgen.scene import Camera, Shapes
from synthgen.spec import SurfaceBackground
from synthgen.spec.distributions import draw, draw_whole

FARTHEST = 2.5  # times the camera's distance, for what rests on it
EDGE = 4  # likewise, for a floor itself
COMPASS = np.exp(2j * np.pi * np.arange(16) / 16).view(float).reshape(-1, 2)
SCRAPS = [KINDS.index(name) for name in ("sheet", "sheet", "sheet", "cylinder", "prism", "hexagon", "blob")]
MOST_TILES = 24  # along a side


class Surface:
    def __init__(self, spec: SurfaceBackground, camera: Camera, distance: float, rng: Generator) -> None:
        self.spec, self.camera, self.distance = spec, camera, distance
        self.axes = camera.rotation @ rotations.about(2, draw(spec.turn, rng))  # along, across and up, as columns
        self.up = camera.up
        self.height = distance * max(np.sin(np.radians(camera.elevation)), 0.08)  # of the camera
        self.middle = np.array([0, 0, distance]) - (distance * self.up[2] + self.height) * self.up
        self.view = distance * min(camera.size / camera.focals)  # the image's shorter side, at the middle
        half, long = draw(spec.width, rng) * self.view / 2, rng.uniform(1, 1.8)
        sides = {"floor": (np.inf, np.inf), "table": (half * long, half), "belt": (np.inf, half)}[spec.kind]
        self.halves = np.minimum(sides, EDGE * distance)

    def footprint(self, body: Body) -> np.ndarray:
        """How far it reaches from the surface's middle in each direction of the compass."""
        return self._flat(body.position) @ COMPASS.T + self._reach(body) * body.radius

    def _flat(self, points: np.ndarray) -> np.ndarray:
        return (points - self.middle) @ self.axes[:, :2]

    def _reach(self, body: Body) -> np.ndarray:
        return (COMPASS @ self.axes[:, :2].T @ body.rim.T).max(1)

    def resting(self, body: Body, pixels: np.ndarray, physical: bool, taken: Sequence[np.ndarray]) -> Iterable[Body]:
        """The body set down where its centre shows at each of these pixels, if it has room there."""
        rays, drop = self.camera.rays(pixels), -(body.rim @ self.up).min()
        falls = -rays @ self.up + (0 if physical else drop * body.slope)
        z = (self.height - physical * drop * body.radius) / np.maximum(falls, 1e-9)
        radii = np.full(len(z), body.radius) if physical else body.slope * z
        prints = self._flat(rays * z[:, None]) @ COMPASS.T + self._reach(body) * radii[:, None]
        free = (z > 1.1 * radii) & (z < FARTHEST * self.distance)
        free &= (prints[:, ::4] <= np.tile(self.halves, 2)).all(1)
        if len(taken):  # two are apart if, in some direction, one ends before the other begins
            free &= (prints[:, None] + np.roll(taken, len(COMPASS) // 2, 1) <= 0).any(2).all(1)
        return (replace(body, position=rays[row] * z[row], radius=radii[row]) for row in np.flatnonzero(free))

    def points(self, pixels: np.ndarray) -> np.ndarray:
        """Where these pixels meet its plane, or as far off as a floor goes."""
        rays = self.camera.rays(pixels)
        points = rays * (self.height / np.maximum(-rays @ self.up, self.height / (EDGE * self.distance)))[:, None]
        return points - (points @ self.up + self.height)[:, None] * self.up

    def holds(self, points: np.ndarray, radii: np.ndarray) -> np.ndarray:
        return (np.abs(self._flat(points)) + radii[:, None] <= self.halves).all(1)

    def ground(self, palette: Palette, rng: Generator) -> Shapes:
        """The surface, what lies flat on it, and whatever shows beyond its edges."""
        camera, spec = self.camera, self.spec
        grid = np.stack(np.meshgrid(*(np.linspace(0, side, 5) for side in camera.size)), -1).reshape(-1, 2)
        seen = self._flat(points := self.points(grid))
        low, high = (
            np.maximum(seen.min(0) - self.view / 8, -self.halves),
            np.minimum(seen.max(0) + self.view / 8, self.halves),
        )
        high = np.maximum(high, low + 1e-3 * self.view)
        ground = self._litter(draw_whole(spec.litter, rng), palette, rng) + self._tiles(low, high, palette, rng)
        if spec.kind == "belt":
            ground += self._rails(low, high, palette, rng)
        if spec.kind != "floor" or (-camera.corners() @ self.up).min() * EDGE * self.distance < 1.5 * self.height:
            behind = max(points[:, 2].max(), (ground.positions[:, 2] + ground.scales.max(1) * 1.5).max())
            ground += shapes.clutter(spec, int(rng.integers(40)), None, palette, camera, behind, rng)
        return ground

    def _lying(self, made: Shapes, flat: np.ndarray, halves: np.ndarray, turns: np.ndarray, sunk: np.ndarray) -> Shapes:
        """Layers lie a hair apart, all of them below the plane, so that none can hide an object."""
        positions = self.middle + flat @ self.axes[:, :2].T - sunk[:, None] * self.distance * self.up
        scales = np.column_stack([halves, np.full(len(flat), 1e-6 * self.distance)])
        return replace(made, positions=positions, scales=scales, rotations=self.axes @ turns)

    def _tiles(self, low: np.ndarray, high: np.ndarray, palette: Palette, rng: Generator) -> Shapes:
        side = self.view * np.exp(rng.uniform(np.log(0.25), np.log(1.1)))
        counts = np.clip(np.round((high - low) / side), 1, MOST_TILES).astype(int)
        cells = np.stack(np.divmod(np.arange(counts.prod()), counts[1]), 1)
        signs = 1 - 2 * (cells % 2)  # each mirrors its neighbours, so that no seam shows
        turns = np.column_stack([signs, signs.prod(1)])[:, None] * np.eye(3)
        looks = shapes.unplaced(self.spec, 2, palette, rng)
        looks.colors[looks.textures >= 0] *= rng.uniform(0.6, 1.15)
        # Now and then another material begins part of the way across.
        second = (cells[:, 0] > rng.uniform(0, counts[0])) & (rng.random() < 0.2) & (self.spec.kind == "floor")
        made = replace(looks.where(second.astype(int)), kinds=np.full(len(cells), KINDS.index("sheet")))
        size = (high - low) / counts
        halves = np.tile(size * 0.5001, (len(cells), 1))
        return self._lying(made, low + (cells + 0.5) * size, halves, turns, np.full(len(cells), 2e-3))

    def _litter(self, count: int, palette: Palette, rng: Generator) -> Shapes:
        made = replace(shapes.unplaced(self.spec, count, palette, rng), kinds=rng.choice(SCRAPS, count))
        points = self.points(rng.random((count, 2)) * self.camera.size)
        radii = self.view * np.exp(rng.uniform(np.log(0.04), np.log(0.55), count)) / max(count, 1) ** 0.15
        turns = np.array([rotations.about(2, angle) for angle in rng.uniform(0, 360, count)]).reshape(-1, 3, 3)
        halves = radii[:, None] * rng.uniform(0.4, 1, (count, 2))
        made = self._lying(made, self._flat(points), halves, turns, np.linspace(1e-4, 1.8e-3, count))
        return made.where(self.holds(points, 1.4 * radii))

    def _rails(self, low: np.ndarray, high: np.ndarray, palette: Palette, rng: Generator) -> Shapes:
        made = replace(shapes.unplaced(self.spec, 1, palette, rng), kinds=np.array([KINDS.index("sheet")]))
        made.textures[0], made.colors[0], wide = -1, rng.uniform(0.1, 0.7), self.view * rng.uniform(0.01, 0.04)
        flat = np.array([[(low[0] + high[0]) / 2, side * (self.halves[1] + wide)] for side in (-1, 1)])
        halves = np.tile([(high[0] - low[0]) / 2, wide], (2, 1))
        return self._lying(made.where(np.zeros(2, int)), flat, halves, np.tile(np.eye(3), (2, 1, 1)), np.full(2, 1e-3))

    def loose(self, among: Sequence[Body], slope: float, palette: Palette, rng: Generator) -> Shapes | None:
        """Shapes of about this apparent size, less those that touch one of the bodies or show in front of it."""
        count, camera = draw_whole(self.spec.count, rng), self.camera
        made = shapes.unplaced(self.spec, count, palette, rng)
        points = self.points(rng.uniform(-0.05, 1.05, (count, 2)) * camera.size)
        radii = np.minimum(slope, 0.15) * np.exp(rng.uniform(-1.1, 0.7, count)) * np.abs(points[:, 2])
        turns = np.array([self.axes @ shapes.lying(rng) for _ in range(count)]).reshape(-1, 3, 3)
        made = replace(made, rotations=turns, scales=made.scales * rng.uniform(0.6, 1, (count, 3)) * radii[:, None])
        drops = [-(shapes.corners(made, row) @ self.up).min() for row in range(count)]
        made = replace(made, positions=points + np.reshape(drops, (-1, 1)) * self.up)
        z = made.positions[:, 2]
        kept = self.holds(points, radii) & (z > 2 * radii) & (z < 0.95 * EDGE * self.distance)
        centres, reaches = camera.project(made.positions), (1.3 * radii / z * camera.focals.max())[:, None]
        for body in among:
            outline, flat = camera.project(body.rim * body.radius + body.position), self._flat(points) @ COMPASS.T
            over = ((centres + reaches > outline.min(0)) & (centres - reaches < outline.max(0))).all(1)
            # A plane square to the surface parts them. What lies on its far side from the camera cannot be in front.
            print_, eye = self.footprint(body), self._flat(np.zeros(3)) @ COMPASS.T
            parted = flat - radii[:, None] >= print_
            kept &= (parted & ((eye <= print_) | ~over[:, None])).any(1)
        return made.where(kept) if kept.any() else None
