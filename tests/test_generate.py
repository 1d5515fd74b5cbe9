"""The main job, on real Blender: labels against the pixels, and the faults that other generators had."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import trimesh
from drawn_sets import box_of, contents
from scenes import GREEN, WASTE, painted, samples, scenario

import synthgen
from synthgen import Dataset, InputError, Scenario
from synthgen.spec.loading import shipped


def not_green(image):
    return (image != (0, 255, 0)).any(2)


@pytest.mark.parametrize("engine", ["raster", "cycles"])
def test_boxes_hug_the_pixels_and_all_else_is_the_exact_colour(engine):
    for one in samples(count=8, background=GREEN, objects={"count": 1}, engine=engine, cycles={"samples": 2}):
        assert np.abs(one.boxes[0] - box_of(not_green(one.image))).max() <= 1
        assert not (not_green(one.image) & ~one.masks[0]).any()


def test_label_files_say_what_the_pixels_show(tmp_path, solids):
    out = synthgen.generate(scenario(solids, background=GREEN, objects={"count": 1}), tmp_path / "out", count=10)
    for item, sample in zip(out.items(), out):
        _, x, y, width, height = map(float, item.label.read_text().split())
        box = np.array([x - width / 2, y - height / 2, x + width / 2, y + height / 2]) * (160, 128, 160, 128)
        assert item.image.suffix == ".png" and np.abs(box - box_of(not_green(sample.image))).max() <= 1.01


@pytest.mark.parametrize("background", ["clutter", "floor", "table", "belt", "sky"])
def test_masks_are_the_meshes_projected_and_no_background_hides_one(solids, background):
    meshes = [trimesh.load(path) for path in solids.values()]
    keys = {"background": {"kind": background} | ({} if background == "sky" else {"count": 30})}
    for one in samples(solids, 6, objects={"count": [2, 4], "size": 0.3}, occluders={"count": 0}, **keys):
        covers = np.array(
            [painted(meshes[each["class_id"]], each["pose"], one.record) for each in one.record["objects"]]
        )
        assert one.masks.any(0)[covers.max(0) > 0.99].all()
        assert not (one.masks & (covers == 0)).any()


def test_a_one_class_set_labels_class_0(solids):
    found = samples({"brick": solids["brick"]}, objects={"count": 2})
    assert [one.class_ids.tolist() for one in found] == [[0, 0]] * 4


def test_class_ids_follow_the_scenario_whatever_appears(solids):
    classes = {"zebra": {"models": solids["brick"], "share": 1e-6}, "ant": solids["cone"]}
    one = samples(classes, 1, objects={"count": 2})[0]
    assert (one.names, one.class_ids.tolist()) == (["zebra", "ant"], [1, 1])


def test_a_model_of_several_meshes_has_one_label(tmp_path):
    parts = [trimesh.creation.box().apply_translation((x, 0, 0)) for x in (-2, 0, 2)]
    trimesh.Scene(parts).export(tmp_path / "three.glb")
    one = samples({"three": str(tmp_path / "three.glb")}, 1, background=GREEN, objects={"count": 1, "size": 0.6})[0]
    assert len(one.boxes) == 1 and np.abs(one.boxes[0] - box_of(not_green(one.image))).max() <= 1


def test_three_copies_have_three_tight_boxes(solids):
    for one in samples({"cone": solids["cone"]}, background=GREEN, objects={"count": 3, "size": 0.25}):
        assert len(one.boxes) == 3 and one.masks.sum(0).max() == 1
        assert np.array_equal(one.boxes, [box_of(mask) for mask in one.masks])
        assert (one.masks.any(0) != not_green(one.image)).sum() <= 3


def test_a_model_loaded_late_has_a_mask_and_none_shows_without_one():
    found = samples(count=40, background=GREEN)
    assert len({each["model"] for one in found for each in one.record["objects"]}) > 50
    for one in found:
        assert one.masks.sum((1, 2)).min() >= 24 and not (not_green(one.image) & ~one.masks.any(0)).any()


def test_a_sliver_is_placed_again_and_its_record_says_so(solids):
    found = samples(solids, 12, background=GREEN, objects={"count": 2, "size": 0.3, "margin": -1})
    assert any(each["outcome"] == "placed again" for one in found for each in one.record["rejected"])
    assert min(each["visible"] for one in found for each in one.record["objects"]) >= 0.25


def test_five_asked_are_five_labelled_or_an_error_says_why(solids):
    assert [len(one.boxes) for one in samples(solids, 20, objects={"count": 5})] == [5] * 20
    with pytest.raises(InputError, match=r"cannot fit.*too small"):
        samples(solids, 1, background=GREEN, objects={"count": 5, "size": 0.005})


def test_more_objects_than_a_byte_can_number(solids):
    one = samples(
        solids, 1, background=GREEN, objects={"count": 300, "size": 0.04}, image={"width": 480, "height": 480}
    )[0]
    assert len(one.boxes) == 300 and (one.boxes[:, 2:] - one.boxes[:, :2]).max() < 32


def test_one_worker_or_many_give_the_same_bytes_and_seed_0_is_a_seed(tmp_path):
    made = [
        contents(
            synthgen.generate(scenario(), tmp_path / f"{workers}-{seed}", count=24, workers=workers, seed=seed).root
        )
        for workers, seed in ((1, 0), (3, 0), (1, 1))
    ]
    made = [sorted(files.values()) for files in made]
    assert made[0] == made[1] != made[2]


def test_a_late_frame_alone_equals_that_frame_in_sequence():
    in_turn = list(synthgen.stream(scenario(), indices=[*range(0, 500, 12), 499, 500], workers=1))[-1]
    (alone,) = synthgen.stream(scenario(), indices=[500], workers=1)
    assert np.array_equal(alone.image, in_turn.image) and alone.record == in_turn.record


def test_objects_across_each_edge_load_in_ultralytics_from_a_moved_folder(tmp_path, solids, monkeypatch):
    from ultralytics.cfg import get_cfg
    from ultralytics.data import build_yolo_dataset, utils

    edgy = scenario(solids, objects={"count": 3, "size": 0.5, "margin": -0.2})
    made = synthgen.generate(edgy, tmp_path / "made", count=20)
    boxes = np.concatenate([one.boxes for one in made])
    assert boxes[:, :2].min(0).tolist() == [0, 0] and boxes[:, 2:].max(0).tolist() == [160, 128]
    moved = shutil.move(made.root, tmp_path / "elsewhere")
    monkeypatch.chdir("/")
    monkeypatch.setattr(utils, "check_font", lambda *_: None)
    described = utils.check_det_dataset(f"{moved}/data.yaml", autodownload=False)
    loaded = build_yolo_dataset(get_cfg(), described["train"], 4, described, mode="val")
    assert [len(label["cls"]) for label in loaded.labels] == [3] * 16


def test_no_scene_is_in_two_splits(waste_set):
    dataset = Dataset(waste_set)
    assert [len(dataset.items(split)) for split in ("train", "val", "test")] == [16, 2, 2]
    small = np.array([one.image[::20, ::20].ravel() for one in dataset], float)
    assert np.sort(np.abs(small[:, None] - small).mean(2), 1)[:, 1].min() > 10


def test_a_folder_with_other_data_is_refused_untouched(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    command = [sys.executable, "-m", "synthgen", "generate", "waste", "--count", "1", "-o", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and str(tmp_path) in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_generating_imports_neither_torch_nor_blender(tmp_path):
    script = (
        "import sys, synthgen; synthgen.generate('waste', 'out', count=1); print({'torch', 'bpy'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).strip() == "set()"


@pytest.mark.parametrize("name", [name for name in shipped() if name.startswith("tilkin")])
def test_tilkins_steps_have_one_or_two_objects_of_one_class(name):
    for one in synthgen.stream(Scenario.load(name, ["image={width: 128, height: 128}"]), count=5, workers=1):
        assert len(one.boxes) in (1, 2) and len(set(one.class_ids)) == 1 and one.names == list(WASTE)


@pytest.mark.parametrize("name", ["minimal", "plain", "speed", "lmo", "bottles"])
def test_the_reference_scenarios_run_as_written(data, name, tmp_path):
    made = synthgen.generate(data.parent / "scenarios" / f"{name}.yaml", tmp_path / "out", count=4)
    assert len(made) == 4 and sum(len(one.boxes) for one in made) >= 3
    assert synthgen.verify(made.root)
