"""The two engines, and two Blenders, draw the same scenes."""

import shutil

import cv2
import numpy as np
import pytest
import trimesh
from PIL import Image
from scenes import GREEN, samples, scenario

import synthgen
from synthgen.color import to_linear
from synthgen.render.smoothing import smooth

LENS = {"intrinsics": {"fx": 150, "fy": 190, "cx": 60, "cy": 75}, "roll": 20}


def alike(first, second, error):
    for one, other in zip(first, second, strict=True):
        assert np.array_equal(one.class_ids, other.class_ids) and np.abs(one.boxes - other.boxes).max(initial=0) <= 1
        blurred = [cv2.blur(each.image, (7, 7)).astype(float) for each in (one, other)]
        assert np.abs(blurred[0] - blurred[1]).mean() < error


# Deep in clutter Cycles is darker, as shapes keep the sky from each other.
@pytest.mark.parametrize(("keys", "error"), [({}, 15), ({"background": "floor", "camera": LENS}, 10)])
def test_both_engines_label_and_light_a_scene_alike(keys, error):
    alike(
        *(samples(engine=engine, effects=[], cycles={"samples": 8}, **keys) for engine in ("raster", "cycles")), error
    )


@pytest.mark.skipif(not shutil.which("blender"), reason="there is no Blender on the PATH")
@pytest.mark.parametrize("engine", ["raster", "cycles"])
def test_an_installed_blender_gives_the_same_scenes(engine):
    given = scenario(effects=[], engine=engine, cycles={"samples": 8, "denoise": False})
    alike(*(list(synthgen.stream(given, count=2, workers=1, blender=each)) for each in (None, "blender")), 8)


@pytest.mark.parametrize("engine", ["raster", "cycles"])
def test_light_adds_up_in_linear_units(tmp_path, engine):
    trimesh.creation.box((2, 2, 0.01)).export(tmp_path / "wall.stl")
    wall = {
        "wall": {
            "models": str(tmp_path / "wall.stl"),
            "up": "y",
            "material": {"color": "white", "metal": 0, "roughness": 1},
        }
    }
    light = {"count": 1, "azimuth": 60, "elevation": 0, "color": "white", "intensity": 0.8, "ambient": 0}
    objects = {"count": 1, "rotation": "none", "size": 0.5, "margin": 1}
    one = samples(wall, 1, background=GREEN, lighting=light, objects=objects, engine=engine)[0]
    assert to_linear(np.median(one.image[one.masks[0]]) / 255) == pytest.approx(0.8 * np.cos(np.pi / 3), rel=0.12)


def test_shadows_darken_a_floor_and_move_nothing(solids):
    keys = {"background": "floor", "effects": [], "occluders": {"count": 0}, "objects": {"count": 2, "size": 0.4}}
    for lit, shaded in zip(*(samples(solids, lighting={"shadows": each}, **keys) for each in (False, True))):
        change = (shaded.image.astype(int) - lit.image).sum(2)[~lit.masks.any(0)]
        assert np.array_equal(lit.masks, shaded.masks) and change.max() <= 3 and (change < -6).sum() > 30


def test_a_fine_texture_seen_small_is_its_mean_in_linear_light(tmp_path):
    from model_files import obj

    Image.fromarray(np.indices((512, 512)).sum(0).astype(np.uint8) % 2 * 255).save(tmp_path / "fine.png")
    panel = {"panel": str(obj(tmp_path / "panel.obj", "map_Kd fine.png"))}
    light = {"count": 1, "azimuth": 0, "elevation": 0, "color": "white", "intensity": 1, "ambient": 0}
    for one in samples(panel, background=GREEN, lighting=light, objects={"count": 1, "rotation": "none", "size": 0.3}):
        inside = one.image[cv2.erode(one.masks[0].view(np.uint8), np.ones((5, 5))) > 0]
        assert inside.std() < 8 and 170 < inside.mean() < 220


def test_over_all_angles_smoothed_edges_are_as_true_as_two_by_two_samples():
    def covered(angle, offset, samples):
        y, x = (np.mgrid[: 64 * samples, : 64 * samples] + 0.5) / samples - 32
        return (y * np.cos(angle) - x * np.sin(angle) > offset).reshape(64, samples, 64, samples).mean((1, 3))

    errors, offsets = [], np.random.default_rng(0).random(120)
    for angle, offset in zip(np.radians(np.linspace(0.5, 179.5, 120)), offsets):
        truth, twice, plain = (covered(angle, offset, samples) for samples in (8, 2, 1))
        ours = to_linear(smooth(np.dstack([plain * 255] * 4).astype(np.uint8))[..., 0] / 255)
        errors.append([((each - truth)[6:-6, 6:-6] ** 2).mean() for each in (ours, twice, plain)])
    ours, twice, plain = np.sqrt(np.mean(errors, 0))
    assert ours < 1.05 * twice < 0.5 * plain
