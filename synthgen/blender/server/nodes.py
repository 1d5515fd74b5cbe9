"""Node trees that give Cycles the same materials and light as the raster shaders."""

from typing import Any

import bpy
import numpy as np

from synthgen.blender.drawing import CLAMP, MIRROR, Draw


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


def _principled(tree: Tree, color: Any, metal: Any, roughness: Any, **more: Any) -> Any:
    return tree.out("BsdfPrincipled", {"Base Color": color, "Metallic": metal, "Roughness": roughness, **more})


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
    metal, roughness, transmission, normal = material.metal, material.roughness, material.transmission, {}
    if material.surface:
        factors = tree.node("SeparateXYZ", {0: tree.image(held[material.surface], material.wrap).outputs[0]}).outputs
        metal, roughness = tree.math("MULTIPLY", factors[2], metal), tree.math("MULTIPLY", factors[1], roughness)
    if draw.mixing != (1, 0, 0):
        color = tree.vector("MINIMUM", _turned(tree, color, draw.mixing), (1, 1, 1))
    if grain := draw.grain:
        position = tree.node("TexCoord").outputs["Object"]
        u, v = (tree.math("ADD", tree.vector("DOT_PRODUCT", position, row[:3]), row[3]) for row in grain.mapping)
        speck = tree.node("TexImage", {0: tree.out("CombineXYZ", {0: u, 1: v})}, image=held[grain.texture]).outputs
        tilt = tree.vector("MULTIPLY", tree.vector("SUBTRACT", speck[0], (0.5, 0.5, 0)), (*[material.wrinkles] * 2, 0))
        normal = {
            "Normal": tree.vector("NORMALIZE", tree.vector("ADD", tree.node("NewGeometry").outputs["Normal"], tilt))
        }
        dirt = tree.math("MULTIPLY_ADD", tree.vector("DOT_PRODUCT", speck[0], (0, 0, 1)), 2.5, 1.5 * grain.dirt - 2.5)
        dirt, scuff = tree.out("Clamp", {0: dirt, 1: 0, 2: 0.85}), tree.math("MULTIPLY", speck["Alpha"], grain.dirt)
        for share, other in ((scuff, (0.7, 0.7, 0.7)), (dirt, grain.color)):
            color = tree.vector("MULTIPLY_ADD", tree.vector("SUBTRACT", other, color), share, color)
        clean = tree.math("MULTIPLY", tree.math("SUBTRACT", 1, dirt), tree.math("SUBTRACT", 1, scuff))
        roughness = tree.math("MULTIPLY_ADD", tree.math("SUBTRACT", roughness, 0.8), clean, 0.8)
        metal, transmission = tree.math("MULTIPLY", metal, clean), tree.math("MULTIPLY", transmission, clean)
    shader = _principled(tree, color, metal, roughness, **normal)
    if not material.transmission:
        return shader
    # A thin wall reflects or lets through, and bends nothing. Its far side reflects as its near side does.
    clear = tree.out("BsdfTransparent", {0: color})
    facing = tree.node("LayerWeight", normal).outputs["Facing"]
    rim = tree.math("MULTIPLY_ADD", tree.math("POWER", facing, 3), 0.96 * (1 - material.roughness) ** 2, 0.04)
    glass = tree.mix(rim, clear, _principled(tree, 1, 1, roughness, **normal))
    if material.solid:  # shadow rays go straight on, or nothing behind it would be lit
        bending = tree.out("BsdfGlass", {"Color": color, "Roughness": roughness, "IOR": 1.5})
        glass = tree.mix(tree.node("LightPath").outputs["Is Shadow Ray"], bending, clear)
    return tree.mix(tree.math("MULTIPLY", tree.math("SUBTRACT", 1, metal), transmission), shader, glass)


def _turned(tree: Tree, color: Any, weights: Any) -> Any:
    """The colour's rgb, gbr and brg, mixed by these weights."""
    channels = tree.node("SeparateXYZ", {0: color}).outputs
    turned = [tree.out("CombineXYZ", {k: channels[(start + k) % 3] for k in range(3)}) for start in range(3)]
    mixed = tree.out("CombineXYZ", {k: tree.vector("DOT_PRODUCT", turned[k], weights) for k in range(3)})
    return tree.vector("MAXIMUM", mixed, (0, 0, 0))


def shape(tile: Any) -> Any:
    made, tree = _start()
    own = tree.attribute("looks")
    color = own.outputs["Color"]
    if tile is not None:
        color = _turned(tree, tree.image(tile, (CLAMP, CLAMP)).outputs[0], tree.attribute("mixing").outputs["Vector"])
    # The same two terms as the raster engine's, which cost less than the principled shader.
    gloss = tree.out("BsdfAnisotropic", {0: 1, "Roughness": own.outputs["Alpha"], "Anisotropy": 0}, distribution="GGX")
    tree.node("OutputMaterial", {0: tree.mix(0.04, tree.out("BsdfDiffuse", {0: color}), gloss)})
    return made


def unlabelled() -> Any:
    made, tree = _start()
    tree.node("OutputMaterial", {0: _label(tree, 0)})
    return made


def backdrop(image: Any) -> Any:
    made, tree = _start()
    tree.node("OutputMaterial", {0: tree.out("Emission", {0: tree.image(image, (CLAMP, CLAMP)).outputs[0]})})
    return made


def sky(world: Any, around: Any) -> None:
    """Lit by a sphere map, or black."""
    tree, color = Tree(world), (0, 0, 0)
    if around is not None:
        towards = tree.node("TexCoord").outputs["Generated"]
        scale = tree.math(
            "INVERSE_SQRT", tree.math("MULTIPLY_ADD", tree.vector("DOT_PRODUCT", towards, (0, 0, 1)), -8, 8.001)
        )
        at = tree.vector("MULTIPLY_ADD", towards, scale, (0.5, 0.5, 0))
        color = tree.out("TexImage", {0: at}, image=around, extension="EXTEND")
    tree.node("OutputWorld", {0: tree.out("Background", {0: color})})
