"""The raster engine: a shadow map, and two layers.

Clutter and ground fill the frame and never hide an object, so they are shaded once a pixel, and the client smooths
their edges. Objects and occluders are drawn over them at four samples a pixel, in the parts of the frame that have any.
"""

from typing import Any

import gpu
import numpy as np

from synthgen import spheremaps
from synthgen.blender.drawing import CELL, TILE, Draw, Drawing, Layers, Mesh
from synthgen.blender.server import cards, shaders, uploads
from synthgen.scene import Camera

WHOLE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
SHINY = 0.5  # a rougher surface mirrors nothing that can be made out


class _Layer:
    def __init__(self, width: int, height: int, kind: str | None, depth: bool = True) -> None:
        self.size = width, height
        self.color = gpu.types.GPUTexture(self.size, format=kind) if kind else None
        self.depth = gpu.types.GPUTexture(self.size, format="DEPTH_COMPONENT32F") if depth else None
        self.frame = gpu.types.GPUFrameBuffer(depth_slot=self.depth, color_slots=self.color)

    def pixels(self) -> np.ndarray:
        pixels = np.empty(4 * self.size[0] * self.size[1], np.uint8)
        self.frame.read_color(0, 0, *self.size, 4, 0, "UBYTE", data=gpu.types.Buffer("UBYTE", pixels.size, pixels))
        return pixels.reshape(self.size[1], -1, 4)

    def distances(self, drawing: Drawing) -> np.ndarray:
        stored = np.empty(self.size[0] * self.size[1], np.float32)
        self.frame.read_depth(0, 0, *self.size, data=gpu.types.Buffer("FLOAT", stored.size, stored))
        z = drawing.near * drawing.far / (drawing.far - stored * (drawing.far - drawing.near))
        return np.where(stored < 1, z, np.inf).astype(np.float32).reshape(self.size[1], -1)


class Raster:
    lay = staticmethod(cards.lay)

    def __init__(self) -> None:
        self.held: dict[str, Any] = {}
        self.atlas = _Layer(shaders.ATLAS, shaders.ATLAS, "SRGB8_A8", depth=False)
        self.whole = _rectangles(WHOLE[None])
        self._resize(16, 16)

    def describe(self) -> dict[str, str]:
        return {"device": gpu.platform.renderer_get(), "driver": gpu.platform.version_get()}

    def _resize(self, width: int, height: int) -> None:
        self.back, self.final = _Layer(width, height, "SRGB8_A8"), _Layer(width, height, "RGBA8", depth=False)
        # 16 bits a channel cost no more than 8 here, and hold linear light, and the mark in alpha.
        self.front = _Layer(2 * width, 2 * height, "RGBA16")
        side = min(max(width, height, 256), 2048)
        self.sun = _Layer(side, side, None)

    def draw(self, drawing: Drawing) -> Layers:
        _state()
        self._load(drawing)
        if self.back.size != (drawing.camera.width, drawing.camera.height):
            self._resize(drawing.camera.width, drawing.camera.height)
        self.scene = gpu.types.GPUUniformBuf(_scene(drawing, self.sun.size[0]))
        self.around = uploads.colors(drawing.environment, "RGBA32F")
        self.fill = ("FILL", "FOURTH")[: len(drawing.lighting.lights) // 2]
        occluders, clutter, ground = (
            None if soup is None else uploads.soup(soup)
            for soup in (drawing.occluders, drawing.clutter, drawing.ground)
        )
        draws = sorted(drawing.draws, key=lambda draw: draw.matrix[2, 3])  # near first: hidden pixels are never shaded
        with self.sun.frame.bind():
            _state("LESS")
            self.sun.frame.clear(depth=1.0)
            if drawing.sun is not None:
                self._solids([draw for draw in draws if _casts_shadow(draw)], "SHADOW")
                self._soup(occluders, "SHADOW")
                self._soup(clutter, "SHADOW")
        back, depth = self._back(drawing, clutter, ground)
        behind: Any = (
            uploads.colors(drawing.backdrop / np.float32(255), "SRGB8_A8") if back is None else self.back.color
        )
        with self.front.frame.bind():
            _state("ALWAYS")
            self.front.frame.clear(color=(0, 0, 0, 0), depth=1.0)
            scale = np.divide((behind.width, behind.height), self.front.size)
            self._cover("copy", _cells(drawing.glassy, drawing.camera), (*scale, 0, 0), image=behind)
            _state("LESS")
            self._soup(occluders)
            self._solids([draw for draw in draws if not draw.material.clear], *self.fill)
            self._clear_parts([draw for draw in reversed(draws) if draw.material.clear])
            if depth is not None:
                near = self.front.distances(drawing)
                depth = np.where(near < np.inf, near, depth.repeat(2, 0).repeat(2, 1))
        busy = _cells(drawing.busy, drawing.camera)
        high = self._resolve(busy, behind, 8)[..., 3] if any(draw.id >= 255 for draw in draws) else None
        return Layers(self._resolve(busy, behind, 0), high, back, depth)

    def _load(self, drawing: Drawing) -> None:
        for key in drawing.unload:
            del self.held[key]
        for key, asset in drawing.load.items():
            self.held[key] = uploads.mesh(asset) if isinstance(asset, Mesh) else uploads.texture(asset)
        for slot, tile in drawing.tiles.items():  # the API has no way to write part of a texture but to draw on it
            corner = slot % shaders.COLUMNS * TILE * 3 // 2, slot // shaders.COLUMNS * TILE
            with self.atlas.frame.bind():
                gpu.state.viewport_set(*corner, TILE * 3 // 2, TILE)
                self._cover("copy", self.whole, (1, 1, *corner), image=uploads.texture(tile))

    def _back(self, drawing: Drawing, clutter: Any, ground: Any) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Its pixels, unless there is only the backdrop; and its depth, if asked for."""
        if clutter is None and ground is None:
            return None, np.full(self.back.size[::-1], np.inf, np.float32) if drawing.depth else None
        contact = np.ones((1, 1), np.float32) if drawing.contact is None else drawing.contact
        with self.back.frame.bind():
            _state("LESS")
            self.back.frame.clear(color=(0, 0, 0, 0), depth=1.0)
            self._soup(clutter, "BACK")
            self._soup(ground, "BACK", GROUND=uploads.image(contact, "R8"))
            return self.back.pixels(), self.back.distances(drawing) if drawing.depth else None

    def _cover(self, name: str, area: Any, setting: tuple[float, ...], **textures: Any) -> None:
        shader = shaders.cover(name)
        shader.bind()
        for sampler, texture in textures.items():
            shader.uniform_sampler(sampler, texture)
        shader.uniform_float("setting", setting)
        area.draw(shader)

    def _shader(self, *flags: str, **textures: Any) -> Any:
        """Bound, with the textures that are given, each under the flag that turns it on."""
        given = {flag: texture for flag, texture in textures.items() if texture is not None}
        shader = shaders.surface(*flags, *given)
        shader.bind()
        shader.uniform_block("scene", self.scene)
        if not {"SHADOW", "FILTER", "MARK"} & set(flags):
            shader.uniform_sampler("shadow", self.sun.depth)
        for flag, texture in given.items():
            shader.uniform_sampler(shaders.SAMPLERS[flag], texture)
        return shader

    def _solids(self, draws: list[Draw], *flags: str) -> None:
        gpu.state.face_culling_set("NONE")  # users' models are often open, or inside out
        for draw in draws:
            self._part(draw, *flags)

    def _soup(self, batch: Any, *flags: str, **textures: Any) -> None:
        if batch is not None:
            gpu.state.face_culling_set("FRONT")
            batch.draw(self._shader("SOUP", *flags, TILES=None if "SHADOW" in flags else self.atlas.color, **textures))

    def _part(self, draw: Draw, *flags: str) -> None:
        material, plain = draw.material, bool({"SHADOW", "MARK"} & set(flags))
        cut = material.least_alpha > 0
        image = self.held[material.texture] if material.texture and (cut or not plain) else None
        surface = self.held[material.surface] if material.surface and not plain else None
        shiny = (material.roughness < SHINY or material.surface) and not plain and "FILTER" not in flags
        shader = self._shader(
            *flags,
            *("CUT",) * cut,
            TEXTURE=image,
            SURFACE=surface,
            GRAIN=self.held[draw.grain.texture] if draw.grain and not plain else None,
            SHINY=self.around if shiny else None,
        )
        part = gpu.types.GPUUniformBuf(_part(draw, image.height if image else 1, surface.height if surface else 1))
        shader.uniform_block("part", part)
        self.held[draw.mesh].draw(shader)

    def _clear_parts(self, draws: list[Draw]) -> None:
        """Glass, from far to near: an object's far walls, then its near walls."""
        for owner in dict.fromkeys(draw.matrix.tobytes() for draw in draws):
            for hidden, fill in (("BACK", ()), ("FRONT", self.fill)):  # far walls show little of the weaker lights
                for draw in (draw for draw in draws if draw.matrix.tobytes() == owner):
                    _state("LESS", False, "MULTIPLY", hidden)
                    self._part(draw, "FILTER")
                    _state("LESS", False, "ADDITIVE_PREMULT", hidden)
                    self._part(draw, "GLOW", *fill)
        _state("LESS")
        gpu.state.color_mask_set(False, False, False, True)
        for draw in reversed(draws):
            self._part(draw, "MARK")
        gpu.state.color_mask_set(True, True, True, True)

    def _resolve(self, busy: Any, behind: Any, shift: int) -> np.ndarray:
        with self.final.frame.bind():
            _state()
            self.final.frame.clear(color=(0, 0, 0, 0))
            scale = np.divide((behind.width, behind.height), self.final.size)
            self._cover("resolve", busy, (*scale, shift, 0), image=self.front.color, behind=behind)
            return self.final.pixels()


def _state(test: str = "NONE", write: bool = True, blend: str = "NONE", culling: str = "NONE") -> None:
    gpu.state.depth_test_set(test)
    gpu.state.depth_mask_set(write)
    gpu.state.blend_set(blend)
    gpu.state.face_culling_set(culling)


def _rectangles(corners: np.ndarray) -> Any:
    """(n, 4, 2), as shares of the frame."""
    triangles = np.arange(len(corners))[:, None, None] * 4 + np.array([[0, 1, 2], [0, 2, 3]])
    return uploads.batch(triangles.reshape(-1, 3), corner=corners.reshape(-1, 2) * 2 - 1)


def _cells(cells: np.ndarray, camera: Camera) -> Any:
    """A rectangle for each run of them, after one of no size, as a mesh cannot be empty."""
    rows, columns = np.nonzero(np.diff(cells, axis=1, prepend=False, append=False))
    low, high = np.stack([columns[::2], rows[::2]], 1), np.stack([columns[1::2], rows[::2] + 1], 1)
    corners = (low[:, None] + WHOLE * (high - low)[:, None]) * CELL / camera.size
    return _rectangles(np.concatenate([np.zeros((1, 4, 2)), np.minimum(corners, 1)]))


def _casts_shadow(draw: Draw) -> bool:
    return draw.material.transmission < 0.5 and (not draw.material.blend or draw.material.alpha >= 0.5)


def _scene(drawing: Drawing, shadow_side: int) -> np.ndarray:
    """The shaders' `Scene`."""
    camera, lights, near, far = drawing.camera, drawing.lighting.lights, drawing.near, drawing.far
    sun = np.eye(4) if drawing.sun is None else drawing.sun
    texel = 2 / shadow_side / np.linalg.norm(sun[:2, :3], axis=1).min()
    rows = np.zeros((19, 4), np.float32)
    rows[:4], rows[4:8, :3] = sun.T, spheremaps.matt(drawing.environment)
    rows[8] = *2 * camera.focals / camera.size, *2 * np.divide(camera.shift, camera.size)
    rows[9] = (far + near) / (far - near), -2 * far * near / (far - near), *1 / camera.size
    rows[10, :3] = texel, shadow_side, np.clip(drawing.penumbra / texel, 1, shadow_side / 20)
    for place, light in enumerate(lights):
        rows[11 + place, :3], rows[15 + place, :3] = light.direction, light.color
    return rows


def _part(draw: Draw, *sides: int) -> np.ndarray:
    """The shaders' `Part`."""
    material, rows = draw.material, np.zeros((12, 4), np.float32)
    rows[:4] = draw.matrix.T
    rows[4] = *material.color, material.alpha
    rows[5] = material.metal, material.roughness, material.least_alpha, material.transmission
    rows[6] = *material.wrap, *sides
    rows[7, :3], rows[8, :3] = ((draw.id + 1) / 65535, draw.painted, material.wrinkles), draw.mixing
    if draw.grain:
        rows[9], rows[10:] = (*draw.grain.color, draw.grain.dirt), draw.grain.mapping
    return rows


start = Raster
