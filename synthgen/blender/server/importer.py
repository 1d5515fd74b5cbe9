"""Reads the formats that only Blender knows, and hands over plain meshes and materials."""

import os
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from synthgen.blender.server import baking, looks, usd
from synthgen.errors import InputError

MOST_SUBDIVISION = 3  # finer levels change nothing that an image shows


class Importer:
    def describe(self) -> dict[str, str]:
        return {}

    def open(self, path: str, scratch: str) -> tuple[list[str], list[str], list[str]]:
        """Returns the images that the file names, the other files that went into it, and warnings."""
        stage = _stage(path, Path(scratch)) if Path(path).suffix.lower().startswith(".usd") else None
        try:
            _open(stage.copy if stage else path)
        except RuntimeError as error:
            raise InputError(f"Blender {bpy.app.version_string} cannot read it: {str(error).strip()}") from None
        others = [bpy.path.abspath(library.filepath) for library in bpy.data.libraries if not library.packed_file]
        if lost := [other for other in others if not Path(other).exists()]:
            raise InputError(f"it links to {lost[0]}, which is missing")
        self.paths = {image: looks.path_of(image) for image in bpy.data.images if looks.is_file(image)}
        if stage:
            others += [other for other in stage.files if not other.endswith("]")]  # those are inside an archive
            self.paths = {image: stage.lost.get(Path(name).name, name) for image, name in self.paths.items()}
        # The cache must not tie a model to the folder that it was first read from.
        folder = f"{Path(path).parent}{os.sep}"
        self.paths = {image: name.removeprefix(folder) for image, name in self.paths.items()}
        images = [name for image, name in self.paths.items() for name in looks.tiles(image, name)]
        return images, [os.path.relpath(other, folder) for other in others], stage.warnings if stage else _outdated()

    def extract(self, found: dict[str, str], most_triangles: int) -> dict[str, Any]:
        """`found` says where the images really are."""
        for image, path in self.paths.items():
            if (first := looks.tiles(image, path)[0]) in found:
                image.filepath = found[first]  # from one tile's name, Blender works out the others'
        _show_as_rendered()
        meshes: dict[Any, dict[str, Any]] = {}
        things, triangles = {}, 0
        graph = bpy.context.evaluated_depsgraph_get()
        for instance in graph.object_instances:
            thing, owner = instance.object, instance.parent if instance.is_instance else instance.object
            # A curve shows up a second time as its own mesh.
            if thing.type != "MESH" or owner.original.hide_render or not instance.show_self:
                continue
            materials = [slot.material and slot.material.original for slot in thing.material_slots]
            key = thing.data.as_pointer(), *materials
            if key not in meshes:
                thing.data.calc_loop_triangles()
                meshes[key] = {"triangles": len(thing.data.loop_triangles), "matrices": []}
                things[key] = (
                    bpy.data.meshes.new_from_object(thing, preserve_all_data_layers=True, depsgraph=graph),
                    materials,
                )
            meshes[key]["matrices"].append(np.array(instance.matrix_world))
            if (triangles := triangles + meshes[key]["triangles"]) > most_triangles:
                return {"triangles": triangles}
        reader = looks.Reader(self.paths, found)
        for key, (mesh, materials) in things.items():
            meshes[key] |= _extract(mesh, materials or [None], meshes[key]["matrices"][0], reader, len(things))
        units = bpy.context.scene.unit_settings
        metres = 1 if units.system == "NONE" else units.scale_length
        return {
            "triangles": triangles,
            "meshes": list(meshes.values()),
            "metres": metres,
            "needed": list(reader.needed),
        }


def _open(path: str) -> None:
    suffix, version = Path(path).suffix.lower(), bpy.app.version
    if suffix == ".blend":
        bpy.ops.wm.open_mainfile(filepath=path, load_ui=False, use_scripts=False)
        if bpy.context.object and bpy.context.object.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        return
    bpy.data.batch_remove([*bpy.data.objects])
    if suffix == ".fbx" and version >= (4, 5):
        bpy.ops.wm.fbx_import(filepath=path, use_anim=False)
    elif suffix == ".fbx":
        with Path(path).open("rb") as file:
            if file.read(7) != b"Kaydara":
                raise InputError(f"a text FBX needs Blender 4.5 or later, and this is {bpy.app.version_string}")
        bpy.ops.import_scene.fbx(filepath=path, use_anim=False, use_image_search=False)
    else:
        bpy.ops.wm.usd_import(filepath=path, import_textures_mode="IMPORT_PACK", import_volumes=False)


def _outdated() -> list[str]:
    if tuple(bpy.data.version) < (2, 80) and any(getattr(texture, "image", None) for texture in bpy.data.textures):
        return ["it has textures for Blender 2.7's own renderer, which no later Blender shows; give it node materials"]
    return []


def _stage(path: str, scratch: Path) -> usd.Stage:
    if bpy.app.version < (4, 4) or not bpy.app.build_options.usd:
        raise InputError(f"USD needs Blender 4.4 or later, built with USD, and this is {bpy.app.version_string}")
    return usd.Stage(path, scratch)


def _show_as_rendered() -> None:
    """Python can evaluate a scene only as the viewport shows it, so make that match the render."""

    def show(layer: Any) -> None:
        layer.collection.hide_viewport = layer.collection.hide_render
        for child in layer.children:
            show(child)

    for child in bpy.context.view_layer.layer_collection.children:
        show(child)
    for thing in bpy.data.objects:
        if thing.library is None:
            thing.hide_viewport = thing.hide_render or not thing.visible_camera
            thing.show_instancer_for_viewport = thing.show_instancer_for_render
            for modifier in thing.modifiers:
                modifier.show_viewport = modifier.show_render
                if modifier.type in ("SUBSURF", "MULTIRES"):
                    modifier.levels = max(modifier.levels, min(modifier.render_levels, MOST_SUBDIVISION))


def _extract(mesh: Any, materials: list[Any], matrix: np.ndarray, reader: looks.Reader, among: int) -> dict[str, Any]:
    slots = _array(mesh.polygons, "material_index", 1, np.int32).ravel().clip(0, len(materials) - 1)
    found = {slot: reader.look(materials[slot]) for slot in np.unique(slots).tolist()}
    if any(look is None for look in found.values()):
        found |= baking.bake(mesh, materials, [slot for slot in found if found[slot] is None], matrix, among)
    mesh.calc_loop_triangles()
    if bpy.app.version < (4, 1):
        mesh.calc_normals_split()
    points = _array(mesh.loops, "vertex_index", 1, np.int32).ravel()
    corners = _array(mesh.loop_triangles, "loops", 3, np.int32)
    owners = slots[_array(mesh.loop_triangles, "polygon_index", 1, np.int32).ravel()]
    parts = []
    for slot, look in found.items():
        assert look is not None
        layer = mesh.uv_layers.get(look.uv_map) or next((uv for uv in mesh.uv_layers if uv.active_render), None)
        colors = None
        if look.colors is not None and len(mesh.color_attributes):
            source = mesh.color_attributes.get(look.colors) or mesh.color_attributes[0]
            colors = _array(source.data, "color", 4)[points if source.domain == "POINT" else slice(None), :3]
        uvs = None if layer is None else _array(layer.data, "uv", 2)
        parts.append({"look": vars(look), "triangles": corners[owners == slot], "uvs": uvs, "colors": colors})
    return {
        "positions": _array(mesh.vertices, "co", 3)[points],
        "normals": _array(mesh.loops, "normal", 3),
        "parts": parts,
    }


def _array(collection: Any, name: str, width: int, kind: type = np.float32) -> np.ndarray:
    values: np.ndarray = np.empty(len(collection) * width, kind)
    collection.foreach_get(name, values)
    return values.reshape(-1, width)


start = Importer
