"""A plain script on Blender's Workbench engine, without shadows, anti-aliasing or labels. `generation.py` runs it."""

import json
import os
import sys
import time
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix


def main(source: str, out: str, part: str, parts: str, threads: str) -> None:
    os.environ["LP_NUM_THREADS"] = threads if int(threads) > 1 else "0"
    job, scene, things, looks = json.loads(Path(source).read_text()), bpy.context.scene, [], []
    bpy.data.batch_remove([thing for thing in bpy.data.objects if thing != scene.camera])
    for path in job["textures"]:
        looks.append(look := bpy.data.materials.new("shape"))
        look.use_nodes = True
        look.node_tree.nodes.new("ShaderNodeTexImage").image = bpy.data.images.load(path)
    for data in job["shapes"]:
        mesh = bpy.data.meshes.new("shape")
        mesh.from_pydata(data["positions"], [], data["triangles"])
        mesh.uv_layers.new().data.foreach_set("uv", np.array(data["uvs"])[data["triangles"]].ravel())
        mesh.materials.append(looks[data["texture"]])
        things.append(bpy.data.objects.new("shape", mesh))
        scene.collection.objects.link(things[-1])
    for path in job["models"]:
        bpy.ops.wm.obj_import(filepath=path, forward_axis="Y", up_axis="Z")
        things.append(bpy.context.selected_objects[0])
    scene.render.engine, scene.display.render_aa, scene.display.shading.color_type = (
        "BLENDER_WORKBENCH",
        "OFF",
        "TEXTURE",
    )
    scene.render.resolution_x, scene.render.resolution_y = job["size"]
    scene.render.image_settings.file_format, scene.view_settings.view_transform = "JPEG", "Standard"
    scene.camera.matrix_world = Matrix.Rotation(np.pi, 4, "X")
    bpy.ops.render.render()  # compiles its shaders
    started = time.perf_counter()
    for frame, one in enumerate(job["scenes"][int(part) :: int(parts)]):
        scene.camera.data.lens = one["focal"] / job["size"][0] * 36
        for thing, matrix in zip(things, one["matrices"]):
            thing.matrix_world = Matrix(matrix)
        scene.render.filepath = f"{out}/{part}-{frame}.jpg"
        bpy.ops.render.render(write_still=True)
    print(f"seconds {time.perf_counter() - started}", flush=True)
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
