"""A scene is a pure function of the scenario, its assets, the image's index and each object's attempt."""

from collections.abc import Iterator

import numpy as np

from synthgen.assets.library import Library
from synthgen.sampling import shapes, surroundings
from synthgen.sampling.cast import Cast, choose_setup, color_of
from synthgen.sampling.objects import Placer
from synthgen.sampling.occluders import Crowd
from synthgen.sampling.shelves import Shelves
from synthgen.sampling.streams import Streams, deal, dealt
from synthgen.sampling.surface import Surface
from synthgen.scene import Scene
from synthgen.spec import ClutterBackground, Scenario, ShelfBackground, SurfaceBackground
from synthgen.spec.distributions import draw_whole
from synthgen.spec.surroundings import ShapeLook

VERSION = 2  # goes up whenever a scenario and a seed come to give other images


def split_of(scenario: Scenario, index: int) -> tuple[str, int]:
    """An image's split, and its rank in that split."""
    weights = dict(scenario.splits)
    split, rank = deal(list(weights.values()), index)
    return list(weights)[split], rank


def split_counts(scenario: Scenario) -> dict[str, int]:
    weights = dict(scenario.splits)
    return dict(zip(weights, dealt(list(weights.values()), scenario.count)))


class Sampler:
    """A resolved scenario and its assets."""

    def __init__(self, scenario: Scenario, assets: Library) -> None:
        self.scenario, self.assets = scenario, assets
        self.casts = [Cast(scenario, setup) for setup in scenario.mix]

    def plans(self, index: int) -> Iterator[Plan]:
        """The image under the set-up that it draws; then under the others, in case its objects cannot fit there."""
        first = choose_setup(self.scenario, Streams(self.scenario.seed, index))
        return (Plan(self, index, (first + turn) % len(self.casts)) for turn in range(len(self.casts)))

    def plan(self, index: int) -> Plan:
        return next(self.plans(index))


class Plan:
    """What is settled about an image before any render."""

    def __init__(self, sampler: Sampler, index: int, number: int) -> None:
        scenario, assets, cast = sampler.scenario, sampler.assets, sampler.casts[number]
        self.assets, self.number, self.setup = assets, number, cast.setup
        self.streams = streams = Streams(scenario.seed, index)
        self.split, rank = split_of(scenario, index)
        self.slots, background = cast.slots(streams, rank), self.setup.background
        self.camera, self.distance = camera, distance = surroundings.camera(
            self.setup.camera, scenario.image, streams("camera")
        )
        looks = [cast.look(self.slots, slot, assets, streams) for slot in range(len(self.slots))]
        self.colors = np.reshape([color_of(one) for one in looks], (-1, 3))
        self.surface = None
        if isinstance(background, SurfaceBackground):
            self.surface = Surface(background, camera, distance, streams("surface"))
        self.placer = (
            Shelves(background, cast, self.slots, looks, streams, camera, distance)
            if isinstance(background, ShelfBackground)
            else Placer(cast, looks, streams, camera, distance, self.surface)
        )
        self.lighting = surroundings.lighting(self.setup.lighting, assets, camera, self.surface is not None, streams)

    def scene(self, attempts: dict[int, int] | None = None) -> Scene:
        """The scene with these slots filled, each at its attempt. By default, every slot at its first."""
        streams, camera, surface, background = self.streams, self.camera, self.surface, self.setup.background
        objects = self.placer.place(dict.fromkeys(range(len(self.slots)), 0) if attempts is None else attempts)
        covered = {slot for slot, _ in self.placer.tucked} if isinstance(self.placer, Placer) else set()
        crowd = Crowd(self.setup.occluders, self.assets, streams, camera, surface, objects, self.colors, covered)
        occluders, distractors = crowd.place(len(self.slots))
        rng, clutter, ground = streams("background"), None, None
        backdrop = surroundings.backdrop(background, self.assets, camera.height, rng)
        if isinstance(background, ShapeLook):
            palette = shapes.Palette(shapes.window(self.assets.pictures(background.textures), streams), self.colors)
        if isinstance(background, ClutterBackground):
            behind = max((one.position[2] + one.radius for one in objects), default=max(self.distance, 1))
            count = draw_whole(background.count, rng)
            clutter = shapes.clutter(background, count, background.size, palette, camera, behind, rng)
        elif isinstance(self.placer, Shelves):
            boards, ground = self.placer.furniture(palette)
            occluders = boards if occluders is None else occluders + boards
        elif surface:
            ground = surface.ground(palette, rng)
            clutter = surface.loose(crowd.bodies, crowd.slope, palette, streams("loose"))
        return Scene(
            *(streams.index, int(streams("engine").integers(2**31)), camera, self.lighting, tuple(objects), backdrop),
            *(occluders, clutter, distractors, ground, surface.height if surface else None, self.number),
        )
