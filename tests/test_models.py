"""Awkward model files, drawn by Blender and judged by their pixels."""

import gzip
import os
import shutil
from compression import zstd

import model_files as make
import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

import synthgen
from synthgen.assets import cache
from synthgen.assets.formats import prepare_file
from synthgen.assets.parts import triangulate
from synthgen.assets.references import References
from synthgen.tools import portraits

MATT = {"metallicFactor": 0, "baseColorTexture": {"index": 0}}
HALVES = ["windows.obj", "renamed.obj", "turned.gltf", "wedges.ply", "sampled.dae", "direct.dae", "newer.dae"]
HALVES += ["stale.usda", "omniverse.usda", "archive.usdz", "embedded.fbx", "packed.blend", "exr_colour.blend"]
BAKED = ["procedural.blend", "mixed_shaders.blend", "grouped.blend", "stale_path_baked.blend", "udim.blend"]
CUT_OUT = ["masked.gltf", "blended.gltf", "masked.obj", "left_half.blend"]
OTHERS = ["faint.gltf", "glass.gltf", "metal.gltf", "no_uvs.obj", "part.step", "scene.blend", "ring.blend"]


def prepared(path):
    return (cache.lookup(path) or cache.load(prepare_file(path, None))).facts


def listing(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = make.made_by_blender(tmp_path_factory.mktemp("models"))
    make.halves(folder / "my maps" / "Wood grain.png")
    make.halves(folder / "my maps" / "photo.jpeg")
    make.halves(folder / "flipped.png", make.BLUE, make.RED)
    make.halves(folder / "holes.png", right=make.CLEAR)
    make.obj(folder / "windows.obj", r"map_Kd -bm 1 -s 1 1 1 C:\Users\Ann\My Maps\WOOD GRAIN.PNG", newline="\r\n")
    make.obj(folder / "renamed.obj", "Kd 0 0 0\nmap_Kd photo.jpg")
    make.obj(folder / "masked.obj", "map_Kd holes.png\nmap_d holes.png")
    make.obj(folder / "no_uvs.obj", "map_Kd holes.png", uvs=False)
    moved = {"index": 0, "extensions": {"KHR_texture_transform": {"offset": [0.5, 0]}}}
    make.gltf(folder / "turned.gltf", {"pbrMetallicRoughness": MATT | {"baseColorTexture": moved}}, "flipped.png")
    for name, mode in (("masked", "MASK"), ("blended", "BLEND")):
        make.gltf(folder / f"{name}.gltf", {"pbrMetallicRoughness": MATT, "alphaMode": mode}, "holes.png")
    faint = {"baseColorFactor": [1, 0, 0, 0.49], "metallicFactor": 0}
    make.gltf(folder / "faint.gltf", {"pbrMetallicRoughness": faint, "alphaMode": "BLEND"})
    glass = {"KHR_materials_transmission": {"transmissionFactor": 1}}
    polished = {"roughnessFactor": 0.05, "baseColorFactor": [1, 0.6, 0.2, 1]}
    make.gltf(folder / "glass.gltf", {"pbrMetallicRoughness": polished | {"metallicFactor": 0}, "extensions": glass})
    make.gltf(folder / "metal.gltf", {"pbrMetallicRoughness": polished})
    make.ply(folder / "wedges.ply", "wood grain.png")
    make.dae(folder / "sampled.dae", "file:///C:/work/my%20maps/Wood%20grain.png")
    make.dae(folder / "direct.dae", "./my maps/Wood grain.png", sampler=False)
    make.dae(folder / "newer.dae", "my maps/Wood grain.png", version="2008/03")
    make.usda(folder / "stale.usda", "/home/ann/My Maps/wood grain.png")
    make.usda(folder / "omniverse.usda", "./my maps/Wood grain.png", omniverse=True)
    make.step(folder / "part.step")
    return folder


@pytest.fixture(scope="module", params=["raster", "cycles"])
def frames(request, folder):
    names, before = HALVES + BAKED + CUT_OUT + OTHERS, listing(folder)
    keys = {"classes": {name: folder / name for name in names}, "engine": request.param}
    scenario = synthgen.Scenario(**keys, cycles={"samples": 1, "denoise": False}).resolved()
    drawn = dict(zip(names, [frame for _, frame in portraits.render(scenario, None, len(names))]))
    assert listing(folder) == before, "something was written beside the user's files, or a file's script ran"
    return drawn


def colours(frame):
    """The mean colour of the object in the picture's left and right thirds, and the columns that it covers."""
    columns = np.arange(frame.ids.shape[1]) / frame.ids.shape[1]
    sides = [frame.color[(frame.ids == 1) & side] for side in (columns < 0.42, columns > 0.58)]
    return *(side.mean(0) if len(side) else None for side in sides), columns[frame.ids.any(0)]


@pytest.mark.parametrize("name", HALVES + BAKED)
def test_a_texture_shows_however_its_file_gives_it(frames, name):
    left, right, _ = colours(frames[name])
    assert left[0] > 2 * left[1:].max() and right[2] > 2 * right[:2].max()


@pytest.mark.parametrize("name", CUT_OUT)
def test_the_label_follows_the_opaque_part_of_a_cut_out(frames, name):
    whole, cut = colours(frames["windows.obj"])[2], colours(frames[name])[2]
    assert (cut[0], cut[-1]) == pytest.approx((whole[0], 0.5), abs=0.015)


@pytest.mark.parametrize("name", ["faint.gltf", "glass.gltf"])
def test_a_see_through_object_is_labelled_whole(frames, name):
    assert (frames[name].ids == frames["windows.obj"].ids).all()


@pytest.mark.parametrize("name", ["glass.gltf", "metal.gltf"])
def test_glass_and_metal_are_lit_and_keep_their_colour(frames, name):
    red, green, blue = frames[name].color[frames[name].ids == 1].mean(0)
    assert red > 90 and red > green > blue and red - blue > 25


def test_a_scene_gives_its_instances_and_curves_and_nothing_hidden(frames, folder):
    assert np.unique(frames["scene.blend"].ids).tolist() == [0, 1]
    assert prepared(folder / "scene.blend").extents == pytest.approx([8, 0, 2], abs=1e-4)
    assert prepared(folder / "ring.blend").extents == pytest.approx([2.5, 2.5, 0.5], abs=0.02)


@pytest.mark.parametrize(
    ("name", "warning"), [("no_uvs.obj", "no texture coordinates"), ("omniverse.usda", "only its base colour")]
)
def test_what_is_drawn_otherwise_than_the_file_says_is_told(folder, name, warning):
    assert warning in " ".join(prepared(folder / name).warnings)


def test_formats_that_state_a_unit_keep_it(folder, tmp_path):
    for path, metres in [
        (folder / "sampled.dae", [0, 0.02, 0.02]),
        (folder / "stale.usda", [0, 0.02, 0.02]),
        (folder / "embedded.fbx", [0, 2, 2]),
        (folder / "part.step", [0.01, 0.02, 0.03]),
        (make.step(tmp_path / "large.STP", "SI_UNIT($,.METRE.)"), [10, 20, 30]),
    ]:
        facts = prepared(path)
        assert np.sort(facts.extents) * facts.metres == pytest.approx(metres, abs=1e-5), path
    assert prepared(folder / "part.step").materials[0].color == pytest.approx((1, 0, 0))


def test_every_missing_texture_is_named_in_one_pass(folder, tmp_path):
    paths = [
        *(folder / "lost" / name for name in ("plain.blend", "baked.blend", "udim.blend", "linked.fbx", "linked.usda")),
        make.obj(tmp_path / "a.obj", "map_Kd gone.1001.png"),
        make.gltf(tmp_path / "b.gltf", {"pbrMetallicRoughness": MATT}, "gone.1001.png"),
        make.ply(tmp_path / "c.ply", "gone.1001.png"),
        make.dae(tmp_path / "d.dae", "gone.1001.png"),
    ]
    with pytest.raises(synthgen.InputError) as refusal:
        synthgen.check(synthgen.Scenario(classes={"lost": paths}))
    lines = str(refusal.value).splitlines()
    assert [line.partition(": ")[0] for line in lines] == list(map(str, paths))
    assert all("gone.1001.png" in line for line in lines)


@pytest.mark.parametrize("suffix", [".glb", ".obj", ".ply", ".stl", ".dae", ".step", ".fbx", ".usdc", ".blend"])
def test_a_web_page_saved_as_a_model_is_refused_by_name(tmp_path, suffix):
    path = make.write(tmp_path / f"chair{suffix}", "<html><body>Please sign in to download</body></html>\n" * 9)
    with pytest.raises(synthgen.InputError, match=f"chair{suffix}: ") as refusal:
        prepared(path)
    assert "Traceback" not in str(refusal.value)


@pytest.mark.parametrize("suffix", [".glb", ".ply", ".stl"])
def test_a_download_that_was_cut_short_is_refused(tmp_path, suffix):
    data = trimesh.creation.icosphere(2).export(file_type=suffix[1:])
    with pytest.raises(synthgen.InputError, match="cut short"):
        prepared(make.write(tmp_path / f"ball{suffix}", data[: len(data) * 3 // 4]))


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstd.compress])
def test_a_blend_from_a_later_blender_names_the_version_needed(tmp_path, pack):
    with pytest.raises(synthgen.InputError, match=r"needs Blender 19\.0 or later"):
        prepared(make.write(tmp_path / "future.blend", pack(b"BLENDER17-01v1902" + bytes(100))))


def test_decimal_commas_and_careless_exporters_are_understood(tmp_path):
    make.halves(tmp_path / "a.png")
    changes = {
        make.obj(tmp_path / "a.obj", "Kd 0,5 0,5 0,5"): (".0", ",0"),
        make.dae(tmp_path / "b.dae", "a.png"): ("-1 -1 0 1", "-1,0 -1,0 0 1"),
        make.dae(tmp_path / "c.dae", "a.png"): ('target="#paint"', 'target="#lost"'),
        make.ply(tmp_path / "d.ply", "a.png"): ("comment", "Made by a scanner\ncomment"),
    }
    for path, (old, new) in changes.items():
        assert sorted(prepared(make.write(path, path.read_text().replace(old, new))).extents) == [0, 2, 2]
    assert "#lost" in prepared(tmp_path / "c.dae").warnings[0]


def test_too_many_triangles_are_refused_from_the_header(tmp_path):
    path = make.write(tmp_path / "huge.ply", "ply\nformat ascii 1.0\nelement face 50000000\nend_header\n")
    with pytest.raises(synthgen.InputError, match="limit is 10,000,000"):
        prepared(path)


def test_the_cache_follows_content_and_survives_damage(tmp_path):
    path, texture = make.obj(tmp_path / "one" / "a.obj", "map_Kd a.png"), make.halves(tmp_path / "one" / "a.png")
    key = prepare_file(path, None)
    assert cache.lookup(shutil.copytree(path.parent, tmp_path / "two") / "a.obj").key == key
    stamp = texture.stat().st_mtime_ns
    os.utime(make.halves(texture, make.BLUE, make.RED), ns=(stamp, stamp))
    assert cache.lookup(path) is None
    changed = prepare_file(path, None)
    assert changed != key
    next(cache.folder().rglob(changed)).write_bytes(b"half")
    assert cache.lookup(path) is None


def test_a_dense_scan_is_drawn_light_and_keeps_its_outline(tmp_path):
    ball = trimesh.creation.icosphere(6)
    ball.vertices *= 1 + 0.02 * np.sin(20 * ball.vertices).sum(1, keepdims=True)
    model = cache.load(prepare_file(make.write(tmp_path / "scan.ply", ball.export(file_type="ply")), None))
    light, fine = (model.mesh(level, 0) for level in (model.level_for(100), 0))
    directions = trimesh.creation.icosphere(2).vertices.T
    pixels = 100 * ((fine.positions @ directions).max(0) - (light.positions @ directions).max(0))
    assert len(fine.triangles) == len(ball.faces) > 10 * len(light.triangles)
    assert pixels.mean() < 0.35 and pixels.max() < 1.25


def test_another_models_texture_is_not_borrowed(tmp_path):
    make.obj(tmp_path / "other" / "b.obj", "map_Kd texture.png")
    make.halves(tmp_path / "other" / "texture.png")
    assert References(make.obj(tmp_path / "a.obj", "")).find("texture.png") is None


@given(st.lists(st.floats(0.1, 1), min_size=3, max_size=20), st.permutations(range(3)))
def test_triangles_cover_a_polygon_and_leave_its_hollows(radii, axes):
    angles = np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    ring = (np.array(radii) * [np.cos(angles), np.sin(angles), 0 * angles]).T[:, axes]
    corners = ring[triangulate(ring, np.array([len(ring)]))[0]]
    area = np.linalg.norm(np.cross(ring, np.roll(ring, -1, 0)).sum(0)) / 2
    assert trimesh.triangles.area(corners).sum() == pytest.approx(area)
