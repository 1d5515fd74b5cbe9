"""Baking the materials that the engines cannot draw, such as procedural ones, into images."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from synthgen.blender.server import looks
from synthgen.blender.server.looks import Look
from synthgen.blender.server.nodes import Tree

LAYER = "synthgen"
MARGIN = 4  # texels by which each island is widened


def bake(mesh: Any, materials: list[Any], slots: list[int], matrix: np.ndarray, among: int) -> dict[int, Look]:
    """New looks for these of the mesh's material slots. `among` is how many meshes the model has."""
    side = 1024 if among <= 4 else 512 if among <= 32 else 256
    thing = _stage(mesh, matrix, side)
    image = bpy.data.images.new("", side, side, float_buffer=True, is_data=True)
    copies = [
        material.copy() if slot in slots else bpy.data.materials.new("") for slot, material in enumerate(materials)
    ]
    trees = [Tree(material, clear=False) for material in copies]
    for slot, (material, tree) in enumerate(zip(copies, trees)):
        mesh.materials[slot] = material
        tree.tree.nodes.active = tree.node("TexImage", image=image)
    outputs = {slot: looks.output_of(copies[slot]).inputs["Surface"] for slot in slots}
    found = {slot: _channels(trees[slot], looks.feeding(outputs[slot]), 0) for slot in slots}
    result = {slot: Look(uv_map=LAYER, mapping=np.eye(2, 3), extension="EXTEND") for slot in slots}
    for name in looks.INPUTS:
        values = {slot: channels[name] for slot, channels in found.items() if channels}
        varied = [slot for slot, value in values.items() if isinstance(value, bpy.types.NodeSocket)]
        for slot in slots:
            result[slot].factors[name] = 1 if slot in varied else values.get(slot, looks.DEFAULTS[name])
        for slot in varied:
            trees[slot].tree.links.new(trees[slot].out("Emission", {0: values[slot]}), outputs[slot])
        if varied:
            pixels = _run(image, "EMIT", name == "color")
            for slot in varied:
                if name == "transmission":  # which the engines take only as a factor
                    result[slot].factors[name] = (
                        float(pixels[..., 0][pixels[..., 0] > 0].mean() / 255) if pixels[..., 0].any() else 0
                    )
                else:
                    result[slot].images[name] = pixels, 0
    if opaque := [slot for slot in slots if not found[slot]]:  # inside a node group, only Cycles knows what happens
        passes = [_run(image, kind, True) for kind in ("DIFFUSE", "GLOSSY", "EMIT")]
        pixels = np.where(passes[0][..., :3].any(2, keepdims=True), passes[0], np.maximum(*passes[1:]))
        for slot in opaque:
            result[slot].factors["color"], result[slot].images["color"] = 1, (pixels, 0)
    bpy.data.batch_remove([thing, image])
    return result


def _stage(mesh: Any, matrix: np.ndarray, side: int) -> Any:
    """The mesh alone in a scene's render, with a new UV map in which no faces overlap."""
    scene = bpy.context.scene
    scene.render.engine = "CYCLES"
    scene.cycles.device, scene.cycles.samples, scene.cycles.use_denoising = "CPU", 1, False
    scene.cycles.shading_system = False  # OSL scripts are the file's own code
    for other in scene.objects:
        other.hide_render = True
    thing = bpy.data.objects.new("", mesh)
    thing.matrix_world = Matrix(matrix.tolist())
    scene.collection.objects.link(thing)
    bpy.context.view_layer.update()
    for other in bpy.context.view_layer.objects:
        other.select_set(other == thing)
    bpy.context.view_layer.objects.active = thing
    mesh.uv_layers.active = mesh.uv_layers.new(name=LAYER)  # the map that renders stays the file's own
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.reveal()
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.uv.smart_project(island_margin=2 * MARGIN / side)
    bpy.ops.object.mode_set(mode="OBJECT")
    return thing


def _channels(tree: Tree, shader: Any, depth: int) -> dict[str, Any] | None:
    """Each channel as a constant or an output socket, with mixes of shaders turned into mixes of channels."""
    if shader is None or depth > 32:
        return None
    node = shader.node
    if node.type in looks.SHADERS:
        return {name: _value(socket, name) for name, socket in looks.channels(node).items()}
    if shader.type != "SHADER":  # a colour plugged straight in
        return looks.DEFAULTS | {"color": shader}
    if node.type not in ("MIX_SHADER", "ADD_SHADER"):
        return None
    first, second = (_channels(tree, looks.feeding(socket), depth + 1) for socket in node.inputs[-2:])
    if first is None or second is None or node.type == "ADD_SHADER":
        return first or second
    share = _value(node.inputs[0], "share")
    if isinstance(share, bpy.types.NodeSocket) and share.node.type in ("FRESNEL", "LAYER_WEIGHT", "LIGHT_PATH"):
        return second if share.name == "Is Camera Ray" else first  # as seen straight on
    for hole, rest in ((first, second), (second, first)):  # a transparent shader has only its alpha to give
        if hole["alpha"] == 0:
            hole |= rest | {"alpha": 0}
    return {name: _mixed(tree, share, first[name], second[name]) for name in first}


def _mixed(tree: Tree, share: Any, first: Any, second: Any) -> Any:
    if not any(isinstance(value, bpy.types.NodeSocket) for value in (share, first, second)):
        return np.multiply(first, 1 - share) + np.multiply(second, share)
    return first if first is second else tree.out("MixRGB", {0: share, 1: first, 2: second})


def _value(socket: Any, name: str) -> Any:
    if not isinstance(socket, bpy.types.NodeSocket):
        return socket
    return looks.feeding(socket) or (socket.default_value[:3] if name == "color" else socket.default_value)


def _run(image: Any, kind: str, srgb: bool) -> np.ndarray:
    options = {"use_selected_to_active": False, "target": "IMAGE_TEXTURES", "use_clear": True, "margin": MARGIN}
    bpy.ops.object.bake(type=kind, pass_filter={"COLOR"}, uv_layer=LAYER, **options)
    pixels = looks.pixels_of(image, srgb)
    pixels[..., 3] = 255
    return pixels
