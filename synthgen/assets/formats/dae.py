"""COLLADA, which Blender 5 no longer reads."""

from typing import Any
from urllib.parse import unquote

import collada
import numpy as np
from collada.common import DaeBrokenRefError, DaeUnsupportedError

from synthgen.assets.parts import BARE, Part, RawModel, flip_v, limit_triangles, triangulate
from synthgen.assets.references import References
from synthgen.blender.drawing import Material
from synthgen.color import rgb


def read(references: References) -> RawModel:
    with references.model.open("rb") as file:
        document = collada.Collada(file, ignore=[DaeUnsupportedError, DaeBrokenRefError])
    references.warnings += [error.msg for error in document.errors]
    scene = document.scene or document.scenes[0]
    skins = (bound.geometry for bound in scene.objects("controller") if hasattr(bound, "geometry"))
    parts, triangles = [], 0
    for bound in (bound for source in (scene.objects("geometry"), skins) for bound in source):
        for primitive in bound.original.primitives:
            if len(primitive) and not isinstance(primitive, collada.lineset.LineSet):
                part = _part(primitive, bound.materialnodebysymbol.get(primitive.material), references)
                limit_triangles(triangles := triangles + len(part.triangles))
                parts.append(part.moved(np.asarray(bound.matrix, float)))
    info = document.assetInfo
    return RawModel(parts, references.textures, up=(info.upaxis or "Y")[0].lower(), metres=info.unitmeter or 1)


def _part(primitive: Any, binding: Any, references: References) -> Part:
    positions = primitive.vertex[primitive.vertex_index.ravel()]
    sizes = np.asarray(getattr(primitive, "vcounts", np.full(len(primitive), 3)))
    part = Part(positions, triangulate(positions, sizes)[0], BARE)
    if primitive.normal is not None:
        part.normals = primitive.normal[primitive.normal_index.ravel()]
    if primitive.texcoordset:
        part.uvs = flip_v(primitive.texcoordset[0][primitive.texcoord_indexset[0].ravel()])
    if binding is not None:
        part.material = _material(binding.target.effect, references)
    if primitive.sources.get("COLOR") and not part.material.texture:
        offset, *_, source = primitive.sources["COLOR"][0]
        part.colors = source.data[primitive.index.reshape(len(positions), -1)[:, offset], :3]
        part.material = Material()
    return part


def _material(effect: Any, references: References) -> Material:
    def texture(value: Any) -> str | None:
        mapped = isinstance(value, collada.material.Map)
        return references.texture(unquote(value.sampler.surface.image.path)) if mapped else None

    diffuse = effect.emission if effect.shadingtype == "constant" else effect.diffuse
    image, mask, alpha = texture(diffuse), texture(effect.transparent), 1.0
    if mask:
        image = references.with_alpha(image, mask, references.textures[mask][..., 3].min() < 255)
    elif isinstance(effect.transparent, tuple):
        amount = effect.transparency if isinstance(effect.transparency, float) else 1
        inverted = effect.opaque_mode == "RGB_ZERO"
        alpha = (1 - amount * np.mean(effect.transparent[:3]) if inverted else amount * effect.transparent[3]) or 1
    shine = effect.shininess if isinstance(effect.shininess, float) else 0
    return Material(
        color=rgb(diffuse) if isinstance(diffuse, tuple) else (1, 1, 1),
        alpha=float(alpha),
        blend=bool(mask or alpha < 1),
        roughness=min((2 / (max(shine, 0) + 2)) ** 0.25, 0.6),
        texture=image,
    )
