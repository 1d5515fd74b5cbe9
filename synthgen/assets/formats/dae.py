"""COLLADA, which Blender 5 no longer reads."""

import io
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import collada
import numpy as np
from collada.common import DaeBrokenRefError, DaeUnsupportedError

from synthgen.assets.parts import BARE, Part, RawModel, flip_v, limit_triangles, triangulate
from synthgen.assets.references import References
from synthgen.blender.drawing import Material
from synthgen.color import rgb
from synthgen.errors import InputError

NAMESPACE = "{http://www.collada.org/2005/11/COLLADASchema}"
IGNORED = {"extra", "library_animations", "library_cameras", "library_lights", "instance_camera", "instance_light"}
NUMBERS = {"color", "float", "float_array", "matrix", "rotate", "scale", "translate", "bind_shape_matrix"}
SAMPLER = """<both xmlns="{0}">
<newparam sid="surface{1}"><surface type="2D"><init_from>{2}</init_from></surface></newparam>
<newparam sid="sampler{1}"><sampler2D><source>surface{1}</source></sampler2D></newparam></both>"""


def read(references: References) -> RawModel:
    root = ElementTree.parse(references.model).getroot()
    _simplify(root)
    references.warnings += _unbind_lost(root)
    document = collada.Collada(io.BytesIO(ElementTree.tostring(root)), ignore=[DaeUnsupportedError, DaeBrokenRefError])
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
    if document.errors and not parts:
        raise InputError(f"damaged: {document.errors[0].msg}")
    info = document.assetInfo
    return RawModel(parts, references.textures, up=(info.upaxis or "Y")[0].lower(), metres=info.unitmeter or 1)


def _simplify(root: Any) -> None:
    """Rewrite the document in the one dialect that pycollada reads whole, and without the parts that we ignore."""
    for element in root.iter():
        element.tag = NAMESPACE + element.tag.rpartition("}")[2]
        if element.text and element.tag.removeprefix(NAMESPACE) in NUMBERS:
            element.text = element.text.replace(",", ".")  # 3ds Max writes numbers as its user's country does
    for parent in root.iter():
        parent[:] = [child for child in parent if child.tag.removeprefix(NAMESPACE) not in IGNORED]
    for unit in root.iterfind(".//{*}unit"):
        unit.set("meter", unit.get("meter", "1").replace(",", "."))
    for source in root.iterfind(".//{*}image/{*}init_from"):
        source.text = "".join(source.itertext()).strip()  # version 1.5 puts it in a <ref>
    for profile in root.iterfind(".//{*}profile_COMMON"):
        # A texture names a sampler, which names a surface, which names an image. Exporters skip any of these.
        links = {
            parameter.get("sid"): (link.text or "").strip() or link.get("url", "").removeprefix("#")
            for parameter in profile.iterfind("{*}newparam")
            for kind in ("source", "init_from", "instance_image")
            for link in parameter.iterfind(f".//{{*}}{kind}")
        }
        profile[:] = [child for child in profile if child.get("sid") not in links]
        for number, texture in enumerate(profile.findall(".//{*}texture")):
            name = texture.get("texture")
            for _ in range(2):
                name = links.get(name, name)
            texture.set("texture", f"sampler{number}")
            profile[:0] = ElementTree.fromstring(SAMPLER.format(NAMESPACE[1:-1], number, escape(name or "")))


def _unbind_lost(root: Any) -> list[str]:
    """pycollada would drop a whole part for one material that is not there, even an unused one."""
    known, warnings = {f"#{material.get('id')}" for material in root.iterfind(".//{*}material")}, []
    for bindings in root.findall(".//{*}bind_material/{*}technique_common"):
        for lost in [binding for binding in bindings if binding.get("target") not in known]:
            warnings.append(f"it names the material {lost.get('target')}, but does not define it")
            bindings.remove(lost)
    return warnings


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
        alpha = (1 - amount * sum(effect.transparent[:3]) / 3 if inverted else amount * effect.transparent[3]) or 1
    shine = effect.shininess if isinstance(effect.shininess, float) else 0
    return Material(
        color=rgb(diffuse) if isinstance(diffuse, tuple) else (1, 1, 1),
        alpha=float(alpha),
        blend=bool(mask or alpha < 1),
        roughness=min((2 / (max(shine, 0) + 2)) ** 0.25, 0.6),
        texture=image,
    )
