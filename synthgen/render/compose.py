"""From a scene to the drawing that the server is sent."""

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from synthgen.assets import images, library
from synthgen.assets.geometry import unit
from synthgen.assets.model import Model
from synthgen.blender.drawing import Draw, Drawing, Material, Texture
from synthgen.render import soup
from synthgen.render.stock import Stock
from synthgen.scene import Backdrop, Camera, Instance, Paint, Scene


def compose(scene: Scene, stock: Stock, depth: bool) -> Drawing:
    camera = scene.camera
    draws = [draw for number, one in enumerate(scene.objects, 1) for draw in _draws(one, number, camera, stock)]
    occluders, clutter = (
        None if shapes is None else soup.merge(shapes, stock.slots(shapes), camera)
        for shapes in (scene.occluders, scene.clutter)
    )
    centres, radii = _spheres(scene)
    near, far = (centres[:, 2] - radii).min(), (centres[:, 2] + radii).max()
    if scene.clutter is not None:  # the wall is flat, and a sphere round it would take in the camera
        wall = camera.rays(np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * (camera.width, camera.height))
        wall *= scene.clutter.positions[-1, 2]
        centres, radii, far = np.concatenate([centres, wall]), np.pad(radii, (0, 4)), max(far, wall[0, 2])
    sun = _sun(scene.lighting.lights[0].direction, centres, radii) if scene.lighting.shadows else None
    backdrop = _backdrop(scene.backdrop, camera)
    drawing = Drawing(
        camera, scene.lighting, scene.seed, draws, occluders, clutter, backdrop, near * 0.9, far * 1.1, sun, depth
    )
    stock.deliver(drawing)
    return drawing


def _spheres(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """Spheres round everything but the wall."""
    rows = [np.array([[*one.position, one.radius] for one in scene.objects]).reshape(-1, 4)]
    for shapes, end in ((scene.occluders, None), (scene.clutter, -1)):
        if shapes is not None:
            rows.append(np.column_stack([shapes.positions, shapes.scales.max(1)])[:end])
    table = np.concatenate(rows) if sum(map(len, rows)) else np.array([[0, 0, 1, 0.5]])
    return table[:, :3], table[:, 3]


def _sun(direction: np.ndarray, centres: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """A view along the light that just holds the spheres."""
    right = unit(np.cross(-direction, (0, -1, 0) if abs(direction[1]) < 0.99 else (0, 0, 1)))
    axes = np.stack([right, np.cross(-direction, right), -direction])
    low, high = (centres @ axes.T - radii[:, None]).min(0), (centres @ axes.T + radii[:, None]).max(0)
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([axes, -(low + high) / 2]) * (1.96 / (high - low))[:, None]
    return matrix


def _draws(one: Instance, number: int, camera: Camera, stock: Stock) -> list[Draw]:
    model, matrix = library.model(one.model), np.eye(4)
    matrix[:3] = np.column_stack([one.rotation * one.radius, one.position])
    pixels = one.radius / (one.position[2] - 0.5 * one.radius) * camera.focal
    level, draws = model.level_for(pixels), []
    for part, material in enumerate(model.facts.materials):
        if model.facts.levels[level].triangles[part]:
            mesh = stock.need(f"{one.model}/mesh{level}.{part}", partial(model.mesh, level, part))
            material = _painted(_painted(material, one.bare) if material.bare else material, one.paint)
            held = {}
            for role, name in (("texture", material.texture), ("surface", material.surface)):
                if name is not None:
                    size = model.texture_size(name, part, pixels)
                    make = partial(_texture, model, name, size, role == "texture")
                    held[role] = stock.need(f"{one.model}/{role}{name}.{size}", make)
            material = replace(material, texture=held.get("texture"), surface=held.get("surface"))
            draws.append(Draw(mesh, material, matrix, number, one.paint.color is not None))
    return draws


def _texture(model: Model, name: str, size: int, srgb: bool) -> Texture:
    return Texture(images.halvings(model.texture(name, size), srgb), srgb)


def _painted(material: Material, paint: Paint) -> Material:
    if paint.color is not None:
        material = replace(material, color=paint.color, texture=material.texture if material.least_alpha else None)
    if material.surface and (paint.metal, paint.roughness) != (None, None):  # the factors mean little without the map
        material = replace(material, surface=None, metal=0, roughness=0.5)
    return replace(
        material,
        metal=material.metal if paint.metal is None else paint.metal,
        roughness=material.roughness if paint.roughness is None else paint.roughness,
    )


def _backdrop(backdrop: Backdrop, camera: Camera) -> np.ndarray:
    if backdrop.rows is not None:
        return backdrop.rows[:, None]
    assert backdrop.photo is not None
    return _photo(backdrop.photo, backdrop.crop, camera.width, camera.height)


@lru_cache(maxsize=1)  # for an image's next attempt
def _photo(path: str, crop: tuple[float, float, float], width: int, height: int) -> np.ndarray:
    share, across, down = crop
    pixels = images.read_image(path, round(max(width, height) / share))
    zoom = min(pixels.shape[1] / width, pixels.shape[0] / height) * share
    wide, high = max(round(width * zoom), 1), max(round(height * zoom), 1)
    left, top = round((pixels.shape[1] - wide) * across), round((pixels.shape[0] - high) * down)
    return images.resize(images.opaque(pixels[top : top + high, left : left + wide]), width, height)[..., :3]
