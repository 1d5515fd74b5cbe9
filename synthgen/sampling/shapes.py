"""The unlabelled shapes: clutter behind the objects, and occluders before them."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from synthgen import rotations
from synthgen.assets.builtin.shapes import CUBE_SIDE, KINDS
from synthgen.assets.library import ImageFiles
from synthgen.blender.drawing import TILES
from synthgen.color import to_linear
from synthgen.sampling.objects import sphere_radius
from synthgen.sampling.streams import Streams
from synthgen.scene import Camera, Instance, Shapes
from synthgen.spec import ClutterBackground, Occluders
from synthgen.spec.base import BUILTIN
from synthgen.spec.colors import draw_colors
from synthgen.spec.distributions import draw, draw_whole, draws
from synthgen.spec.surroundings import ShapeLook

WINDOW = TILES // 2  # textures that an image draws on; the clutter's and the occluders' are both held at once
PACE = 8  # images for each step of the window


def palette(files: ImageFiles | None, streams: Streams) -> tuple[str, ...]:
    """A window that slides over the textures, so that neighbouring images need few new ones loaded."""
    if files is not None and len(files) <= WINDOW:
        return tuple(files[i] for i in range(len(files)))
    start = int(Streams(streams.seed, 0)("textures").integers(2**31)) + streams.index // PACE
    if files is None:
        return tuple(f"{BUILTIN}{start + i}" for i in range(WINDOW))
    stride = next(step for step in range(int(len(files) * 0.618), len(files)) if math.gcd(step, len(files)) == 1)
    return tuple(files[(start + i) * stride % len(files)] for i in range(WINDOW))  # neighbours in a folder are alike


def _shapes(look: ShapeLook, count: int, textures: tuple[str, ...], rng: Generator) -> Shapes:
    """Shapes of radius 1 at the origin."""
    scales = rng.uniform(0.7, 1, (count, 3))
    plain = rng.random(count) < draw(look.plain_share, rng)
    return Shapes(
        kinds=rng.integers(len(KINDS), size=count),
        rotations=rotations.uniform(rng, count),
        scales=scales / scales.max(1, keepdims=True),
        positions=np.zeros((count, 3)),
        colors=to_linear(draw_colors(look.color, rng, count)),
        textures=np.where(plain, -1, rng.integers(len(textures), size=count)),
        hues=draws(look.hue, rng, count),
        roughness=rng.uniform(0.3, 0.9, count),
        palette=textures,
    )


def clutter(
    spec: ClutterBackground, textures: tuple[str, ...], camera: Camera, behind: float, rng: Generator
) -> Shapes:
    """Shapes on a shaken grid, wholly beyond `behind`, and last a wall that closes their gaps."""
    count, frame = draw_whole(spec.count, rng), np.array([camera.width, camera.height])
    columns = max(round(np.sqrt(count * frame[0] / frame[1])), 1)
    grid = np.array([columns, max(-(-count // columns), 1)])
    cells = np.stack(np.divmod(rng.permutation(grid.prod())[:count], grid[1]), 1)
    pixels = (cells + rng.uniform(0.1, 0.9, (count, 2))) / grid * frame
    covering = 2 * np.sqrt(frame.prod() / max(count, 1)) / frame.min() * rng.uniform(0.9, 1.4, count)
    slopes = np.minimum(sphere_radius(covering if spec.size is None else draws(spec.size, rng, count), 1, camera), 0.4)
    z = behind / (1 - slopes) * (1 + slopes * rng.random(count))
    wall = (z * (1 + 0.5 * slopes)).max(initial=behind)
    shapes = _shapes(spec, count + 1, textures, rng)
    shapes.scales[:-1] *= (z * slopes)[:, None]
    shapes.positions[:-1] = camera.rays(pixels) * z[:, None]
    side = 1.02 * wall * frame.max() / camera.focal
    shapes.kinds[-1], shapes.rotations[-1] = KINDS.index("cube"), np.eye(3)
    shapes.scales[-1], shapes.positions[-1] = np.array([1, 1, 0.01]) * side / CUBE_SIDE, (0, 0, wall + side * 0.005)
    return shapes


def occluders(
    spec: Occluders,
    textures: tuple[str, ...],
    camera: Camera,
    objects: Sequence[Instance],
    slots: int,
    streams: Streams,
) -> Shapes | None:
    """An occluder moves when the object that it is aimed at is placed again, and the others stay."""
    rng = streams("occluders")
    if not (count := draw_whole(spec.count, rng)):
        return None
    shapes, aimed = _shapes(spec, count, textures, rng), rng.random(count) < draw(spec.aimed, rng)
    by_slot, frame = {one.slot: one for one in objects}, np.array([camera.width, camera.height])
    stuck = max((one.attempt for one in objects), default=0) // 6  # the fault may be theirs, so all move now and then
    front = min((one.position[2] - one.radius for one in objects), default=1)
    slopes, pixels = np.empty(count), np.empty((count, 2))
    for row, slot in enumerate(rng.integers(max(slots, 1), size=count).tolist()):
        target = by_slot.get(slot)
        own = streams("occluders", row + 1, (target.attempt if target and aimed[row] else 0) * 1000 + stuck)
        slope = target.radius / target.position[2] if target and aimed[row] else sphere_radius(0.3, 1, camera)
        given = None if spec.size is None else sphere_radius(draw(spec.size, own), 1, camera)
        slopes[row] = slope * own.uniform(0.35, 0.8) if given is None else given
        pixels[row] = own.random(2) * frame
        if target and aimed[row]:
            step = (
                (slope * own.uniform(0.3, 0.7) + slopes[row] * 0.4) * np.exp(2j * np.pi * own.random()) * camera.focal
            )
            pixels[row] = camera.project(target.position) + (step.real, step.imag)
    slopes = np.minimum(slopes, 0.8)
    z = front / (1 + slopes)
    return replace(shapes, scales=shapes.scales * (z * slopes)[:, None], positions=camera.rays(pixels) * z[:, None])
