"""glTF 2 and GLB. We read it ourselves: Blender's wheels differ in the compressions they take, and trimesh leaves
out skins, texture transforms and glass.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from synthgen import rotations
from synthgen.assets.formats.gltf_data import Document, extension
from synthgen.assets.parts import BARE, Part, RawModel, limit_triangles
from synthgen.assets.references import References
from synthgen.blender.drawing import CLAMP, MIRROR, REPEAT, Material
from synthgen.color import rgb
from synthgen.errors import InputError

WRAPS = {10497: REPEAT, 33071: CLAMP, 33648: MIRROR}


def read(references: References) -> RawModel:
    return read_bytes(references.model.read_bytes(), references)


def read_bytes(data: bytes, references: References) -> RawModel:
    document = Document(data, references)
    nodes, world = document.json.get("nodes", []), _world(document.json)
    shown = [
        (nodes[index], primitive, world[index], _instances(document, nodes[index]))
        for index in world
        if "mesh" in nodes[index]
        for primitive in document.json["meshes"][nodes[index]["mesh"]]["primitives"]
        if primitive.get("mode", 4) >= 4 and "POSITION" in primitive["attributes"]
    ]
    counted = [(p.get("indices", p["attributes"]["POSITION"]), len(copies)) for _, p, _, copies in shown]
    limit_triangles(sum(document.json["accessors"][index]["count"] // 3 * copies for index, copies in counted))
    parts = []
    for node, primitive, matrix, copies in shown:
        part, attributes = _part(document, primitive, node)
        if "skin" in node and "JOINTS_0" in attributes:  # the joints place it, and its own node does not
            parts.append(_posed(part, attributes, document, document.json["skins"][node["skin"]], world))
        else:
            parts += [part.moved(matrix @ copy) for copy in copies]
    return RawModel(parts, references.textures, up="y", metres=1)


def _matrices(translation: Any, rotation: Any, scale: Any) -> np.ndarray:
    linear = rotations.from_quaternions(np.reshape(rotation, (-1, 4)).astype(float)) * np.reshape(scale, (-1, 1, 3))
    matrices = np.tile(np.eye(4), (max(len(linear), np.size(translation) // 3), 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = linear, translation
    return matrices


def _world(gltf: dict[str, Any]) -> dict[int, np.ndarray]:
    """The matrix of each node in the default scene."""
    nodes = gltf.get("nodes", [])
    children = {child for node in nodes for child in node.get("children", [])}
    roots = (
        gltf["scenes"][gltf.get("scene", 0)].get("nodes", [])
        if gltf.get("scenes")
        else set(range(len(nodes))) - children
    )
    waiting, world = [(root, np.eye(4)) for root in roots], {}
    while waiting:
        index, parent = waiting.pop()
        node = nodes[index]
        if index in world:
            raise InputError(f"its node {index} has two parents, or is its own ancestor")
        if (extension(node, "KHR_node_visibility") or {}).get("visible", True):
            trs = node.get("translation", [0, 0, 0]), node.get("rotation", [0, 0, 0, 1]), node.get("scale", [1, 1, 1])
            world[index] = parent @ (np.reshape(node["matrix"], (4, 4)).T if "matrix" in node else _matrices(*trs)[0])
            waiting += [(child, world[index]) for child in node.get("children", [])]
    return world


def _instances(document: Document, node: dict[str, Any]) -> np.ndarray:
    given = (extension(node, "EXT_mesh_gpu_instancing") or {}).get("attributes", {})
    defaults = {"TRANSLATION": [0, 0, 0], "ROTATION": [0, 0, 0, 1], "SCALE": [1, 1, 1]}
    return _matrices(*(document.array(given[name]) if name in given else value for name, value in defaults.items()))


def _part(document: Document, primitive: dict[str, Any], node: dict[str, Any]) -> tuple[Part, dict[str, np.ndarray]]:
    attributes, triangles = document.primitive(primitive)
    positions, normals = attributes["POSITION"].astype(float), attributes.get("NORMAL")
    weights = node.get("weights", document.json["meshes"][node["mesh"]].get("weights", []))
    for weight, target in zip(weights, primitive.get("targets", [])):
        if weight and "POSITION" in target:
            positions, normals = positions + weight * document.array(target["POSITION"]), None
    part = Part(positions, triangles, BARE, normals)
    if "COLOR_0" in attributes:
        part.colors = attributes["COLOR_0"][:, :3]
    if "material" in primitive:
        part.material, mapping = _material(document, document.json["materials"][primitive["material"]])
        transform = extension(mapping, "KHR_texture_transform") or {}
        uvs = attributes.get(f"TEXCOORD_{transform.get('texCoord', mapping.get('texCoord', 0))}")
        if uvs is not None:
            turn = rotations.about(2, np.degrees(transform.get("rotation", 0)))[:2, :2]
            part.uvs = (uvs * np.array(transform.get("scale", [1, 1]))) @ turn + transform.get("offset", [0, 0])
    return part, attributes


def _posed(
    part: Part,
    attributes: dict[str, np.ndarray],
    document: Document,
    skin: dict[str, Any],
    world: dict[int, np.ndarray],
) -> Part:
    joints = np.array([world.get(joint, np.eye(4)) for joint in skin["joints"]])
    if "inverseBindMatrices" in skin:
        joints = joints @ document.array(skin["inverseBindMatrices"])[: len(joints)].reshape(-1, 4, 4).swapaxes(1, 2)
    matrices = np.sum([weight[:, None, None] * joints[joint] for joint, weight in _influences(attributes)], 0)
    matrices = matrices / np.maximum(matrices[:, 3:, 3:], 1e-9)  # weights need not add up to 1
    positions = np.einsum("vij,vj->vi", matrices[:, :3, :3], part.positions) + matrices[:, :3, 3]
    normals = None if part.normals is None else np.einsum("vij,vj->vi", matrices[:, :3, :3], part.normals)
    return replace(part, positions=positions, normals=normals)


def _influences(attributes: dict[str, np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for name, joints in attributes.items():
        if name.startswith("JOINTS_"):
            yield from zip(joints.T.astype(int), attributes[name.replace("JOINTS", "WEIGHTS")].T)


def _material(document: Document, material: dict[str, Any]) -> tuple[Material, dict[str, Any]]:
    """Our material, and the texture reference whose coordinates it uses."""
    pbr = material.get("pbrMetallicRoughness", {})
    if old := extension(material, "KHR_materials_pbrSpecularGlossiness"):
        gloss = old.get("glossinessFactor", 1) * (0.5 if "specularGlossinessTexture" in old else 1)
        pbr = {"baseColorFactor": old.get("diffuseFactor", [1] * 4), "metallicFactor": 0, "roughnessFactor": 1 - gloss}
        pbr["baseColorTexture"] = old.get("diffuseTexture")
    if extension(material, "KHR_materials_unlit") is not None:  # a scan, with its light baked in
        pbr = pbr | {"metallicFactor": 0, "roughnessFactor": 0.8, "metallicRoughnessTexture": None}
    *color, alpha = pbr.get("baseColorFactor", [1] * 4)
    base, surface = pbr.get("baseColorTexture"), pbr.get("metallicRoughnessTexture")
    metal = pbr.get("metallicFactor", 1)
    if max(color) < 0.01 and any(material.get("emissiveFactor", [])):  # all its looks are in what it emits
        color, base, metal = material["emissiveFactor"], material.get("emissiveTexture"), 0
    volume = extension(material, "KHR_materials_volume") or {}
    if volume.get("thicknessFactor") and "attenuationDistance" in volume:
        crossings = min(volume["thicknessFactor"] / volume["attenuationDistance"], 8)
        color = np.multiply(color, np.power(volume.get("attenuationColor", [1] * 3), crossings / 2))  # half a side
    for unused in filter(None, (material.get("normalTexture"), material.get("occlusionTexture"))):
        if isinstance(source := _image(document, unused), str):
            document.references.mention(source)
    mapping, mode = base or surface or {}, material.get("alphaMode", "OPAQUE")
    sampler = document.json["textures"][mapping["index"]].get("sampler") if mapping else None
    wraps = {} if sampler is None else document.json["samplers"][sampler]
    return Material(
        color=rgb(color),
        alpha=1 if mode == "OPAQUE" else alpha,
        metal=metal,
        roughness=pbr.get("roughnessFactor", 1),
        transmission=(extension(material, "KHR_materials_transmission") or {}).get("transmissionFactor", 0),
        solid=bool(volume.get("thicknessFactor")),
        blend=mode == "BLEND",
        cutoff=material.get("alphaCutoff", 0.5) if mode == "MASK" else 0,
        texture=document.references.texture(_image(document, base)) if base else None,
        surface=document.references.texture(_image(document, surface)) if surface else None,
        wrap=(WRAPS[wraps.get("wrapS", 10497)], WRAPS[wraps.get("wrapT", 10497)]),
    ), mapping


def _image(document: Document, reference: dict[str, Any]) -> str | bytes:
    texture = document.json["textures"][reference["index"]]
    choices = (texture, extension(texture, "EXT_texture_webp"), extension(texture, "EXT_texture_avif"))
    index = next((choice["source"] for choice in choices if choice and "source" in choice), None)
    if index is None:
        raise InputError("its textures are KTX2 or DDS, which we do not read; export it with PNG, JPEG or WebP")
    image = document.json["images"][index]
    return document.source(image["uri"]) if "uri" in image else bytes(document.view(image["bufferView"]))
