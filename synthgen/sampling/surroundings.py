"""The camera, the lights and the backdrop."""

import numpy as np
from numpy.random import Generator

from synthgen import spec
from synthgen.assets.library import ImageFiles
from synthgen.color import rgb, to_bytes, to_linear
from synthgen.scene import Backdrop, Camera, Light, Lighting
from synthgen.spec.colors import draw_colors
from synthgen.spec.distributions import draw, draw_whole
from synthgen.spec.surroundings import Background

FILL = 0.3
GROUND = 0.4
# Heights above the horizon, as shares of the image, and the sRGB colour at each.
SKY = {-0.06: (105, 98, 93), -0.015: (160, 165, 165), 0: (232, 248, 250), 0.08: (178, 214, 235), 0.5: (95, 125, 172)}


def camera(scenario: spec.Scenario, rng: Generator) -> tuple[Camera, float]:
    """The camera, and its distance from the objects at depth 1."""
    width, height = scenario.image.width, scenario.image.height
    focal = max(width, height) / 2 / np.tan(np.radians(draw(scenario.camera.fov, rng)) / 2)
    return Camera(width, height, float(focal), draw(scenario.camera.elevation, rng)), draw(
        scenario.camera.distance, rng
    )


def lighting(given: spec.Lighting, rng: Generator) -> Lighting:
    ambient, lights = draw(given.ambient, rng), []
    for place in range(draw_whole(given.count, rng)):
        right, up = np.radians([draw(given.azimuth, rng), draw(given.elevation, rng)])
        direction = np.array([np.sin(right) * np.cos(up), -np.sin(up), -np.cos(right) * np.cos(up)])
        color = to_linear(draw_colors(given.color, rng, 1)[0]) * draw(given.intensity, rng) * (FILL if place else 1)
        lights.append(Light(direction, rgb(color)))
    return Lighting(tuple(lights), rgb([ambient] * 3), rgb([ambient * GROUND] * 3), given.shadows and bool(lights))


def backdrop(given: Background, photos: ImageFiles | None, height: int, rng: Generator) -> Backdrop:
    if isinstance(given, spec.ImagesBackground):
        assert photos is not None
        return Backdrop(
            photo=photos[rng.integers(len(photos))], crop=(draw(given.crop, rng), rng.random(), rng.random())
        )
    if isinstance(given, spec.SkyBackground):
        above = draw(given.horizon, rng) - (np.arange(height) + 0.5) / height
        channels = [np.interp(above, list(SKY), channel) for channel in zip(*SKY.values())]
        return Backdrop(to_bytes(np.stack(channels, 1) / 255))
    return Backdrop(to_bytes(draw_colors(given.color if isinstance(given, spec.ColorBackground) else "gray", rng, 1)))
