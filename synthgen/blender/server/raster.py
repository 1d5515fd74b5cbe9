"""The raster engine: a shadow map, one forward pass at twice the size, and a pass that halves it."""

from typing import Any

import gpu
import numpy as np
from mathutils import Matrix

from synthgen.blender.drawing import TILE, Draw, Drawing, Mesh
from synthgen.blender.server import cards, shaders, uploads
from synthgen.color import to_linear

LINEAR = to_linear(np.arange(256) / 255).astype(np.float32)


class _Targets:
    """What is drawn into, for one size of image."""

    def __init__(self, width: int, height: int) -> None:
        self.size = width, height
        # 16 bits a channel cost no more than 8 here, and hold linear light, and the id in alpha.
        self.samples = gpu.types.GPUTexture((2 * width, 2 * height), format="RGBA16")
        self.depth = gpu.types.GPUTexture((2 * width, 2 * height), format="DEPTH_COMPONENT32F")
        self.main = gpu.types.GPUFrameBuffer(depth_slot=self.depth, color_slots=self.samples)
        self.pixels = gpu.types.GPUTexture(self.size, format="RGBA8")
        self.final = gpu.types.GPUFrameBuffer(color_slots=self.pixels)
        self.shadow_side = min(max(width, height, 256), 2048)
        self.shadow = gpu.types.GPUTexture((self.shadow_side,) * 2, format="DEPTH_COMPONENT32F")
        self.sun = gpu.types.GPUFrameBuffer(depth_slot=self.shadow)


class Raster:
    lay = staticmethod(cards.lay)

    def __init__(self) -> None:
        self.held: dict[str, Any] = {}
        self.tiles = gpu.types.GPUTexture((shaders.ATLAS,) * 2, format="SRGB8_A8")
        self.atlas = gpu.types.GPUFrameBuffer(color_slots=self.tiles)
        self.triangle = uploads.batch(np.array([[0, 1, 2]]), corner=np.array([[-1, -1], [3, -1], [-1, 3]]))
        self.targets = _Targets(16, 16)

    def describe(self) -> dict[str, str]:
        return {"device": gpu.platform.renderer_get(), "driver": gpu.platform.version_get()}

    def draw(self, drawing: Drawing) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
        """RGB with the id's low byte, the id's high byte if any has one, and each sample's depth if asked for."""
        _state()
        self._load(drawing)
        if self.targets.size != (drawing.camera.width, drawing.camera.height):
            self.targets = _Targets(drawing.camera.width, drawing.camera.height)
        self.scene = gpu.types.GPUUniformBuf(_uniforms(drawing, self.targets.shadow_side))
        self.fill = ("FILL",) * (len(drawing.lighting.lights) > 1)
        soups = [None if soup is None else uploads.soup(soup) for soup in (drawing.occluders, drawing.clutter)]
        draws = sorted(drawing.draws, key=lambda draw: draw.matrix[2, 3])  # near first: hidden pixels are never shaded
        with self.targets.sun.bind():
            _state("LESS")
            self.targets.sun.clear(depth=1.0)
            if drawing.sun is not None:
                self._solids(soups, [draw for draw in draws if _casts_shadow(draw)], "SHADOW")
        with self.targets.main.bind():
            _state("LESS")
            self.targets.main.clear(color=(*LINEAR[drawing.backdrop[0, 0]], 0), depth=1.0)
            self._solids(soups, [draw for draw in draws if not draw.material.clear], *self.fill)
            self._backdrop(drawing.backdrop)
            self._clear_parts([draw for draw in reversed(draws) if draw.material.clear])
            depth = self._depth(drawing) if drawing.depth else None
        high = self._resolve(8)[..., 3] if any(draw.id > 255 for draw in draws) else None
        return self._resolve(0), high, depth

    def _load(self, drawing: Drawing) -> None:
        for key in drawing.unload:
            del self.held[key]
        for key, asset in drawing.load.items():
            self.held[key] = uploads.mesh(asset) if isinstance(asset, Mesh) else uploads.texture(asset)
        for slot, tile in drawing.tiles.items():  # the API has no way to write part of a texture but to draw on it
            corner = slot % shaders.COLUMNS * TILE * 3 // 2, slot // shaders.COLUMNS * TILE
            with self.atlas.bind():
                gpu.state.viewport_set(*corner, TILE * 3 // 2, TILE)
                self._cover("copy", uploads.texture(tile), 1, 1, *corner)

    def _cover(self, name: str, image: Any, *setting: float) -> None:
        shader = shaders.cover(name)
        shader.bind()
        shader.uniform_sampler("image", image)
        shader.uniform_float("setting", (*setting, 0, 0, 0)[:4])
        self.triangle.draw(shader)

    def _shader(self, *flags: str) -> Any:
        shader = shaders.surface(*flags)
        shader.bind()
        shader.uniform_block("scene", self.scene)
        if "SHADOW" not in flags:
            shader.uniform_sampler("shadow", self.targets.shadow)
        return shader

    def _solids(self, soups: list[Any], draws: list[Draw], *flags: str) -> None:
        self._soup(soups[0], *flags)
        gpu.state.face_culling_set("NONE")  # users' models are often open, or inside out
        for draw in draws:
            self._part(draw, 0, *flags)
        self._soup(soups[1], *flags)

    def _soup(self, batch: Any, *flags: str) -> None:
        if batch is not None:
            gpu.state.face_culling_set("FRONT")
            shader = self._shader("SOUP", *flags)
            if "SHADOW" not in flags:
                shader.uniform_sampler("tiles", self.tiles)
            batch.draw(shader)

    def _part(self, draw: Draw, step: int, *flags: str) -> None:
        material, shadow = draw.material, "SHADOW" in flags
        cut = material.least_alpha > 0
        image = self.held[material.texture] if material.texture and (cut or not shadow) else None
        surface = self.held[material.surface] if material.surface and not shadow else None
        shader = self._shader(*flags, *("TEXTURE",) * bool(image), *("SURFACE",) * bool(surface), *("CUT",) * cut)
        shader.uniform_float("matrix", Matrix(draw.matrix.tolist()))
        values = {
            "tint": (*material.color, material.alpha),
            "look": (material.metal, material.roughness, material.least_alpha, material.transmission),
            "mapping": (*material.wrap, image.height if image else 1, surface.height if surface else 1),
            "extra": (draw.id / 65535, draw.painted, step, 0),
        }
        for name, value in values.items():
            if _has_uniform(shader, name):
                shader.uniform_float(name, value)
        for name, texture in (("image", image), ("surface", surface)):
            if texture:
                shader.uniform_sampler(name, texture)
        self.held[draw.mesh].draw(shader)

    def _backdrop(self, pixels: np.ndarray) -> None:
        if pixels.size > 3:  # one colour is already there
            _state("LESS_EQUAL", write=False)
            linear = LINEAR.take(np.dstack([pixels, pixels[..., 0]]))
            steps = np.divide(pixels.shape[1::-1], self.targets.size) / 2
            self._cover("copy", uploads.image(linear, "RGBA16"), *steps)

    def _clear_parts(self, draws: list[Draw]) -> None:
        """Glass, from far to near: an object's far walls, then its near walls."""
        for owner in dict.fromkeys(draw.id for draw in draws):
            for hidden in ("BACK", "FRONT"):
                for draw in (draw for draw in draws if draw.id == owner):
                    for step, blend in enumerate(("MULTIPLY", "ADDITIVE_PREMULT")):
                        _state("LESS", False, blend, hidden)
                        self._part(draw, step, "CLEAR", *self.fill)
        _state("LESS")
        gpu.state.color_mask_set(False, False, False, True)
        for draw in reversed(draws):
            self._part(draw, 2, "CLEAR", *self.fill)
        gpu.state.color_mask_set(True, True, True, True)

    def _depth(self, drawing: Drawing) -> np.ndarray:
        width, height = self.targets.size
        stored = np.empty(4 * width * height, np.float32)
        self.targets.main.read_depth(0, 0, 2 * width, 2 * height, data=gpu.types.Buffer("FLOAT", stored.size, stored))
        z = drawing.near * drawing.far / (drawing.far - stored * (drawing.far - drawing.near))
        return np.where(stored < 1, z, np.inf).astype(np.float32).reshape(2 * height, 2 * width)

    def _resolve(self, shift: int) -> np.ndarray:
        width, height = self.targets.size
        pixels = np.empty(4 * width * height, np.uint8)
        with self.targets.final.bind():
            _state()
            self._cover("resolve", self.targets.samples, shift)
            into = gpu.types.Buffer("UBYTE", pixels.size, pixels)
            self.targets.final.read_color(0, 0, width, height, 4, 0, "UBYTE", data=into)
        return pixels.reshape(height, width, 4)


def _state(test: str = "NONE", write: bool = True, blend: str = "NONE", culling: str = "NONE") -> None:
    gpu.state.depth_test_set(test)
    gpu.state.depth_mask_set(write)
    gpu.state.blend_set(blend)
    gpu.state.face_culling_set(culling)


def _has_uniform(shader: Any, name: str) -> bool:
    """The compiler drops those that a variant does not use."""
    try:
        shader.uniform_from_name(name)
    except ValueError:
        return False
    return True


def _casts_shadow(draw: Draw) -> bool:
    return draw.material.transmission < 0.5 and (not draw.material.blend or draw.material.alpha >= 0.5)


def _uniforms(drawing: Drawing, shadow_side: int) -> np.ndarray:
    """The shaders' `Scene`."""
    camera, lighting, near, far = drawing.camera, drawing.lighting, drawing.near, drawing.far
    sun = np.eye(4) if drawing.sun is None else drawing.sun
    rows = np.zeros((16, 4), np.float32)
    rows[:4] = sun.T
    scale = 2 * camera.focal / np.array([camera.width, camera.height])
    rows[4] = *scale, (far + near) / (far - near), -2 * far * near / (far - near)
    rows[5] = *camera.up, len(lighting.lights)
    rows[6] = *lighting.sky, 2 / shadow_side / np.linalg.norm(sun[:2, :3], axis=1).min()
    rows[7] = *lighting.ground, shadow_side
    for place, light in enumerate(lighting.lights):
        rows[8 + place, :3], rows[12 + place, :3] = light.direction, light.color
    return rows


start = Raster
