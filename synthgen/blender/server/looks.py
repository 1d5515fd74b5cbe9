"""Reading a Blender material as factors and images, where its nodes are that simple."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import bpy
import numpy as np
from mathutils import Euler, Matrix

from synthgen.color import to_bytes, to_srgb
from synthgen.errors import InputError

# An image's path, its file's bytes, or RGBA bytes with the top row first.
Source: TypeAlias = str | bytes | np.ndarray

# The inputs, in Blender's various versions, that stand for each of our channels.
INPUTS = {
    "color": ("Base Color", "Color"),
    "alpha": ("Alpha",),
    "metal": ("Metallic",),
    "roughness": ("Roughness",),
    "transmission": ("Transmission Weight", "Transmission"),
}
# The shaders that we can read, and their channels that have no input.
SHADERS: dict[str, dict[str, float]] = {
    "BSDF_PRINCIPLED": {},
    "BSDF_DIFFUSE": {"roughness": 0.9},
    "EMISSION": {"roughness": 0.9},
    "BSDF_GLOSSY": {"metal": 1},
    "BSDF_ANISOTROPIC": {"metal": 1},
    "BSDF_METALLIC": {"metal": 1},
    "BSDF_GLASS": {"transmission": 1},
    "BSDF_REFRACTION": {"transmission": 1},
    "BSDF_TRANSPARENT": {"alpha": 0},
}
DEFAULTS: dict[str, Any] = {"color": (0.8, 0.8, 0.8), "alpha": 1, "metal": 0, "roughness": 0.5, "transmission": 0}


@dataclass
class Look:
    factors: dict[str, Any] = field(default_factory=DEFAULTS.copy)
    images: dict[str, tuple[Source, int]] = field(default_factory=dict)  # for a channel: an image, and its plane
    colors: str | None = None  # the vertex colours that multiply the colour; "" for the first
    uv_map: str = ""
    mapping: Any = None  # (2, 3), applied to the UVs
    extension: str = "REPEAT"
    bare: bool = False


class _Intricate(Exception):
    """The nodes do more than a look can say."""


def is_file(image: Any) -> bool:
    return image.source in ("FILE", "TILED") and not image.packed_file


def path_of(image: Any) -> str:
    return (
        bpy.path.abspath(image.filepath, library=image.library) if image.library else image.filepath.removeprefix("//")
    )


def tiles(image: Any, path: str) -> list[str]:
    """An image's files: one, or one for each UDIM tile."""
    numbers = [tile.number for tile in image.tiles] if image.source == "TILED" else [1001]
    places = [f"u{(number - 1001) % 10 + 1}_v{(number - 1001) // 10 + 1}" for number in numbers]
    return [path.replace("<UDIM>", str(number)).replace("<UVTILE>", place) for number, place in zip(numbers, places)]


def pixels_of(image: Any, srgb: bool) -> np.ndarray:
    """A float image as RGBA bytes, with the top row first."""
    values = np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(values)
    values = values.reshape(*image.size[:][::-1], 4)[::-1]
    return to_bytes(np.dstack([to_srgb(values[..., :3]), values[..., 3]]) if srgb else values)


def feeding(socket: Any) -> Any:
    """The output that feeds an input, or None."""
    while socket.is_linked and not socket.links[0].is_muted:
        source = socket.links[0].from_socket
        if source.node.type != "REROUTE":
            return source
        socket = source.node.inputs[0]
    return None


def output_of(material: Any) -> Any:
    return (
        material.node_tree.get_output_node("CYCLES") if material and material.node_tree and material.use_nodes else None
    )


def channels(shader: Any) -> dict[str, Any]:
    """Each channel's input socket, or its constant."""
    sockets = {
        name: next((shader.inputs[i] for i in names if i in shader.inputs), DEFAULTS[name])
        for name, names in INPUTS.items()
    }
    glow = shader.inputs.get("Emission Color") or shader.inputs.get("Emission")
    if glow and glow.is_linked and not sockets["color"].is_linked and max(sockets["color"].default_value[:3]) < 0.01:
        sockets["color"] = glow  # a scan, with all its looks in what it emits
    return sockets | SHADERS[shader.type]


def upstream(socket: Any) -> set[Any]:
    """The nodes that an input depends on, and all of those in their groups."""
    found, waiting = set(), [link.from_node for link in socket.links]
    while waiting:
        if (node := waiting.pop()) not in found:
            found.add(node)
            waiting += [link.from_node for one in node.inputs if one.name != "Normal" for link in one.links]
            waiting += node.node_tree.nodes if node.type == "GROUP" and node.node_tree else ()
    return found


class Reader:
    def __init__(self, paths: dict[Any, str], found: dict[str, str]) -> None:
        self.paths, self.found = paths, found
        self.needed: dict[str, None] = {}  # the images of baked materials

    def look(self, material: Any) -> Look | None:
        """None if it has to be baked."""
        if material is None:
            return Look(colors="", bare=True)
        output = output_of(material)
        if output is None or (surface := feeding(output.inputs["Surface"])) is None:
            return Look(DEFAULTS | {"color": material.diffuse_color[:3], "metal": material.metallic})
        try:
            if surface.node.type not in SHADERS:
                raise _Intricate
            look = Look()
            for name, socket in channels(surface.node).items():
                look.factors[name] = self._read(socket, name, look) if hasattr(socket, "links") else socket
            return look
        except _Intricate:
            for image in filter(None, (getattr(node, "image", None) for node in upstream(output.inputs["Surface"]))):
                if image in self.paths:
                    names = tiles(image, self.paths[image])
                    self.needed |= dict.fromkeys(names)
                    if names[0] in self.found and not image.size[0]:  # it would bake as pink
                        raise InputError(f"{names[0]} cannot be read as an image") from None
            return None

    def _read(self, socket: Any, name: str, look: Look, plane: int | None = None) -> Any:
        """The channel's factor. An image or vertex colours that multiply it go into the look."""
        source = feeding(socket)
        if source is None or source.node.type in ("RGB", "VALUE"):
            value = np.resize((source or socket).default_value, 3)
            return value if name == "color" else float(value.mean() if plane is None else value[plane])
        node = source.node
        inputs = [one for one in node.inputs if one.enabled]
        if node.type == "TEX_IMAGE" and node.image and name not in look.images and name != "transmission":
            self._map(node, look)
            look.images[name] = self._source(node.image, name == "color"), 3 if source.name == "Alpha" else plane or 0
            return 1
        if node.type in ("VERTEX_COLOR", "ATTRIBUTE") and name == "color" and look.colors is None:
            look.colors = node.layer_name if node.type == "VERTEX_COLOR" else node.attribute_name
            return 1
        if node.type in ("SEPARATE_COLOR", "SEPRGB") and name != "color" and getattr(node, "mode", "RGB") == "RGB":
            return self._read(inputs[0], name, look, list(node.outputs).index(source))
        if node.type in ("MATH", "VECT_MATH") and node.operation == "MULTIPLY":
            return self._read(inputs[0], name, look, plane) * self._read(inputs[1], name, look, plane)
        full = node.type in ("MIX", "MIX_RGB") and not inputs[0].is_linked and inputs[0].default_value == 1
        if full and node.blend_type == "MULTIPLY":
            return self._read(inputs[1], name, look, plane) * self._read(inputs[2], name, look, plane)
        raise _Intricate

    def _map(self, node: Any, look: Look) -> None:
        """Every image of a look shares one mapping."""
        source, matrix, uv_map = feeding(node.inputs[0]), Matrix(), ""
        if source and source.node.type == "MAPPING" and source.node.vector_type in ("POINT", "TEXTURE"):
            if any(one.is_linked for one in source.node.inputs[1:]):
                raise _Intricate
            location, rotation, scale = (one.default_value for one in source.node.inputs[1:])
            matrix = Matrix.LocRotScale(location, Euler(rotation), scale)
            matrix = matrix.inverted_safe() if source.node.vector_type == "TEXTURE" else matrix
            source = feeding(source.node.inputs[0])
        if source and source.node.type == "UVMAP":
            uv_map = source.node.uv_map
        elif source and (source.node.type, source.name) != ("TEX_COORD", "UV"):
            raise _Intricate
        mapping = np.array(matrix)[:2, [0, 1, 3]]
        differs = look.images and (uv_map != look.uv_map or not np.allclose(mapping, look.mapping))
        if differs or node.projection != "FLAT" or node.image.source != "FILE":
            raise _Intricate
        look.uv_map, look.mapping, look.extension = uv_map, mapping, node.extension

    def _source(self, image: Any, srgb: bool) -> Source:
        if image.filepath.lower().endswith((".exr", ".hdr")) and image.size[0]:  # only Blender reads these
            return pixels_of(image, srgb)
        if image.packed_file:
            return bytes(image.packed_file.data)
        if image not in self.paths:
            raise InputError(f"its image {image.name} has no file")
        return self.paths[image]
