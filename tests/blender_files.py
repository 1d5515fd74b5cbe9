"""Writes awkward .blend, FBX and USD files into a folder. It runs as a script, since it imports bpy.

Each model that has a texture or a pattern is red on its left half and blue on its right, seen from the front.
"""

import sys
from pathlib import Path

import bpy

OUT = Path(sys.argv[-1])
RED, BLUE = (1, 0, 0, 1), (0, 0, 1, 1)


def panel():
    """An empty scene but for an upright square, 2 m wide. Returns it, its nodes and its shader."""
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.mesh.primitive_plane_add(rotation=(1.5707963, 0, 0))
    bpy.ops.object.transform_apply()
    material = bpy.data.materials.new("paint")
    material.use_nodes = True
    bpy.context.object.data.materials.append(material)
    return bpy.context.object, material.node_tree, material.node_tree.nodes["Principled BSDF"]


def node(tree, kind, *sources, **keys):
    made = tree.nodes.new(f"ShaderNode{kind}")
    for key, value in keys.items():
        setattr(made, key, value)
    for socket, source in zip(made.inputs, sources):
        if isinstance(source, bpy.types.NodeSocket):
            tree.links.new(source, socket)
        else:
            socket.default_value = source
    return made.outputs[0]


def picture(name, left=RED, right=BLUE):
    image = bpy.data.images.new(name, 64, 64, float_buffer=name.endswith(".exr"))
    image.pixels = (left * 32 + right * 32) * 64
    image.filepath_raw, image.file_format = str(OUT / name), "OPEN_EXR" if name.endswith(".exr") else "PNG"
    image.save()
    return bpy.data.images.load(str(OUT / name))


def right_half(tree):
    across = node(tree, "SeparateXYZ", node(tree, "TexCoord"))
    return node(tree, "Math", across, 0.5, operation="GREATER_THAN")


def textured(name):
    thing, tree, shader = panel()
    tree.links.new(node(tree, "TexImage", image=picture(name)), shader.inputs["Base Color"])
    return thing, tree, shader


def surface(tree, socket):
    tree.links.new(socket, tree.nodes["Material Output"].inputs[0])


def save(name, **options):
    bpy.ops.wm.save_as_mainfile(filepath=str(OUT / f"{name}.blend"), copy=True, **options)


def procedural():
    _, tree, shader = panel()
    tree.links.new(node(tree, "MixRGB", right_half(tree), RED, BLUE), shader.inputs["Base Color"])
    save("procedural", compress=True)

    _, tree, _ = panel()
    surface(tree, node(tree, "MixShader", right_half(tree), *(node(tree, "BsdfDiffuse", c) for c in (RED, BLUE))))
    save("mixed_shaders")

    _, tree, _ = panel()
    clear = node(tree, "BsdfTransparent")
    surface(tree, node(tree, "MixShader", right_half(tree), node(tree, "BsdfDiffuse", RED), clear))
    save("left_half")

    _, tree, _ = panel()
    group = bpy.data.node_groups.new("paint", "ShaderNodeTree")
    group.interface.new_socket("Shader", in_out="OUTPUT", socket_type="NodeSocketShader")
    paint = node(group, "BsdfDiffuse", node(group, "MixRGB", right_half(group), RED, BLUE))
    group.links.new(paint, group.nodes.new("NodeGroupOutput").inputs[0])
    surface(tree, node(tree, "Group", node_tree=group))
    save("grouped")


def images():
    _, tree, shader = textured("colour.png")
    bpy.ops.export_scene.fbx(filepath=str(OUT / "embedded.fbx"), path_mode="COPY", embed_textures=True)
    for name in ("archive.usdz", "binary.usdc"):
        bpy.ops.wm.usd_export(filepath=str(OUT / name))
    tree.links.new(
        node(tree, "TexImage", image=picture("rough.exr", *[(0.7, 0.7, 0.7, 1)] * 2)), shader.inputs["Roughness"]
    )
    save("exr_roughness")
    bpy.ops.file.pack_all()
    save("packed")

    textured("colour.exr")
    save("exr_colour")

    _, tree, shader = textured("colour.png")
    image = tree.nodes["Image Texture"]
    image.image.filepath_raw = "C:\\Users\\Ann\\Desktop\\COLOUR.PNG"
    save("stale_path", relative_remap=False)
    tree.links.new(node(tree, "Gamma", image.outputs[0], 1.1), shader.inputs["Base Color"])
    save("stale_path_baked", relative_remap=False)

    _, tree, _ = textured("tile.1001.png")
    tree.nodes["Image Texture"].image.source = "TILED"
    tree.nodes["Image Texture"].image.filepath_raw = "D:\\work\\tile.<UDIM>.png"
    save("udim", relative_remap=False)


def lost():
    (OUT / "lost").mkdir()
    _, tree, shader = textured("lost/gone.1001.png")
    save("lost/plain")
    bpy.ops.export_scene.fbx(filepath=str(OUT / "lost/linked.fbx"))
    bpy.ops.wm.usd_export(filepath=str(OUT / "lost/linked.usda"))
    image = tree.nodes["Image Texture"]
    tree.links.new(node(tree, "Gamma", image.outputs[0], 1.1), shader.inputs["Base Color"])
    save("lost/baked")
    image.image.source = "TILED"
    save("lost/udim")
    for path in list(OUT.glob("lost/**/*.png")):
        path.unlink()


def scene():
    """Three panels in a row, 8 m in all, among things that are not part of the model."""
    thing, _, _ = textured("colour.png")
    kit = bpy.data.collections.new("kit")
    kit.objects.link(thing)
    for x in (-3, 3):
        bpy.ops.object.collection_instance_add(collection="kit", location=(x, 0, 0))
    bpy.ops.mesh.primitive_cube_add(size=50)
    bpy.context.object.hide_render = True
    bpy.ops.object.light_add(location=(20, 0, 0))
    bpy.ops.object.camera_add(location=(0, 20, 0))
    script = bpy.data.texts.new("startup.py")
    script.write(f"open({str(OUT / 'ran')!r}, 'w')")
    script.use_module = True
    save("scene")

    panel()
    bpy.data.batch_remove(list(bpy.data.objects))
    bpy.ops.curve.primitive_bezier_circle_add()
    bpy.context.object.data.bevel_depth = 0.25
    save("ring")


for write in (procedural, images, lost, scene):
    write()
