"""Flat scenes, drawn by the raster engine with no light and no filtering, so that every byte is exact."""

from functools import cache, lru_cache
from typing import Any

import gpu
import numpy as np

from synthgen.blender.cards import Card
from synthgen.blender.server import uploads

FRAGMENT = """
void main() {
  vec4 texel = texelFetch(image, ivec2(gl_FragCoord.xy - place.xy), 0);
  if (texel.a == 0.0) discard;
  result = vec4(texel.rgb, place.z);
}
"""


def lay(cards: list[Card], width: int, height: int) -> np.ndarray:
    """RGB and id, with each card over those before it."""
    (shader, triangle), (_, target) = _program(), _target(width, height)
    pixels = np.empty(4 * width * height, np.uint8)
    with target.bind():
        gpu.state.depth_test_set("NONE")
        gpu.state.blend_set("NONE")
        gpu.state.face_culling_set("NONE")
        shader.bind()
        for card in cards:
            texture = uploads.image(card.pixels * np.float32(1 / 255), "RGBA8")
            gpu.state.viewport_set(card.left, card.top, texture.width, texture.height)
            shader.uniform_sampler("image", texture)
            shader.uniform_float("place", (card.left, card.top, card.id / 255, 0))
            triangle.draw(shader)
        target.read_color(0, 0, width, height, 4, 0, "UBYTE", data=gpu.types.Buffer("UBYTE", pixels.size, pixels))
    return pixels.reshape(height, width, 4)


@lru_cache(maxsize=1)
def _target(width: int, height: int) -> tuple[Any, Any]:
    """The texture is returned too, as a frame buffer does not keep it alive."""
    texture = gpu.types.GPUTexture((width, height), format="RGBA8")
    return texture, gpu.types.GPUFrameBuffer(color_slots=texture)


@cache
def _program() -> tuple[Any, Any]:
    info = gpu.types.GPUShaderCreateInfo()
    info.vertex_in(0, "VEC2", "corner")
    info.sampler(0, "FLOAT_2D", "image")
    info.push_constant("VEC4", "place")
    info.fragment_out(0, "VEC4", "result")
    info.vertex_source("void main() { gl_Position = vec4(corner, 0.0, 1.0); }")
    info.fragment_source(FRAGMENT)
    triangle = uploads.batch(np.array([[0, 1, 2]]), corner=np.array([[-1, -1], [3, -1], [-1, 3]]))
    return gpu.shader.create_from_info(info), triangle
