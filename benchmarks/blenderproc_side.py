"""BlenderProc's half of `generation.py`, which runs it: `python blenderproc_side.py SCENES OUT PART PARTS THREADS`.

Everything is set for speed: 1 sample, no denoiser, no bounces, objects made once and moved by keyframes, and many
frames to a render call. It prints the seconds that its frames took, without start-up. With SAMPLES after the
other arguments it denoises, and bounces light as our Cycles engine does.
"""

import json
import os
import sys
import time
from pathlib import Path

os.environ["OUTSIDE_OF_THE_INTERNAL_BLENDER_PYTHON_ENVIRONMENT_BUT_IN_RUN_SCRIPT"] = "1"

import bpy
import numpy as np
from blenderproc.api import camera, loader, material, renderer, types
from blenderproc.api import object as objects
from blenderproc.python.utility.Initializer import _Initializer, clean_up
from blenderproc.python.utility.Utility import Utility
from mathutils import Matrix, Vector
from PIL import Image


def textured(path: str) -> types.Material:
    """A texture whose hue follows its object's colour."""
    made = material.create("shape")
    image, hue, info = map(made.new_node, ("ShaderNodeTexImage", "ShaderNodeHueSaturation", "ShaderNodeObjectInfo"))
    image.image = bpy.data.images.load(path)
    made.link(image.outputs["Color"], hue.inputs["Color"])
    made.link(info.outputs["Alpha"], hue.inputs["Hue"])
    made.set_principled_shader_value("Base Color", hue.outputs["Color"])
    return made


def shape(data: dict, look: types.Material) -> types.MeshObject:
    made = objects.create_with_empty_mesh("shape")
    mesh = made.get_mesh()
    mesh.from_pydata(data["positions"], [], data["triangles"])
    mesh.uv_layers.new().data.foreach_set("uv", np.array(data["uvs"])[data["triangles"]].ravel())
    mesh.shade_smooth()
    made.add_material(look)
    return made


def pose(thing: types.Entity, matrix: list, frame: int) -> None:
    location, rotation, scale = Matrix(matrix).decompose()
    thing.set_location(location, frame)
    thing.set_rotation_euler(rotation.to_euler(), frame)
    thing.set_scale(scale, frame)


def main(source: str, out: str, part: str, parts: str, threads: str, samples: str = "") -> None:
    job, folder = json.loads(Path(source).read_text()), Path(out)
    Utility.temp_dir = str(folder / f"temp{part}")
    Path(Utility.temp_dir).mkdir(parents=True)
    clean_up(True)
    bpy.context.scene.render.engine = "CYCLES"
    _Initializer.set_default_parameters()
    looks = [textured(path) for path in job["textures"]]
    shapes = [shape(data, looks[data["texture"]]) for data in job["shapes"]]
    scans = [loader.load_obj(path, forward_axis="Y", up_axis="Z")[0] for path in job["models"]]
    for number, scan in enumerate(scans, 1):
        scan.set_cp("category_id", number)
    sun = types.Light("SUN")
    sun.set_energy(2.5)
    camera.set_resolution(*job["size"])
    renderer.set_world_background([1, 1, 1], 0.4)
    renderer.set_max_amount_of_samples(int(samples or 1))
    renderer.set_noise_threshold(0)
    renderer.set_denoiser("INTEL" if samples else None)
    renderer.set_light_bounces(diffuse_bounces=2, max_bounces=8 if samples else 0)
    renderer.set_cpu_threads(int(threads))
    renderer.set_output_format("JPEG", jpg_quality=92)
    renderer.enable_segmentation_output(map_by="category_id", default_values={"category_id": 0})

    started, scenes = time.perf_counter(), job["scenes"][int(part) :: int(parts)]
    for frame, scene in enumerate(scenes):
        camera.add_camera_pose(Matrix.Rotation(np.pi, 4, "X"), frame)
        bpy.context.scene.camera.data.lens = scene["focal"] / job["size"][0] * 36
        bpy.context.scene.camera.data.keyframe_insert("lens", frame=frame)
        sun.set_rotation_euler(Vector(scene["light"]).to_track_quat("Z").to_euler(), frame)
        for thing, matrix in zip(shapes + scans, scene["matrices"]):
            pose(thing, matrix, frame)
        for thing, hue in zip(shapes, scene["hues"]):
            thing.blender_obj.color[3] = hue
            thing.blender_obj.keyframe_insert("color", index=3, frame=frame)
    data = renderer.render()
    for frame, (colors, ids) in enumerate(zip(data["colors"], data["category_id_segmaps"])):
        rows = []
        for number in np.unique(ids[ids > 0]):
            ys, xs = np.nonzero(ids == number)
            low, high = (
                np.array([xs.min(), ys.min()]) / job["size"],
                np.array([xs.max() + 1, ys.max() + 1]) / job["size"],
            )
            rows.append("{} {:.6f} {:.6f} {:.6f} {:.6f}\n".format(number - 1, *(low + high) / 2, *(high - low)))
        Image.fromarray(colors[..., :3]).save(folder / f"{part}-{frame}.jpg", quality=92)
        (folder / f"{part}-{frame}.txt").write_text("".join(rows))
    print(f"seconds {time.perf_counter() - started}", flush=True)
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
