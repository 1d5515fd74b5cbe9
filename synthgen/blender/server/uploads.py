"""Arrays turned into the GPU's meshes and textures."""

from typing import Any

import gpu
import numpy as np

from synthgen.blender.drawing import Mesh, Soup, Texture


def batch(triangles: np.ndarray, **attributes: np.ndarray) -> Any:
    layout = gpu.types.GPUVertFormat()
    for name, values in attributes.items():
        layout.attr_add(id=name, comp_type="F32", len=values.shape[1], fetch_mode="FLOAT")
    vertices = gpu.types.GPUVertBuf(layout, len(next(iter(attributes.values()))))
    for name, values in attributes.items():
        vertices.attr_fill(name, np.ascontiguousarray(values, np.float32))
    indices = gpu.types.GPUIndexBuf(type="TRIS", seq=np.ascontiguousarray(triangles, np.int32))
    return gpu.types.GPUBatch(type="TRIS", buf=vertices, elem=indices)


def mesh(source: Mesh) -> Any:
    tints = np.ones((len(source.positions), 4), np.float32)
    if source.colors is not None:
        tints[:, :3] = source.colors
    return batch(source.triangles, position=source.positions, normal=source.normals, uv=source.uvs, color=tints)


def soup(source: Soup) -> Any:
    looks = {"color": source.colors.take(source.shapes, 0), "mixing": source.mixes.take(source.shapes, 0)}
    uvs = np.column_stack([source.uvs, source.faces / np.float32(255)])
    return batch(source.triangles, position=source.positions, normal=source.normals, uv=uvs, **looks)


def image(values: np.ndarray, kind: str) -> Any:
    """Blender takes pixels only as floats."""
    data = gpu.types.Buffer("FLOAT", values.size, values.reshape(-1))
    return gpu.types.GPUTexture(values.shape[1::-1], format=kind, data=data)


def colors(values: np.ndarray, kind: str) -> Any:
    """An image of three channels."""
    padded = np.zeros((*values.shape[:2], 4), np.float32)
    padded[..., :3] = values
    return image(padded, kind)


def texture(source: Texture) -> Any:
    """The texture, with its halvings one below another on its right."""
    side = len(source.levels[0])
    strip = np.zeros((side, side * 3 // 2, 4), np.float32)
    strip[:, :side] = source.levels[0]
    for level in source.levels[1:]:
        strip[side - 2 * len(level) : side - len(level), side : side + len(level)] = level
    strip *= 1 / 255
    return image(strip, "SRGB8_A8" if source.srgb else "RGBA8")
