"""A model by itself, with its axes and dimensions."""

import itertools
import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from synthgen import rotations
from synthgen.assets import library
from synthgen.assets.geometry import unit
from synthgen.assets.library import Library
from synthgen.errors import InputError
from synthgen.frame import Frame
from synthgen.labels import overlay
from synthgen.run import crew, worker
from synthgen.run.gather import gather
from synthgen.sampling.cast import paint
from synthgen.scene import Backdrop, Camera, Instance, Light, Lighting, Paint, Scene
from synthgen.spec import Scenario
from synthgen.spec.base import BUILTIN
from synthgen.spec.digits import DigitsScenario

log = logging.getLogger("synthgen")
SIDE = 360
VARIANTS = 4  # of each built-in
CAMERA = Camera(SIDE, SIDE, 3 * SIDE, 25)
LIGHTING = Lighting((Light(unit(np.array([-0.4, -0.7, -0.8])), (0.7, 0.7, 0.7)),), (0.6,) * 3, (0.25,) * 3, True)
BACKDROP = Backdrop(np.linspace((225, 230, 238), (165, 172, 184), SIDE).astype(np.uint8))
AXES = {"x": "#d62020", "y": "#108a10", "z": "#2040e0"}


@dataclass(frozen=True)
class Sitter:
    scene: Scene
    title: str
    details: str


def render(scenario: Scenario, blender: str | None, most: int) -> Iterator[tuple[Sitter, Frame]]:
    if isinstance(scenario, DigitsScenario):
        raise InputError(f"{scenario.name}: a digits scenario has no models to show")
    assets = gather(scenario, blender, progress=True, strict=False)
    sitters = _sitters(scenario, assets)
    if len(sitters) > most:
        log.warning("warning: showing the first %d of %d models", most, len(sitters))
        sitters = sitters[:most]
    with crew.hire(scenario, assets, blender, crew.size(None, len(sitters)), None) as hired:
        yield from zip(sitters, hired.pool.map(worker.render, (sitter.scene for sitter in sitters)))


def _sitters(scenario: Scenario, assets: Library) -> list[Sitter]:
    found = []
    for (name, spec), keys in zip(scenario.classes.items(), assets.models):
        for key in itertools.chain(*map(_variants, keys)):
            facts, builtin = library.model(key).facts, key.startswith(BUILTIN)
            up = "z" if builtin else spec.up or facts.up
            turn = rotations.world_to_camera(CAMERA.elevation) @ rotations.about(2, -25) @ rotations.stand_up(up)
            own, neutral = paint(spec.material, np.random.default_rng(0)), Paint((0.55, 0.52, 0.48))
            one = Instance(0, key, turn, np.array([0, 0, 7.6]), 1, own, neutral)
            scale, units = (1, spec.units) if spec.units and not builtin else (facts.metres or 1, facts.metres and "m")
            size = " × ".join(f"{side * scale * (side > facts.radius * 1e-5):.3g}" for side in facts.extents)
            details = f"{size} {units or '(no unit)'}\nup: {up}, {facts.triangles:,} triangles"
            scene = Scene(0, 0, CAMERA, LIGHTING, (one,), BACKDROP)
            found.append(Sitter(scene, f"{name}\n{assets.files.get(key, key)[-48:]}", details))
    return found


def _variants(key: str) -> list[str]:
    return [f"{key}:{variant}" for variant in range(VARIANTS)] if key.startswith(BUILTIN) else [key]


def annotate(pixels: np.ndarray, sitter: Sitter) -> Image.Image:
    image = Image.fromarray(pixels)
    pen, font = ImageDraw.Draw(image), overlay.font(13)
    pen.text((6, 4), sitter.title, "black", font)
    pen.text((6, SIDE - 4), sitter.details, "black", font, anchor="ld")
    origin = np.array([SIDE - 42, SIDE - 42])
    for (name, color), direction in zip(AXES.items(), sitter.scene.objects[0].rotation.T):
        pen.line([*origin, *(origin + 28 * direction[:2])], color, 2)
        pen.text(tuple(origin + 28 * direction[:2] + 8 * unit(direction[:2])), name, color, font, anchor="mm")
    return image
