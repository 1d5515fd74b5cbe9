"""The ingredients that carry a detector over to photos."""

import itertools

import cv2
import numpy as np
import pytest
import trimesh
from drawn_sets import box_of
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import GREEN, painted, posed, samples, scenes

from synthgen import effects, spec
from synthgen.assets import crushing, library
from synthgen.assets.builtin import lumps
from synthgen.sampling.bodies import toppled

KINDS = ("squash", "dent", "crumple", "bend", "twist")


@pytest.mark.parametrize("kind", KINDS)
def test_a_coarse_mesh_is_crushed_and_its_label_follows(solids, kind):
    brick, objects = {"brick": solids["brick"]}, {"count": 1, "size": 0.8, "margin": 1, "crush_by": [kind]}
    intact, crushed = (samples(brick, 3, background=GREEN, objects=objects | {"crush": each}) for each in (0, 1))
    for one in crushed:
        assert np.abs(one.boxes[0] - box_of((one.image != (0, 255, 0)).any(2))).max() <= 1
        assert one.record["objects"][0]["visible"] > 0.95
    assert np.mean([(a.masks ^ b.masks).sum() / a.masks.sum() for a, b in zip(intact, crushed)]) > 0.04


@settings(max_examples=15)
@given(seed=st.integers(0, 2**31), strength=st.floats(0.01, 1))
def test_crushing_opens_no_crack(solids, seed, strength):
    key = scenes({"brick": solids["brick"]}, 1, background="sky", objects={"count": 1})[0].objects[0].model
    mesh = library.model(crushing.key_of(key, crushing.Damage(strength, seed, KINDS))).mesh(0, 0)
    welded = trimesh.Trimesh(mesh.positions, mesh.triangles)
    welded.merge_vertices(digits_vertex=4)
    assert len(welded.outline().entities) == 0 and np.linalg.norm(mesh.positions, axis=1).max() < 1.001


def test_built_in_waste_is_crushed_by_default_and_glass_is_not():
    crushed = {one.model.split(":")[1] for scene in scenes() for one in scene.objects if crushing.MARK in one.model}
    assert "plastic_bottle" in crushed and "coloured_glass" not in crushed


@pytest.mark.parametrize("change", [{"dirt": 1}, {"material": {"color": "red", "hue": 120}}])
def test_dirt_and_hue_change_colours_and_not_labels(solids, change):
    clean = {"models": solids["brick"], "material": {"color": "red"}}
    a, b = (
        samples({"brick": each}, 1, background=GREEN, objects={"count": 1, "size": 0.7})[0]
        for each in (clean, clean | change)
    )
    assert np.array_equal(a.masks, b.masks) and np.abs(a.image.astype(int) - b.image)[a.masks[0]].mean() > 8


@pytest.mark.parametrize("visible", [0.4, 0.75])
def test_occluders_leave_the_share_that_was_asked_for(solids, visible):
    meshes, shares = [trimesh.load(path) for path in solids.values()], []
    objects = {"count": 1, "size": 0.5, "margin": 1}
    for one in samples(solids, 16, background="sky", objects=objects, occluders={"count": 1, "visible": visible}):
        whole = painted(meshes[one.class_ids[0]], one.record["objects"][0]["pose"], one.record) > 0.2
        shares.append(one.masks.sum() / whole.sum())
    assert np.median(shares) == pytest.approx(visible, abs=0.08)


def test_occluders_that_hover_hide_objects_from_straight_above_and_clear_the_floor(solids):
    keys = {"background": "floor", "camera": {"elevation": 90}, "objects": {"count": 1, "size": 0.3, "margin": 1}}

    def shown(hover):
        made = samples(solids, 8, occluders={"count": 1, "visible": 0.5, "hover": hover}, **keys)
        return np.median([one.record["objects"][0]["visible"] for one in made])

    assert shown(0) > 0.9 and shown(1) == pytest.approx(0.5, abs=0.12)
    for scene in scenes(solids, 10, occluders={"count": 1, "visible": 0.5, "hover": 1, "alike": 1}, **keys):
        (one,) = scene.distractors
        assert one.place(library.model(one.model).outline["rim"])[:, 2].max() < scene.floor * 1.001


@settings(max_examples=25)
@given(st.integers(0, 2**31))
def test_a_lump_is_closed_and_faces_outwards(seed):
    lump = lumps.make(np.random.default_rng(seed))
    mesh = trimesh.Trimesh(lump.positions, lump.triangles, process=False)
    assert sorted(map(tuple, mesh.edges)) == sorted(map(tuple, mesh.edges[:, ::-1])) and mesh.volume > 0
    assert np.median((mesh.vertex_normals * lump.normals).sum(1)) > 0.9


def test_varying_lifts_a_dark_model_more_than_a_light_one_and_spares_a_given_colour(tmp_path):
    classes = {}
    for name, level, sides in (("dark", 40, (1, 2, 3)), ("light", 235, (1, 1, 3))):
        (box := trimesh.creation.box(sides)).visual.vertex_colors = (level, level, level, 255)
        box.export(tmp_path / f"{name}.ply")
        classes[name] = {"models": str(tmp_path / f"{name}.ply")}
    classes["given"] = classes["dark"] | {"material": {"color": "red"}}
    made = [
        one for scene in scenes(classes, 12, background="sky", objects={"count": 9, "vary": 1}) for one in scene.objects
    ]
    dark, light, given = ([one.paint.brightness for one in made if one.class_id == kind] for kind in range(3))
    assert np.median(dark) > 1.4 and np.median(light) == pytest.approx(1, abs=0.12) and set(given) == {1}


def test_a_users_distractors_show_and_have_no_label(solids):
    keys = {"background": GREEN, "objects": {"count": 0}, "occluders": {"count": 3, "models": solids["cone"]}}
    for one in samples({"brick": solids["brick"]}, **keys):
        assert not len(one.boxes) and (one.image != (0, 255, 0)).any(2).sum() > 100


@given(st.integers(0, 2**32))
def test_a_dropped_brick_lands_on_a_face(seed):
    corners, down = (
        np.array(list(itertools.product((-3, 3), (-2, 2), (-1, 1))), float),
        np.random.default_rng(seed).normal(size=3),
    )
    assert np.abs(toppled(corners, np.zeros(3), down / np.linalg.norm(down))).max() == pytest.approx(1)


@pytest.mark.parametrize("kind", ["floor", "table", "belt"])
def test_objects_rest_on_the_surface_and_keep_out_of_each_other(solids, kind):
    meshes = [trimesh.load(path) for path in solids.values()]
    for one in samples(solids, 6, background=kind, objects={"count": [3, 6], "overlap": 0.5}, camera={"elevation": 30}):
        up, bodies = np.array([0, -np.cos(np.pi / 6), -np.sin(np.pi / 6)]), []
        for each in one.record["objects"]:
            mesh = meshes[each["class_id"]]
            bodies.append(body := trimesh.Trimesh(posed(mesh, each["pose"]), mesh.faces))
            heights = np.sort(body.vertices @ up) + one.record["sampled"]["background"]["camera_height"]
            assert np.abs(heights[:3]).max() < 2e-3 * body.scale
        for a, b in itertools.permutations(bodies, 2):
            beyond = (b.sample(200)[:, None] - a.triangles_center) * a.face_normals
            assert beyond.sum(2).max(1).min() > 0


def test_a_shelf_has_rows_of_touching_copies_that_face_outwards(solids):
    brick = {"brick": {"models": solids["brick"], "up": "z", "front": "x", "turn": 0}}
    keys = {
        "background": {"kind": "shelf", "turn": 0},
        "objects": {"count": 24, "size": 0.2},
        "camera": {"elevation": 0},
    }
    for scene in scenes(brick, 3, **keys):
        assert [one.rotation[2, 0] for one in scene.objects] == pytest.approx([-1] * 24)
        steps = np.diff([one.position for one in scene.objects], axis=0)
        along = steps[np.abs(steps[:, 1]) < 1e-6, 0] / (scene.objects[0].radius * 4 / np.sqrt(14))
        assert 16 < len(along) < 23 and along.min() >= 1 and along.max() < 1.05


def test_clear_plastic_shows_what_is_behind_it():
    bottles, keys = {"bottle": "builtin:plastic_bottle"}, {"objects": {"count": 1, "size": 0.9, "dirt": 0}, "count": 24}
    red, blue = (samples(bottles, background={"color": color}, **keys) for color in ("red", "blue"))
    through = np.concatenate([np.abs(a.image.astype(int) - b.image)[a.masks[0]].max(1) for a, b in zip(red, blue)])
    assert 0.25 < ((through > 40) & (through < 235)).mean() < 0.9  # caps, labels and milky plastic hide it


def test_an_hdri_lights_the_objects_in_its_colour(solids, tmp_path):
    cv2.imwrite(str(tmp_path / "red.hdr"), np.full((16, 32, 3), (0.1, 0.1, 2), np.float32))
    white = {"brick": {"models": solids["brick"], "material": {"color": "white"}}}
    lighting = {"count": 0, "environment": str(tmp_path)}
    one = samples(white, 1, background=GREEN, objects={"count": 1, "size": 0.7}, lighting=lighting)[0]
    red, _, blue = np.median(one.image[one.masks[0]], 0)
    assert red > 2 * blue > 0


def test_a_mix_draws_its_set_ups_by_weight(solids):
    mix = [{"weight": 3, "background": "sky", "objects": {"count": 1}}, {"background": "sky", "objects": {"count": 0}}]
    assert sum(len(scene.objects) for scene in scenes(solids, 400, mix=mix, occluders={"count": 0})) == pytest.approx(
        300, abs=25
    )


def test_default_sizes_run_from_a_few_percent_to_overfilling(solids):
    made = scenes(solids, 300, occluders={"count": 0}, background="sky")
    sizes = [2 * one.radius / one.position[2] * scene.camera.focal / 128 for scene in made for one in scene.objects]
    assert min(sizes) < 0.06 and max(sizes) > 1.05


def applied(effect, image):
    return effects.apply(image, [effect], np.random.default_rng)[0].astype(float)


@pytest.mark.parametrize("effect", [spec.Blur(sigma=2), spec.Defocus(radius=3), spec.MotionBlur(length=7, angle=30)])
def test_a_blur_spreads_a_spot_and_does_not_move_it(effect):
    image = np.zeros((41, 41, 3), np.uint8)
    image[19:22, 14:17] = 255
    spot = applied(effect, image)[..., 0]
    assert (np.indices(spot.shape) * spot).sum((1, 2)) / spot.sum() == pytest.approx([20, 15], abs=0.05)
    assert spot.max() < 200 and spot.sum() == pytest.approx(9 * 255, rel=0.03)


def test_effects_do_what_their_numbers_say():
    grey = np.full((96, 96, 3), 118, np.uint8)  # 18% of white
    assert applied(spec.Exposure(stops=1), grey).mean() == pytest.approx(162, abs=1)
    for level in (grey // 3, grey * 2):
        assert applied(spec.Exposure(stops=0, auto=1), level).mean() == pytest.approx(118, abs=1)
    assert applied(spec.Noise(sigma=0.04), grey).std() == pytest.approx(0.04 * 255, rel=0.05)
    assert applied(spec.Vignette(strength=0.5), grey)[[0, 48], [0, 48], 0] == pytest.approx([60, 118], abs=2)
    assert np.diff(applied(spec.WhiteBalance(warmth=1, tint=0), grey)[0, 0]).max() < -10
    speckled = applied(spec.Noise(sigma=0.04), grey).astype(np.uint8)
    assert applied(spec.Jpeg(quality=10), speckled).std() < 5 < 15 < applied(spec.Sharpen(amount=1), speckled).std()
    assert np.ptp(applied(spec.Tone(saturation=0), speckled), axis=2).max() == 0
