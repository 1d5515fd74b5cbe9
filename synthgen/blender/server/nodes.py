"""Node trees that give Cycles the same materials and light as the raster shaders."""

from typing import Any

import bpy
import numpy as np

from synthgen.blender.drawing import CLAMP, MIRROR, Draw
from synthgen.scene import Lighting


class Tree:
    """Builds nodes. Wherever it takes a value, it takes a socket too."""

    def __init__(self, owner: Any, clear: bool = True) -> None:
        if bpy.app.version < (5,):
            owner.use_nodes = True
        self.tree = owner.node_tree
        if clear:
            self.tree.nodes.clear()

    def node(self, kind: str, inputs: dict[Any, Any] | None = None, **settings: Any) -> Any:
        node = self.tree.nodes.new(f"ShaderNode{kind}")
        for name, value in settings.items():
            setattr(node, name, value)
        for name, value in (inputs or {}).items():
            socket = node.inputs[name]
            if isinstance(value, bpy.types.NodeSocket):
                self.tree.links.new(value, socket)
            else:
                socket.default_value = np.resize([*np.resize(value, 3), 1], 4) if socket.type == "RGBA" else value
        return node

    def out(self, kind: str, inputs: dict[Any, Any] | None = None, **settings: Any) -> Any:
        return self.node(kind, inputs, **settings).outputs[0]

    def math(self, operation: str, *values: Any) -> Any:
        return self.out("Math", dict(enumerate(values)), operation=operation)

    def vector(self, operation: str, *values: Any) -> Any:
        node = self.node("VectorMath", dict(enumerate(values)), operation=operation)
        return node.outputs["Value" if operation == "DOT_PRODUCT" else "Vector"]

    def mix(self, share: Any, without: Any, within: Any) -> Any:
        return self.out("MixShader", {0: share, 1: without, 2: within})

    def attribute(self, name: str) -> Any:
        return self.node("Attribute", attribute_name=name)

    def image(self, image: Any, wrap: tuple[int, int]) -> Any:
        uv = list(self.node("SeparateXYZ", {0: self.attribute("uvs").outputs["Vector"]}).outputs)
        for axis, mode in enumerate(wrap):
            if mode != CLAMP:
                uv[axis] = self.math("PINGPONG", uv[axis], 1) if mode == MIRROR else self.math("FRACT", uv[axis])
        return self.node("TexImage", {0: self.out("CombineXYZ", {0: uv[0], 1: uv[1]})}, image=image, extension="EXTEND")


def _start() -> tuple[Any, Tree]:
    material = bpy.data.materials.new("")
    # What emits here is a label or the backdrop, and never a lamp.
    old = hasattr(material.cycles, "sample_as_light")
    setattr(material.cycles, *(("sample_as_light", False) if old else ("emission_sampling", "NONE")))
    return material, Tree(material)


def _principled(tree: Tree, color: Any, metal: Any, roughness: Any) -> Any:
    return tree.out("BsdfPrincipled", {"Base Color": color, "Metallic": metal, "Roughness": roughness})


def _label(tree: Tree, number: int) -> Any:
    """Emits the id and the depth."""
    depth = tree.node("CameraData").outputs["View Z Depth"]
    return tree.out("Emission", {0: tree.out("CombineXYZ", {0: number, 1: depth})})


def part(draw: Draw, held: dict[str, Any], label: bool) -> Any:
    (made, tree), material = _start(), draw.material
    color: Any = material.color
    alpha: Any = material.alpha
    if material.texture:
        texel = tree.image(held[material.texture], material.wrap)
        alpha = tree.math("MULTIPLY", texel.outputs["Alpha"], alpha)
        color = color if draw.painted else tree.vector("MULTIPLY", texel.outputs["Color"], color)
    if "tints" in held[draw.mesh].attributes and not draw.painted:
        color = tree.vector("MULTIPLY", tree.attribute("tints").outputs["Vector"], color)
    shader = _label(tree, draw.id) if label else _surface(tree, draw, held, color)
    if material.least_alpha:
        present = tree.math("SUBTRACT", 1, tree.math("LESS_THAN", alpha, material.least_alpha))
        present = tree.math("MULTIPLY", present, alpha) if material.blend and not label else present
        shader = tree.mix(present, tree.out("BsdfTransparent", {0: 1}), shader)
    tree.node("OutputMaterial", {0: shader})
    return made


def _surface(tree: Tree, draw: Draw, held: dict[str, Any], color: Any) -> Any:
    material = draw.material
    metal, roughness = material.metal, material.roughness
    if material.surface:
        factors = tree.node("SeparateXYZ", {0: tree.image(held[material.surface], material.wrap).outputs[0]}).outputs
        metal, roughness = tree.math("MULTIPLY", factors[2], metal), tree.math("MULTIPLY", factors[1], roughness)
    shader = _principled(tree, color, metal, roughness)
    if not material.transmission:
        return shader
    # A thin wall reflects or lets through, and bends nothing. Its far side reflects as its near side does.
    clear = tree.out("BsdfTransparent", {0: color})
    rim = tree.math("MULTIPLY_ADD", tree.math("POWER", tree.node("LayerWeight").outputs["Facing"], 5), 0.96, 0.04)
    glass = tree.mix(rim, clear, _principled(tree, 1, 1, roughness))
    if material.solid:  # shadow rays go straight on, or nothing behind it would be lit
        bending = tree.out("BsdfGlass", {"Color": color, "Roughness": roughness, "IOR": 1.5})
        glass = tree.mix(tree.node("LightPath").outputs["Is Shadow Ray"], bending, clear)
    return tree.mix(tree.math("MULTIPLY", tree.math("SUBTRACT", 1, metal), material.transmission), shader, glass)


def shape(tile: Any) -> Any:
    made, tree = _start()
    own = tree.attribute("looks")
    color = own.outputs["Color"]
    if tile is not None:
        channels = tree.node("SeparateXYZ", {0: tree.image(tile, (CLAMP, CLAMP)).outputs[0]}).outputs
        weights = tree.attribute("mixing").outputs["Vector"]
        turned = [tree.out("CombineXYZ", {k: channels[(start + k) % 3] for k in range(3)}) for start in range(3)]
        mixed = tree.out("CombineXYZ", {k: tree.vector("DOT_PRODUCT", turned[k], weights) for k in range(3)})
        color = tree.vector("MAXIMUM", mixed, (0, 0, 0))
    tree.node("OutputMaterial", {0: _principled(tree, color, 0, own.outputs["Alpha"])})
    return made


def unlabelled() -> Any:
    made, tree = _start()
    tree.node("OutputMaterial", {0: _label(tree, 0)})
    return made


def backdrop(image: Any) -> Any:
    made, tree = _start()
    tree.node("OutputMaterial", {0: tree.out("Emission", {0: tree.image(image, (CLAMP, CLAMP)).outputs[0]})})
    return made


def sky(world: Any, lighting: Lighting | None, up: np.ndarray) -> None:
    tree, color = Tree(world), (0, 0, 0)
    if lighting:
        height = tree.vector("DOT_PRODUCT", tree.node("TexCoord").outputs["Generated"], up)
        rise = np.subtract(lighting.sky, lighting.ground)
        color = tree.vector("MULTIPLY_ADD", tree.math("GREATER_THAN", height, 0), rise, lighting.ground)
    tree.node("OutputWorld", {0: tree.out("Background", {0: color})})
