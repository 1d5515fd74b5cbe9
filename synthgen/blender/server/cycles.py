"""The Cycles engine. Ids come from a flat render of their own, sampled where the raster engine samples."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import _cycles
import bpy
import numpy as np
from mathutils import Matrix, Vector

from synthgen.blender.drawing import CELL, Drawing, Layers, Mesh, Soup, Texture
from synthgen.blender.server import nodes
from synthgen.color import to_bytes, to_srgb
from synthgen.errors import BlenderError

GPU_KINDS = ("OPTIX", "CUDA", "METAL", "HIP", "ONEAPI")


class Cycles:
    def __init__(self) -> None:
        self.scene = scene = bpy.context.scene
        bpy.data.batch_remove([thing for thing in bpy.data.objects if thing != scene.camera])
        scene.render.engine, scene.render.use_compositing = "CYCLES", False
        scene.render.filepath, scene.render.resolution_percentage = str(Path(bpy.app.tempdir) / "frame.exr"), 100
        files = scene.render.image_settings
        files.file_format, files.color_depth, files.exr_codec = "OPEN_EXR", "32", "NONE"
        scene.camera.matrix_world = Matrix.Rotation(np.pi, 4, "X")  # to look along z, with y down
        scene.camera.data.sensor_fit = "HORIZONTAL"
        _set(scene.cycles, pixel_filter_type="GAUSSIAN", transparent_max_bounces=64, use_adaptive_sampling=False)
        _set(scene.cycles, caustics_reflective=False, diffuse_bounces=2, sample_clamp_indirect=4)
        scene.cycles.denoising_prefilter = "FAST"  # at its best, denoising costs more than the paths do
        if bpy.app.version >= (4, 2):
            scene.cycles.denoising_quality = "FAST"
        scene.world.cycles.sampling_method = "NONE"
        self.held: dict[str, Any] = {}
        self.tiles: dict[int, tuple[Any, Any]] = {}
        self.plain, self.unlabelled = nodes.shape(None), nodes.unlabelled()
        self.made: list[Any] = []  # what the next drawing removes
        self.gpu: list[str] | None = None

    def describe(self) -> dict[str, str]:
        return {"denoiser": "yes" if _cycles.with_openimagedenoise else "no"}

    def find_gpu(self) -> list[str]:
        """Turns on the cards of the best kind, and returns their names."""
        if self.gpu is None:
            settings, self.gpu = bpy.context.preferences.addons["cycles"].preferences, []
            known = {row[0] for row in settings.get_device_types(bpy.context)}
            for kind in filter(known.__contains__, GPU_KINDS):
                devices = settings.get_devices_for_type(kind)
                for device in devices:
                    device.use = device.type == kind
                self.gpu = [device.name for device in devices if device.use]
                if self.gpu:
                    settings.compute_device_type = kind
                    break
        return self.gpu

    def draw(self, drawing: Drawing) -> Layers:
        """As the raster engine's, but black until `shade`."""
        self._load(drawing)
        self.drawing, camera = drawing, drawing.camera
        lens = camera.focal / camera.width * self.scene.camera.data.sensor_width
        _set(self.scene.camera.data, lens=lens, clip_start=drawing.near, clip_end=drawing.far * 2)
        # Both shifts are in widths, and a pixel's own height stands for the second focal length.
        across, down = camera.shift[0] / camera.width, camera.shift[1] / camera.width / camera.aspect
        _set(self.scene.camera.data, shift_x=-across, shift_y=down)
        _set(self.scene.render, pixel_aspect_x=max(camera.aspect, 1), pixel_aspect_y=max(1 / camera.aspect, 1))
        self.parts = []
        for draw in drawing.draws:
            self.parts.append(thing := self._add(self.held[draw.mesh], Matrix(draw.matrix.tolist())))
            thing.material_slots[0].link = "OBJECT"
            thing.material_slots[0].material = self._keep(nodes.part(draw, self.held, label=True))
        drawing.ground = drawing.ground and _facing(drawing.ground)
        soups = drawing.occluders, drawing.clutter, drawing.ground
        self.soups = [(soup, self._soup(soup)) for soup in soups if soup is not None]
        nodes.sky(self.scene.world, None)
        self._only_front(not drawing.depth)
        samples = self._render(2, samples=1, filter_width=0.01, max_bounces=0, use_denoising=False)
        self._only_front(False)
        four = np.stack([samples[y::2, x::2] for y in (0, 1) for x in (0, 1)])
        self.empty = (four[..., 1] == 0).all(0) & (drawing.clutter is None and drawing.ground is None)
        marks = _choose(four[..., 0].round().astype(np.uint16)) + np.uint16(1)
        depth = np.where(samples[..., 1] > 0, samples[..., 1], np.inf) if drawing.depth else None
        front = np.pad(marks.astype(np.uint8)[..., None], ((0, 0), (0, 0), (3, 0)))
        return Layers(front, (marks >> 8).astype(np.uint8), None, depth)

    def shade(self, samples: int, denoise: bool, device: str) -> np.ndarray:
        """The colours of the last drawing."""
        drawing = self.drawing
        if device == "gpu" and not self.find_gpu():
            raise BlenderError("cycles.device is `gpu`, but this Blender finds no card that Cycles can use")
        self.scene.cycles.device = "GPU" if device != "cpu" and self.find_gpu() else "CPU"
        for draw, thing in zip(drawing.draws, self.parts):
            thing.material_slots[0].material = self._keep(nodes.part(draw, self.held, label=False))
        for soup, thing in self.soups:
            mesh = thing.data
            slots = np.where(soup.mixes[:, :3].any(1), soup.mixes[:, 3], -1).astype(int)
            used, places = np.unique(slots, return_inverse=True)
            mesh.materials.clear()
            for slot in used:
                mesh.materials.append(self.plain if slot < 0 else self.tiles[slot][1])
            mesh.polygons.foreach_set("material_index", places[soup.shapes[soup.triangles[:, 0]]].astype(np.int32))
        self._light(drawing)
        self._backdrop(drawing)
        denoise = denoise and _cycles.with_openimagedenoise
        light = self._render(
            1, samples=samples, filter_width=1.0, max_bounces=8, use_denoising=denoise, seed=drawing.seed
        )
        # Where there is only the backdrop, it is copied, untouched by the filter and the denoiser.
        return np.where(self.empty[..., None], drawing.backdrop, to_bytes(to_srgb(light[..., :3])))

    def _only_front(self, only: bool) -> None:
        """Clutter and ground never hide an object, so ids need neither them nor the cells that only they show in."""
        for soup, thing in self.soups:
            thing.hide_render = only and soup is not self.drawing.occluders
        cells = np.argwhere(self.drawing.busy)[:, ::-1] if self.drawing.busy.any() else np.zeros((1, 2))
        (left, top), (right, bottom) = np.array([cells.min(0), cells.max(0) + 1]) * CELL / self.drawing.camera.size
        _set(self.scene.render, use_border=only, border_min_x=left, border_max_x=right)
        _set(self.scene.render, border_min_y=1 - bottom, border_max_y=1 - top)

    def _load(self, drawing: Drawing) -> None:
        replaced = [block for slot in drawing.tiles for block in self.tiles.pop(slot, ())]
        bpy.data.batch_remove([*self.made, *replaced, *(self.held.pop(key) for key in drawing.unload)])
        self.made = []
        for key, asset in drawing.load.items():
            self.held[key] = _mesh(asset) if isinstance(asset, Mesh) else _image(asset)
        for slot, tile in drawing.tiles.items():
            self.tiles[slot] = (image := _image(tile)), nodes.shape(image)

    def _keep(self, block: Any) -> Any:
        self.made.append(block)
        return block

    def _add(self, data: Any, matrix: Matrix | None = None) -> Any:
        thing = self._keep(bpy.data.objects.new("", data))
        thing.matrix_world = matrix or Matrix()
        self.scene.collection.objects.link(thing)
        return thing

    def _soup(self, soup: Soup) -> Any:
        mesh = self._keep(_mesh(Mesh(soup.positions, soup.normals, soup.triangles, soup.uvs)))
        _attribute(mesh, "looks", soup.colors[soup.shapes])
        _attribute(mesh, "mixing", soup.mixes[soup.shapes, :3])
        mesh.materials[0] = self.unlabelled
        thing = self._add(mesh)
        thing.visible_shadow = soup is not self.drawing.ground
        return thing

    def _light(self, drawing: Drawing) -> None:
        around = self._keep(bpy.data.images.new("", *drawing.environment.shape[:2], float_buffer=True, is_data=True))
        around.pixels.foreach_set(np.pad(drawing.environment, ((0, 0), (0, 0), (0, 1)), constant_values=1).ravel())
        nodes.sky(self.scene.world, around)
        angle = np.radians(drawing.lighting.softness) if drawing.ground else 0.03
        for place, light in enumerate(drawing.lighting.lights):
            sun, brightest = self._keep(bpy.data.lights.new("", "SUN")), max(*light.color, 1e-9)
            _set(sun, color=np.divide(light.color, brightest), energy=np.pi * brightest, angle=angle)
            sun.use_shadow = drawing.lighting.shadows and place == 0
            if bpy.app.version < (4, 2):
                sun.cycles.cast_shadow = sun.use_shadow
            self._add(sun, Vector(light.direction).to_track_quat("Z").to_matrix().to_4x4())

    def _backdrop(self, drawing: Drawing) -> None:
        """A picture behind everything, which shows through glass and lights nothing."""
        camera = drawing.camera
        uvs = np.array([[-2, -2], [3, -2], [3, 3], [-2, 3]])  # wider than the view, for rays that glass has bent
        corners = camera.rays(uvs * (camera.width, camera.height)) * drawing.far
        mesh = self._keep(_mesh(Mesh(corners, np.tile([0.0, 0, 1], (4, 1)), np.array([[0, 1, 2], [0, 2, 3]]), uvs)))
        pixels = np.pad(drawing.backdrop, ((0, 0), (0, 0), (0, 1)), constant_values=255)
        mesh.materials[0] = self._keep(nodes.backdrop(self._keep(_image(Texture([pixels])))))
        _set(self._add(mesh), visible_diffuse=False, visible_glossy=False, visible_shadow=False)

    def _render(self, scale: int, **settings: Any) -> np.ndarray:
        """Linear RGBA, top row first. Python cannot read a render's pixels but through a file."""
        width, height = self.drawing.camera.width * scale, self.drawing.camera.height * scale
        _set(self.scene.render, resolution_x=width, resolution_y=height)
        _set(self.scene.cycles, **settings)
        bpy.ops.render.render(write_still=True)
        image, pixels = bpy.data.images.load(self.scene.render.filepath), np.empty(4 * width * height, np.float32)
        image.colorspace_settings.is_data = True
        image.pixels.foreach_get(pixels)
        bpy.data.images.remove(image)
        Path(self.scene.render.filepath).unlink()
        return pixels.reshape(height, width, 4)[::-1]


def _set(owner: Any, **values: Any) -> None:
    for name, value in values.items():
        setattr(owner, name, value)


def _facing(soup: Soup) -> Soup:
    """Without the faces that look away. A sheet's two sides coincide, and one would shade the other."""
    a, b, c = soup.positions[soup.triangles].swapaxes(0, 1)
    return replace(soup, triangles=soup.triangles[(np.cross(b - a, c - a) * a).sum(1) < 0])


def _choose(four: np.ndarray) -> np.ndarray:
    """A pixel's id from its samples', by the rule of the raster engine's last pass."""
    ids = four.max(0)
    for first in (2, 1, 0):
        ids = np.where((four[first] > 0) & (four[first] == four[first + 1 :]).any(0), four[first], ids)
    return ids


def _mesh(source: Mesh) -> Any:
    mesh, count = bpy.data.meshes.new(""), len(source.triangles)
    mesh.vertices.add(len(source.positions))
    mesh.loops.add(3 * count)
    mesh.polygons.add(count)
    mesh.vertices.foreach_set("co", source.positions.astype(np.float32).ravel())
    mesh.loops.foreach_set("vertex_index", source.triangles.astype(np.int32).ravel())
    mesh.polygons.foreach_set("loop_start", np.arange(count, dtype=np.int32) * 3)
    if bpy.app.version < (3, 6):
        mesh.polygons.foreach_set("loop_total", np.full(count, 3, np.int32))
    mesh.polygons.foreach_set("use_smooth", np.ones(count, bool))
    mesh.update(calc_edges=True)
    if bpy.app.version < (4, 1):
        mesh.use_auto_smooth = True
    mesh.normals_split_custom_set_from_vertices(source.normals.tolist())
    # Cycles keeps the names `uv` and `color` for its own.
    _attribute(mesh, "uvs", np.pad(source.uvs, ((0, 0), (0, 1))))
    if source.colors is not None:
        _attribute(mesh, "tints", source.colors)
    mesh.materials.append(None)
    return mesh


def _attribute(mesh: Any, name: str, values: np.ndarray) -> None:
    kind, field = ("FLOAT_COLOR", "color") if values.shape[1] == 4 else ("FLOAT_VECTOR", "vector")
    mesh.attributes.new(name, kind, "POINT").data.foreach_set(field, values.astype(np.float32).ravel())


def _image(texture: Texture) -> Any:
    """Top row first, so that v runs down it, as in the meshes."""
    pixels = texture.levels[0]
    image = bpy.data.images.new("", *pixels.shape[1::-1], alpha=True, is_data=not texture.srgb)
    image.alpha_mode = "CHANNEL_PACKED"
    image.pixels.foreach_set(pixels.ravel() / np.float32(255))
    return image


start = Cycles
