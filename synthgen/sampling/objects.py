"""Where an image's objects go: in the air, or on a surface."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from synthgen import rotations
from synthgen.assets import library
from synthgen.errors import InputError
from synthgen.sampling import poisson
from synthgen.sampling.bodies import Body, covering, toppled
from synthgen.sampling.cast import Cast
from synthgen.sampling.shapes import sphere_radius
from synthgen.sampling.streams import Streams
from synthgen.sampling.surface import Surface
from synthgen.scene import Camera, Instance
from synthgen.spec import Objects
from synthgen.spec.distributions import draw

# Unless it is given, a size is the image's zoom, times the object's own lot, over the root of the number of objects.
ZOOM = {"log_uniform": [0.34, 1.02]}
LOT = {"log_uniform": [0.7, 1.4]}
FAR_SHARE, FAR = 0.05, 0.4  # the share of images that are taken from further off, and what that does to sizes
SIZES = 0.04, 1.4
SPACING = 1.5  # between centres, in mean radii: bounding spheres may overlap, as most models fill little of theirs
NEAREST = 1.1  # radii between a centre and the camera
STANDING = 0.2  # the share of `stable` objects that are set down upright


class Placer:
    """Places one image's objects. An object's look and pose depend only on its slot and its own attempt."""

    def __init__(
        self,
        cast: Cast,
        looks: list[Instance],
        streams: Streams,
        camera: Camera,
        distance: float,
        surface: Surface | None,
    ) -> None:
        self.cast, self.looks, self.streams, self.camera = cast, looks, streams, camera
        self.distance, self.surface = distance, surface
        rng = streams("zoom")
        self.zoom = draw(ZOOM, rng) * (FAR if rng.random() < FAR_SHARE else 1) / np.sqrt(max(len(looks), 1))
        self._made: dict[tuple[int, int], tuple[Instance, float]] = {}
        first = [self._unplaced(slot, 0) for slot in range(len(looks))]
        self.spots = np.empty((0, 2))
        if first:
            radius = float(np.mean([self._pixels(one) for one, _ in first]))
            room = np.maximum(np.mean([np.ptp(self._bounds(*pair), 0) for pair in first], 0), camera.size / 8)
            self.spots = poisson.scatter(len(looks), room, SPACING * radius, streams("spots"))
        self._placed: dict[tuple[int, int], Instance | None] = {}
        self._prints: dict[tuple[int, int], np.ndarray] = {}
        self.tucked: set[tuple[int, int]] = set()  # those that were put behind another

    def place(self, attempts: dict[int, int]) -> list[Instance]:
        """The objects of these slots, each at its attempt, but for those that a surface has no room for."""
        found: list[Instance] = []
        for key in sorted(attempts.items(), key=lambda key: key not in self._placed):
            if key not in self._placed:
                self._placed[key] = self._position(*key, found)
            found += filter(None, [self._placed[key]])
        placed: list[Instance] = []
        # Of two at one depth, the one placed again goes behind, where it cannot hide what was already right.
        for one in sorted(found, key=self._order):
            while not self.surface and not self._physical(one) and _collides(one, placed):
                one = replace(one, position=one.position * 1.05, radius=one.radius * 1.05)  # it looks the same
            placed.append(one)
        return sorted(placed, key=lambda one: one.slot)

    def _order(self, one: Instance) -> tuple[bool, float, int, bool, float]:
        return not self._physical(one), one.position[2], one.attempt, (one.slot, one.attempt) in self.tucked, one.radius

    def _physical(self, one: Instance) -> bool:
        return self.cast.rules[one.class_id].scale == "physical"

    def _pixels(self, one: Instance) -> float:
        return one.radius / one.position[2] * self.camera.focal

    def _bounds(self, one: Instance, margin: float) -> np.ndarray:
        """The top left and the bottom right pixel at which its centre may show."""
        camera = self.camera
        edges = np.array([-camera.centre, camera.size - camera.centre]) / camera.focals
        slopes = edges + np.array([[1], [-1]]) * margin * one.radius / one.position[2] * np.hypot(1, edges)
        return np.where(slopes[0] < slopes[1], slopes, slopes.mean(0)) * camera.focals + camera.centre

    def _position(self, slot: int, attempt: int, others: list[Instance]) -> Instance | None:
        one, margin = self._unplaced(slot, attempt)
        low, high = self._bounds(one, margin)
        spots = self.streams("spots", slot + 1, attempt).random((24 + 4 * attempt, 2))
        if not attempt:
            spots[0] = self.spots[slot]
        pixels = low + spots * (high - low)
        if attempt and others:  # the emptiest of ever more places
            centres = self.camera.project(np.array([other.position for other in others]))
            apart = np.linalg.norm(pixels[: 4 * attempt, None] - centres, axis=2)
            pixels[0] = pixels[(apart - [self._pixels(other) for other in others]).min(1).argmax()]
        rng = self.streams("overlap", slot)
        if others and not attempt and rng.random() < self.cast.objects.overlap:
            cover = others[rng.integers(len(others))]
            middle, visible = self.camera.project(cover.position), draw(self.cast.setup.occluders.visible, rng)
            body = Body.of(one).at(self.camera.rays(middle), one.position[2])
            behind = middle - covering(body, Body.of(cover), visible, self.camera, rng)
            behind = behind[((behind >= low) & (behind <= high)).all(1)]
            options = (
                option for option in self._options(one, behind, others) if option.position[2] >= cover.position[2]
            )
            if tucked := next(options, None):
                self.tucked.add((slot, attempt))
                return tucked
        return next(iter(self._options(one, pixels, others)), None)

    def _options(self, one: Instance, pixels: np.ndarray, others: list[Instance]) -> Iterator[Instance]:
        """The object at each of these pixels where it has room."""
        if self.surface:
            for other in others:
                if (other.slot, other.attempt) not in self._prints:
                    self._prints[other.slot, other.attempt] = self.surface.footprint(Body.of(other))
            taken = [self._prints[other.slot, other.attempt] for other in others]
            for body in self.surface.resting(Body.of(one), pixels, self._physical(one), taken):
                yield replace(one, position=body.position, radius=body.radius)
        else:
            fixed = [other for other in others if self._physical(other)] if self._physical(one) else []
            options = (replace(one, position=ray * one.position[2]) for ray in self.camera.rays(pixels))
            yield from (option for option in options if not _collides(option, fixed))

    def _unplaced(self, slot: int, attempt: int) -> tuple[Instance, float]:
        """The object on the camera's axis, and its margin."""
        if (slot, attempt) in self._made:
            return self._made[slot, attempt]
        one = self.looks[slot]
        rule, rng = self.cast.rules[one.class_id], self.streams("poses", slot, attempt)
        upright = rotations.stand_up(*self.cast.axes(one))
        rotation = orientation(rule, one.model, upright, self.camera, self.surface is not None, rng)
        z, margin, radius = self.distance * draw(rule.depth, rng), draw(rule.margin, rng), one.radius
        if rule.scale == "image":
            size = draw(rule.size, rng) if rule.size else self._default_size(attempt, rng)
            radius = min(float(sphere_radius(size, self.distance, self.camera)), z / NEAREST)
        elif z < NEAREST * radius:
            raise InputError(
                f"classes.{self.cast.names[one.class_id]}: a model is {2 * radius:.3g} m across, and the camera would "
                f"be inside it at {z:.3g} m; check `units`, or raise `camera.distance`"
            )
        one = replace(one, rotation=rotation, position=np.array([0, 0, z]), radius=radius, attempt=attempt)
        return self._made.setdefault((slot, attempt), (one, margin))

    def _default_size(self, attempt: int, rng: Generator) -> float:
        """One that has failed often may be too large or too small, so it is drawn from ever further afield."""
        return float(np.clip(self.zoom * draw(LOT, rng) * np.exp(rng.normal(0, min(0.12 * attempt, 0.8))), *SIZES))


def _collides(one: Instance, others: list[Instance]) -> bool:
    """Whether it may pass through another: no plane square to the line between their centres parts them."""
    if not others:
        return False
    lines = np.array([other.position for other in others]) - one.position
    lengths = np.linalg.norm(lines, axis=1)
    for near in np.flatnonzero(lengths < one.radius + np.array([other.radius for other in others])):
        if _support(one, lines[near]) + _support(others[near], -lines[near]) >= lengths[near] ** 2:
            return True
    return False


def _support(one: Instance, direction: np.ndarray) -> float:
    return one.radius * (library.model(one.model).outline["rim"] @ (direction @ one.rotation)).max()


def orientation(
    rule: Objects, key: str, upright: np.ndarray, camera: Camera, resting: bool, rng: Generator
) -> np.ndarray:
    """From the model's frame to the camera's. `upright` takes the model to a z-up world."""
    free, (x, y, z), turn = rotations.uniform(rng, 1)[0], rng.uniform(0, 360, 3), draw(rule.turn, rng)
    standing = rng.random() < STANDING and rule.rotation == "stable"
    if rule.rotation == "none":
        return (camera.rotation if resting else rotations.world_to_camera(0)) @ upright
    if rule.rotation == "upright":
        return camera.rotation @ rotations.about(2, turn) @ upright
    if rule.rotation == "euler":  # in Unity's order, in a y-up frame
        free = rotations.about(1, y) @ rotations.about(0, x) @ rotations.about(2, z)
    rotation = (
        camera.rotation @ rotations.about(2, z) @ upright if standing else free @ rotations.world_to_camera(0) @ upright
    )
    if not resting and rule.rotation != "stable":
        return rotation
    model, down = library.model(key), -camera.up @ rotation
    return rotation @ rotations.between(toppled(model.outline["rim"], model.samples.mean(0), down), down)
