"""Which objects an image has, and what each looks like."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from synthgen.assets import crushing, library
from synthgen.assets.builtin.waste import CRUSHED
from synthgen.assets.library import Library
from synthgen.color import from_hsv, rgb, to_linear
from synthgen.errors import InputError
from synthgen.sampling.streams import Streams, deal
from synthgen.scene import Instance, Paint, Wear
from synthgen.spec import Material, Objects, Scenario, Setup, ShelfBackground
from synthgen.spec.base import BUILTIN
from synthgen.spec.colors import draw_colors
from synthgen.spec.distributions import draw, draw_whole, fewest
from synthgen.spec.objects import MAX_OBJECTS, METRES

# Making a built-in model costs a third of an image, so neighbouring images draw on one sliding window of them.
WINDOW = 32
PACE = 4  # images for each step of the window
WHITE = 0.85  # the most light that paint gives back


@dataclass(frozen=True)
class Slot:
    """An object that the image is meant to have."""

    class_id: int
    needed: bool  # if it were left out, the image would have fewer than the scenario allows
    like: int  # the slot whose model it has: its own, or on a shelf the first of its facings


def choose_setup(scenario: Scenario, streams: Streams) -> int:
    weights = np.array([setup.weight for setup in scenario.mix])
    return int(streams("mix").choice(len(weights), p=weights / weights.sum()))


class Cast:
    """A scenario's classes under one set-up, ready to draw from."""

    def __init__(self, scenario: Scenario, setup: Setup) -> None:
        self.setup, self.objects = setup, setup.objects
        self.names, self.specs = list(scenario.classes), list(scenario.classes.values())
        self.rules = [spec.placement(setup.objects) for spec in self.specs]
        many = self.objects.classes == "many"
        self.counted = [i for i, spec in enumerate(self.specs) if many and spec.count is not None]
        self.shares = np.array([0 if many and spec.count is not None else spec.share for spec in self.specs])

    def slots(self, streams: Streams, rank: int) -> list[Slot]:
        """The first class is dealt by the image's rank in its split, so that even a small split has every class."""
        if streams("empty").random() < self.objects.empty:
            return []
        rng, groups = streams("classes"), []
        for class_id in self.counted:
            count = draw_whole(number := self.rules[class_id].count, rng)
            groups.append(([class_id] * count, fewest(number, count)))
        if self.shares.any():
            first, one = deal(self.shares.tolist(), rank)[0], self.objects.classes == "one"
            count = draw_whole(number := self.rules[first].count, rng)
            others = [first] * count if one else rng.choice(len(self.shares), count, p=self.shares / self.shares.sum())
            groups.append(([first, *others[1:]][:count], fewest(number, count)))
        slots: list[Slot] = []
        for class_ids, least in groups:
            start, like, end = len(slots), 0, 0
            for place in range(len(class_ids)):
                if place >= end:
                    shelf = self.setup.background
                    copies = draw_whole(shelf.facings, rng) if isinstance(shelf, ShelfBackground) else 1
                    like, end = place, place + copies
                slots.append(Slot(int(class_ids[like]), place < least, start + like))
        if len(slots) > MAX_OBJECTS:
            raise InputError(f"the classes' counts add up to {len(slots)} objects, and the limit is {MAX_OBJECTS}")
        return slots

    def look(self, slots: list[Slot], slot: int, assets: Library, streams: Streams) -> Instance:
        """The slot's object, with its real radius in metres, and not yet turned or placed."""
        class_id, like = slots[slot].class_id, slots[slot].like
        spec, rule, rng = self.specs[class_id], self.rules[class_id], streams("models", like)
        key, crush = pick(assets.models[class_id], rng), streams("crush", slot)
        if builtin := key.startswith(BUILTIN):
            batch = Streams(streams.seed, streams.index // PACE + int(rng.integers(WINDOW)))
            key, crush = f"{key.rpartition(':')[0]}:{batch('variant').integers(2**31)}", batch("crush", class_id)
        bare, own = random_paint(rng), paint(spec.material, rng)
        own = own if builtin else _varied(own, key, spec.material, rule.vary, streams("vary", slot))
        key, wear = _crushed(key, rule, crush), _wear(rule, builtin, streams("dirt", slot))
        facts = library.model(key).facts
        radius = facts.radius * (METRES[spec.units] if spec.units and not builtin else facts.metres or 1)
        return Instance(class_id, key, np.eye(3), np.zeros(3), radius, own, bare, slot, 0, wear)

    def axes(self, one: Instance) -> tuple[str, str | None]:
        """Its up and its front."""
        spec = self.specs[one.class_id]
        return (
            ("z", None) if one.model.startswith(BUILTIN) else (spec.up or library.model(one.model).facts.up, spec.front)
        )


def color_of(one: Instance) -> np.ndarray:
    model = library.model(crushing.split(one.model)[0])
    bare = all(material.bare for material in model.facts.materials)
    return np.asarray(one.paint.color or (one.bare.color if bare else model.color)) * one.paint.brightness


def pick(models: list[str], rng: Generator) -> str:
    key = models[rng.integers(len(models))]
    return f"{key}:{rng.integers(2**31)}" if key.startswith(BUILTIN) else key


def _crushed(key: str, rule: Objects, rng: Generator) -> str:
    seed = int(rng.integers(2**31))
    if rule.crush is not None:
        strength = draw(rule.crush, rng)
    else:
        share, most = CRUSHED[key.split(":")[1]] if key.startswith(BUILTIN) else (0, 0)
        strength = (rng.random() < share) * most * rng.uniform(0.15, 1)
    return crushing.key_of(key, crushing.Damage(strength, seed, tuple(rule.crush_by))) if strength >= 0.001 else key


def _wear(rule: Objects, builtin: bool, rng: Generator) -> Wear:
    color, seed = from_hsv(rng.uniform(0.05, 0.14), rng.uniform(0, 0.55), rng.uniform(0.2, 0.7)), rng.integers(2**31)
    amount = builtin * max(rng.uniform(-0.6, 0.7), 0) if rule.dirt is None else draw(rule.dirt, rng)
    return Wear(amount, rgb(to_linear(color)), int(seed))


def paint(material: Material, rng: Generator) -> Paint:
    color = None if material.color is None else rgb(to_linear(draw_colors(material.color, rng, 1)[0]))
    metal, roughness = (
        None if number is None else draw(number, rng) for number in (material.metal, material.roughness)
    )
    return Paint(color, metal, roughness, draw(material.hue, rng), draw(material.brightness, rng))


def _varied(own: Paint, key: str, given: Material, vary: float, rng: Generator) -> Paint:
    """A scan has the light and shadows of the day it was made, and lacks the real thing's gloss and fine relief."""
    own = replace(own, dullness=np.exp(vary * rng.uniform(-1.1, 0.4)), wrinkles=vary * max(rng.uniform(-0.6, 0.6), 0))
    if given.color is not None or given.brightness != 1:
        return own
    room = np.log(WHITE / np.clip(library.model(key).color.max(), 0.05, WHITE))  # a dark one is the least certain
    brightness = np.exp(vary * (rng.normal(0, 0.2) + room * rng.uniform(-0.1, 0.55)))
    saturation, tint = np.exp(vary * rng.uniform(-0.2, 0.3)), np.exp(vary * rng.normal(0, 0.04 + 0.04 * room, 3))
    return replace(own, brightness=float(brightness), saturation=float(saturation), tint=rgb(tint))


def random_paint(rng: Generator) -> Paint:
    color = rgb(to_linear(0.12 + 0.85 * draw_colors("random", rng, 1)[0]))
    return Paint(color, float(rng.random() < 0.25), rng.uniform(0.25, 0.8))
