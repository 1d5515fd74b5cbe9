"""From a scene to the drawing that the server is sent."""

from dataclasses import replace
from functools import lru_cache, partial
from itertools import product

import numpy as np

from synthgen import rotations, spheremaps
from synthgen.assets import images, library
from synthgen.assets.builtin.grain import grain
from synthgen.assets.builtin.shapes import EXTENTS
from synthgen.assets.geometry import unit
from synthgen.assets.model import Model
from synthgen.blender.drawing import CELL, Draw, Drawing, Grain, Material, Texture
from synthgen.color import hue_weights, rgb
from synthgen.render import contact, soup
from synthgen.render.stock import Stock
from synthgen.scene import Backdrop, Camera, Instance, Paint, Scene, Shapes, Wear

CORNERS = np.array(list(product((-1, 1), repeat=3)))
SLACK = 3, 0.05  # in pixels and in radii: how far a model may show beyond the points of its rim


def compose(scene: Scene, stock: Stock, depth: bool) -> Drawing:
    camera, lighting = scene.camera, scene.lighting
    numbered = [*enumerate(scene.objects, 1), *((0, one) for one in scene.distractors)]
    occluders, clutter, ground = (
        None if shapes is None else soup.merge(shapes, stock.slots(shapes), camera, shapes is scene.ground)
        for shapes in (scene.occluders, scene.clutter, scene.ground)
    )
    centres, radii = _spheres(scene)
    depths = np.concatenate([centres[:, 2] - radii, centres[:, 2] + radii])
    depths = np.concatenate([depths, *(one.positions[:, 2] for one in (occluders, clutter, ground) if one is not None)])
    near = max(depths.min(), min((one.position[2] - one.radius for _, one in numbered), default=depths.max()) / 50)
    rims = [one.place(library.model(one.model).outline["rim"]) for _, one in numbered]
    environment = lighting.environment
    drawing = Drawing(
        camera=camera,
        lighting=lighting,
        seed=scene.seed,
        draws=[draw for number, one in numbered for draw in _draws(one, number, camera, stock)],
        occluders=occluders,
        clutter=clutter,
        ground=ground,
        contact=contact.light_left(scene) if scene.floor is not None and lighting.shadows else None,
        environment=spheremaps.two_tone(camera.up, lighting.sky, lighting.ground)
        if environment is None
        else environment,
        busy=_cells([*rims, *(() if scene.occluders is None else _corners(scene.occluders))], camera, near * 0.9),
        glassy=_cells([rim for rim, (_, one) in zip(rims, numbered) if _has_glass(one)], camera, near * 0.9),
        backdrop=_backdrop(scene.backdrop, camera),
        near=near * 0.9,
        far=depths.max() * 1.1,
        sun=_sun(lighting.lights[0].direction, centres, radii) if lighting.shadows else None,
        penumbra=float(np.median(radii[radii > 0].tolist() or 0) * np.radians(lighting.softness) / 2),
        depth=depth,
    )
    stock.deliver(drawing)
    return drawing


def _spheres(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """Spheres round all that casts a shadow."""
    models = [[*one.position, one.radius] for one in (*scene.objects, *scene.distractors)]
    rows = [np.array(models).reshape(-1, 4)]
    if scene.occluders is not None:
        rows.append(np.pad(_corners(scene.occluders).reshape(-1, 3), ((0, 0), (0, 1))))
    if scene.clutter is not None and scene.ground is not None:
        rows.append(np.column_stack([scene.clutter.positions, scene.clutter.scales.max(1)]))
    elif scene.clutter is not None:  # the wall is flat, and a sphere round it would take in the camera
        rows.append(np.column_stack([scene.clutter.positions, scene.clutter.scales.max(1)])[:-1])
        rows.append(np.pad(scene.camera.corners() * scene.clutter.positions[-1, 2], ((0, 0), (0, 1))))
    table = np.concatenate(rows) if sum(map(len, rows)) else np.array([[0, 0, 1, 0.5]])
    return table[:, :3], table[:, 3]


def _corners(shapes: Shapes) -> np.ndarray:
    """(n, 8, 3): a box round each shape."""
    sides = (shapes.scales * EXTENTS[shapes.kinds])[:, None]
    return (CORNERS * sides) @ shapes.rotations.swapaxes(1, 2) + shapes.positions[:, None]


def _has_glass(one: Instance) -> bool:
    return any(material.clear for material in library.model(one.model).facts.materials)


def _cells(bodies: list[np.ndarray], camera: Camera, near: float) -> np.ndarray:
    """Those that any of the bodies may show in."""
    busy = np.zeros(-(-camera.size[::-1] // CELL), bool)
    for points in bodies:
        if points[:, 2].min() < near:
            return np.ones_like(busy)
        flat = camera.project(points).T.copy()
        low, high = flat.min(1), flat.max(1)
        slack = SLACK[0] + SLACK[1] * (high - low).max() / 2
        left, top, right, bottom = np.maximum([*(low - slack) // CELL, *(high + slack) // CELL + 1], 0).astype(int)
        busy[top:bottom, left:right] = True
    return busy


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
    mixing = rgb(((hue_weights(one.paint.hue) - 1 / 3) * one.paint.saturation + 1 / 3) * one.paint.brightness)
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
            worn = _grain(one.wear, stock) if one.wear.amount or material.wrinkles else None
            draws.append(Draw(mesh, material, matrix, number, one.paint.color is not None, mixing, worn))
    return draws


def _grain(wear: Wear, stock: Stock) -> Grain:
    """The model looks at a part of the texture, from any side."""
    rng = np.random.default_rng(wear.seed)
    reach = rng.uniform(0.12, 0.3)
    mapping = np.column_stack([rotations.uniform(rng, 1)[0, :2] * reach, rng.uniform(reach + 0.01, 0.99 - reach, 2)])
    return Grain(stock.need("grain", lambda: Texture([grain()], srgb=False)), mapping, wear.amount, wear.color)


def _texture(model: Model, name: str, size: int, srgb: bool) -> Texture:
    return Texture(images.halvings(model.texture(name, size), srgb), srgb)


def _painted(material: Material, paint: Paint) -> Material:
    if paint.color is not None:
        material = replace(material, color=paint.color, texture=material.texture if material.least_alpha else None)
    if material.surface and (paint.metal, paint.roughness) != (None, None):  # the factors mean little without the map
        material = replace(material, surface=None, metal=0, roughness=0.5)
    return replace(
        material,
        color=rgb(np.multiply(material.color, paint.tint)),
        wrinkles=material.wrinkles + paint.wrinkles,
        metal=material.metal if paint.metal is None else paint.metal,
        roughness=min(material.roughness * paint.dullness, 1) if paint.roughness is None else paint.roughness,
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
