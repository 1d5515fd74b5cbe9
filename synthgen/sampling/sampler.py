"""A scene is a pure function of the scenario, its assets, the image's index and each object's attempt."""

from synthgen.assets.library import Library
from synthgen.sampling import shapes, surroundings
from synthgen.sampling.objects import Cast, Placer
from synthgen.sampling.streams import Streams, deal, dealt
from synthgen.scene import Scene
from synthgen.spec import ClutterBackground, Scenario

VERSION = 1  # goes up whenever a scenario and a seed come to give other images


def split_of(scenario: Scenario, index: int) -> tuple[str, int]:
    """An image's split, and its rank in that split."""
    weights = dict(scenario.splits)
    split, rank = deal(list(weights.values()), index)
    return list(weights)[split], rank


def split_counts(scenario: Scenario) -> dict[str, int]:
    weights = dict(scenario.splits)
    return dict(zip(weights, dealt(list(weights.values()), scenario.count)))


class Plan:
    """What is settled about an image before any render."""

    def __init__(self, scenario: Scenario, assets: Library, cast: Cast, index: int) -> None:
        self.scenario, self.assets, self.streams = scenario, assets, Streams(scenario.seed, index)
        self.split, rank = split_of(scenario, index)
        self.slots = cast.slots(self.streams, rank)
        self.camera, self.distance = surroundings.camera(scenario, self.streams("camera"))
        self.lighting = surroundings.lighting(scenario.lighting, self.streams("lighting"))
        self.placer = Placer(cast, self.slots, self.streams, self.camera, self.distance)

    def scene(self, attempts: dict[int, int] | None = None) -> Scene:
        """The scene with these slots filled, each at its attempt. By default, every slot at its first."""
        scenario, streams, camera = self.scenario, self.streams, self.camera
        objects = self.placer.place(dict.fromkeys(range(len(self.slots)), 0) if attempts is None else attempts)
        textures = shapes.palette(self.assets.occluders, streams)
        occluders = shapes.occluders(scenario.occluders, textures, camera, objects, len(self.slots), streams)
        rng, clutter = streams("background"), None
        backdrop = surroundings.backdrop(scenario.background, self.assets.background, camera.height, rng)
        if isinstance(scenario.background, ClutterBackground):
            behind = max((one.position[2] + one.radius for one in objects), default=max(self.distance, 1))
            textures = shapes.palette(self.assets.background, streams)
            clutter = shapes.clutter(scenario.background, textures, camera, behind, rng)
        seed = int(streams("engine").integers(2**31))
        return Scene(streams.index, seed, camera, self.lighting, tuple(objects), backdrop, occluders, clutter)
