"""Which objects an image has, and where they go."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from synthgen import rotations
from synthgen.assets import library
from synthgen.assets.library import Library
from synthgen.color import rgb, to_linear
from synthgen.errors import InputError
from synthgen.sampling import poisson
from synthgen.sampling.streams import Streams, deal
from synthgen.scene import Camera, Instance, Paint
from synthgen.spec import Material, Objects, Scenario
from synthgen.spec.base import BUILTIN
from synthgen.spec.colors import draw_colors
from synthgen.spec.distributions import draw, draw_whole, fewest
from synthgen.spec.objects import MAX_OBJECTS, METRES

DEFAULT_SIZE = {"log_uniform": [0.14, 0.7]}
SPACING = 1.5  # between centres, in mean radii: bounding spheres may overlap, as most models fill little of theirs
NEAREST = 1.1  # radii between a centre and the camera


@dataclass(frozen=True)
class Slot:
    """An object that the image is meant to have."""

    class_id: int
    needed: bool  # if it were left out, the image would have fewer than the scenario allows


def sphere_radius(size: float | np.ndarray, z: float | np.ndarray, camera: Camera) -> np.ndarray:
    """The radius of a sphere that spans this share of the shorter side, straight ahead at this distance."""
    return z * np.sin(np.arctan(size * min(camera.width, camera.height) / 2 / camera.focal))


class Cast:
    """A scenario's classes, ready to draw from."""

    def __init__(self, scenario: Scenario, assets: Library) -> None:
        self.objects, self.assets = scenario.objects, assets
        self.names, self.specs = list(scenario.classes), list(scenario.classes.values())
        self.rules = [spec.placement(scenario.objects) for spec in self.specs]
        many = self.objects.classes == "many"
        self.counted = [i for i, spec in enumerate(self.specs) if many and spec.count is not None]
        self.shares = np.array([0 if many and spec.count is not None else spec.share for spec in self.specs])

    def slots(self, streams: Streams, rank: int) -> list[Slot]:
        """The first class is dealt by the image's rank in its split, so that even a small split has every class."""
        rng, slots = streams("classes"), []
        for class_id in self.counted:
            count = draw_whole(number := self.rules[class_id].count, rng)
            slots += [Slot(class_id, i < fewest(number, count)) for i in range(count)]
        if self.shares.any():
            first, one = deal(self.shares.tolist(), rank)[0], self.objects.classes == "one"
            count = draw_whole(number := self.rules[first].count, rng)
            others = [first] * count if one else rng.choice(len(self.shares), count, p=self.shares / self.shares.sum())
            slots += [Slot(int(others[i] if i else first), i < fewest(number, count)) for i in range(count)]
        if len(slots) > MAX_OBJECTS:
            raise InputError(f"the classes' counts add up to {len(slots)} objects, and the limit is {MAX_OBJECTS}")
        return slots


class Placer:
    """Places one image's objects. An object's look and pose depend only on its slot and its own attempt."""

    def __init__(self, cast: Cast, slots: list[Slot], streams: Streams, camera: Camera, distance: float) -> None:
        self.cast, self.slots, self.streams, self.camera, self.distance = cast, slots, streams, camera, distance
        self.frame = np.array([camera.width, camera.height])
        self._made: dict[tuple[int, int], tuple[Instance, float]] = {}
        first = [self._unplaced(slot, 0) for slot in range(len(slots))]
        self.spots = np.empty((0, 2))
        if first:
            radius = np.mean([self._pixels(one) for one, _ in first])
            room = np.mean([self._reach(*pair) / pair[0].position[2] for pair in first], 0) * 2 * camera.focal
            self.spots = poisson.scatter(
                len(slots), np.maximum(room, self.frame / 8), SPACING * radius, streams("spots")
            )
        self._placed: dict[tuple[int, int], Instance] = {}

    def place(self, attempts: dict[int, int]) -> list[Instance]:
        """The objects of these slots, each at its attempt."""
        keys = sorted(attempts.items(), key=lambda key: key not in self._placed)
        for count, key in enumerate(keys):
            if key not in self._placed:
                self._placed[key] = self._position(*key, [self._placed[other] for other in keys[:count]])
        placed: list[Instance] = []
        # Of two at one depth, the one placed again goes behind, where it cannot hide what was already right.
        for one in sorted((self._placed[key] for key in keys), key=self._order):
            while not self._physical(one) and _collides(one, placed):
                one = replace(one, position=one.position * 1.05, radius=one.radius * 1.05)  # it looks the same
            placed.append(one)
        return sorted(placed, key=lambda one: one.slot)

    def _order(self, one: Instance) -> tuple[bool, float, int, float]:
        return not self._physical(one), one.position[2], one.attempt, one.radius

    def _physical(self, one: Instance) -> bool:
        return self.cast.rules[one.class_id].scale == "physical"

    def _pixels(self, one: Instance) -> float:
        return one.radius / one.position[2] * self.camera.focal

    def _reach(self, one: Instance, margin: float) -> np.ndarray:
        """How far the centre may lie from the camera's axis, across and down."""
        slopes = self.frame / 2 / self.camera.focal
        return np.maximum(one.position[2] * slopes - margin * one.radius * np.hypot(1, slopes), 0)

    def _position(self, slot: int, attempt: int, others: list[Instance]) -> Instance:
        one, margin = self._unplaced(slot, attempt)
        spots = self.streams("spots", slot + 1, attempt).random((24 + 4 * attempt, 2))
        if not attempt:
            spots[0] = self.spots[slot]
        positions = one.position + np.pad((2 * spots - 1) * self._reach(one, margin), ((0, 0), (0, 1)))
        if attempt and others:  # the emptiest of ever more places
            centres = self.camera.project(np.array([other.position for other in others]))
            apart = np.linalg.norm(self.camera.project(positions[: 4 * attempt])[:, None] - centres, axis=2)
            positions[0] = positions[(apart - [self._pixels(other) for other in others]).min(1).argmax()]
        options = (replace(one, position=position) for position in positions)
        fixed = [other for other in others if self._physical(other)] if self._physical(one) else []
        return next((option for option in options if not _collides(option, fixed)), replace(one, position=positions[0]))

    def _unplaced(self, slot: int, attempt: int) -> tuple[Instance, float]:
        """The object on the camera's axis, and its margin."""
        if (slot, attempt) in self._made:
            return self._made[slot, attempt]
        class_id = self.slots[slot].class_id
        spec, rule, models = self.cast.specs[class_id], self.cast.rules[class_id], self.cast.assets.models[class_id]
        rng = self.streams("models", slot)
        key = models[rng.integers(len(models))]
        key = f"{key}:{rng.integers(2**31)}" if key.startswith(BUILTIN) else key
        facts, builtin = library.model(key).facts, key.startswith(BUILTIN)
        bare, own = _random_paint(rng), paint(spec.material, rng)

        rng = self.streams("poses", slot, attempt)
        rotation = _rotation(rule, "z" if builtin else spec.up or facts.up, self.camera, rng)
        z, margin = self.distance * draw(rule.depth, rng), draw(rule.margin, rng)
        if rule.scale == "physical":
            radius = facts.radius * (METRES[spec.units] if spec.units and not builtin else facts.metres or 1)
            if z < NEAREST * radius:
                raise InputError(
                    f"classes.{self.cast.names[class_id]}: a model is {2 * radius:.3g} m across, and the camera would "
                    f"be inside it at {z:.3g} m; check `units`, or raise `camera.distance`"
                )
        else:
            size = draw(rule.size or DEFAULT_SIZE, rng) * (1 if rule.size else min(np.sqrt(4 / len(self.slots)), 1))
            radius = min(float(sphere_radius(size, self.distance, self.camera)), z / NEAREST)
        one = Instance(class_id, key, rotation, np.array([0, 0, z]), radius, own, bare, slot, attempt)
        return self._made.setdefault((slot, attempt), (one, margin))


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


def _rotation(rule: Objects, up: str, camera: Camera, rng: Generator) -> np.ndarray:
    free, (x, y, z), turn = rotations.uniform(rng, 1)[0], rng.uniform(0, 360, 3), draw(rule.turn, rng)
    if rule.rotation == "upright":
        return rotations.world_to_camera(camera.elevation) @ rotations.about(2, turn) @ rotations.stand_up(up)
    if rule.rotation == "euler":  # in Unity's order, in a y-up frame
        free = rotations.about(1, y) @ rotations.about(0, x) @ rotations.about(2, z)
    return (np.eye(3) if rule.rotation == "none" else free) @ rotations.world_to_camera(0) @ rotations.stand_up(up)


def paint(material: Material, rng: Generator) -> Paint:
    color = None if material.color is None else rgb(to_linear(draw_colors(material.color, rng, 1)[0]))
    return Paint(
        color, *(None if number is None else draw(number, rng) for number in (material.metal, material.roughness))
    )


def _random_paint(rng: Generator) -> Paint:
    color = rgb(to_linear(0.12 + 0.85 * draw_colors("random", rng, 1)[0]))
    return Paint(color, float(rng.random() < 0.25), rng.uniform(0.25, 0.8))
