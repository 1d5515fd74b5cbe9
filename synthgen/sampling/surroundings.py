"""The camera, the lights and the backdrop."""

import numpy as np
from numpy.random import Generator

from synthgen import spec, spheremaps
from synthgen.assets import environments
from synthgen.assets.geometry import unit
from synthgen.assets.library import Library
from synthgen.color import rgb, to_bytes, to_linear
from synthgen.sampling.streams import Streams
from synthgen.scene import Backdrop, Camera, Light, Lighting
from synthgen.spec.colors import draw_colors
from synthgen.spec.distributions import draw, draw_whole
from synthgen.spec.surroundings import MAX_LIGHTS, Background

LOWEST = 0.2  # the sine of the least angle between a light and a surface
SUN = 20  # times the mean of an HDRI, from which its light counts as a sun
GROUND = 0.4
# Heights above the horizon, as shares of the image, and the sRGB colour at each.
SKY = {-0.06: (105, 98, 93), -0.015: (160, 165, 165), 0: (232, 248, 250), 0.08: (178, 214, 235), 0.5: (95, 125, 172)}


def camera(given: spec.Camera, image: spec.Image, rng: Generator) -> tuple[Camera, float]:
    """The camera, and its distance from the objects at depth 1."""
    width, height = image.width, image.height
    fov, elevation, distance, roll = (draw(n, rng) for n in (given.fov, given.elevation, given.distance, given.roll))
    if (real := given.intrinsics) is None:
        return Camera(width, height, max(width, height) / 2 / np.tan(np.radians(fov) / 2), elevation, roll), distance
    across, down = (0 if at is None else at + 0.5 - side / 2 for at, side in ((real.cx, width), (real.cy, height)))
    return Camera(width, height, real.fx, elevation, roll, (real.fy or real.fx) / real.fx, (across, down)), distance


def lighting(given: spec.Lighting, assets: Library, view: Camera, floor: bool, streams: Streams) -> Lighting:
    rng = streams("lighting")
    ambient, softness, lights = draw(given.ambient, rng), draw(given.softness, rng), []
    for place in range(draw_whole(given.count, rng)):
        right, up = np.radians([draw(given.azimuth, rng), draw(given.elevation, rng)])
        direction = np.array([np.sin(right) * np.cos(up), -np.sin(up), -np.cos(right) * np.cos(up)])
        if floor and (height := direction @ view.up) < LOWEST:  # it would shine from under the surface
            direction = unit(direction + 2 * (LOWEST - height) * view.up)
        strength = draw(given.intensity, rng) * (draw(given.fill, rng) if place else 1)
        lights.append(Light(direction, rgb(to_linear(draw_colors(given.color, rng, 1)[0]) * strength)))
    around, rng = None, streams("environment")
    if given.environment != "none":
        if (files := assets.pictures(given.environment)) is None:
            around = environments.made_up(view.rotation, rng)
        else:
            around = environments.from_file(files[rng.integers(len(files))], view.rotation, rng)
        around = around * np.float32(ambient * (1 + GROUND) / 2)
        if files is not None and len(lights) < MAX_LIGHTS and (sun := _take_sun(around)):
            lights = sorted([*lights[:1], sun], key=lambda light: -sum(light.color)) + lights[1:]
    sky, ground = rgb([ambient] * 3), rgb([ambient * GROUND] * 3)
    return Lighting(tuple(lights), sky, ground, given.shadows and bool(lights), softness, around)


def _take_sun(around: np.ndarray) -> Light | None:
    """Move a small, fierce source out of the map and into a light, which can cast shadows."""
    towards, inside = spheremaps.directions()
    brightness = around.mean(2) * inside
    peak = towards.reshape(-1, 3)[brightness.argmax()]
    excess = np.maximum(around - SUN * around[inside].mean(), 0) * (inside & (towards @ peak > 0.95))[..., None]
    if excess.sum() <= 0.1 * around[inside].sum():
        return None
    around -= excess
    return Light(peak.astype(float), rgb(4 * excess.sum((0, 1)) / inside.sum()))


def backdrop(given: Background, assets: Library, height: int, rng: Generator) -> Backdrop:
    if isinstance(given, spec.ImagesBackground):
        photos = assets.images[tuple(given.images)]
        return Backdrop(
            photo=photos[rng.integers(len(photos))], crop=(draw(given.crop, rng), rng.random(), rng.random())
        )
    if isinstance(given, spec.SkyBackground):
        above = draw(given.horizon, rng) - (np.arange(height) + 0.5) / height
        channels = [np.interp(above, list(SKY), channel) for channel in zip(*SKY.values())]
        return Backdrop(to_bytes(np.stack(channels, 1) / 255))
    return Backdrop(to_bytes(draw_colors(given.color if isinstance(given, spec.ColorBackground) else "gray", rng, 1)))
