"""init, check, preview and the schema."""

import io
import json
import logging
import subprocess
import sys
import threading

import jsonschema
import model_files as make
import numpy as np
import pytest
import trimesh
import yaml
from click.testing import CliRunner
from PIL import Image

import synthgen
from synthgen.cli import main
from synthgen.spec import loading, schema
from synthgen.tools import portraits

SMALL = "classes: {can: 'builtin:aerosol'}\nimage: {width: 96, height: 64}\nobjects: {count: 1}\neffects: []\n"


def box(path, *sides):
    return make.write(path, trimesh.creation.box(sides).export(file_type=path.suffix[1:].lower()))


def picture(data):
    return np.asarray(Image.open(io.BytesIO(data)))


def test_init_makes_classes_of_files_and_folders_and_sizes_the_count(tmp_path):
    models = tmp_path / "my models [new]"
    for number, name in enumerate(["no.STL", "1.ply", "1.stl", 'a: "b" #c.stl', "coloré/x.stl", "coloré/deep/y.stl"]):
        box(models / name, 1, 2, 3 + number)
    for stray in (".DS_Store", "._no.STL", "textures/readme.txt"):
        make.write(models / stray, "no model")
    path = synthgen.init(models, tmp_path / "work" / "scenario.yaml")
    checked = synthgen.check(path)
    assert checked.models == {"1": 1, 'a: "b" #c': 1, "coloré": 2, "no": 1}
    assert all(1800 < counts["train"] < 2400 for counts in checked.instances.values())
    assert len(path.read_text().splitlines()) < 25 and str(tmp_path) not in path.read_text()
    jsonschema.validate(yaml.safe_load(path.read_bytes()), json.loads(schema.PATH.read_bytes()))


def test_init_takes_one_download_as_one_class(tmp_path):
    box(tmp_path / "models" / "drill" / "textured.glb", 1, 2, 3)
    box(tmp_path / "models" / "drill" / "textured.stl", 1, 2, 3)
    assert synthgen.check(synthgen.init(tmp_path / "models", tmp_path / "a.yaml")).models == {"drill": 1}


def test_init_overwrites_nothing_and_needs_models(tmp_path):
    mine = make.write(tmp_path / "scenario.yaml", "mine")
    for folder, out, cause in [(tmp_path, mine, "already there"), (tmp_path, tmp_path / "b.yaml", "no 3D models")]:
        result = CliRunner().invoke(main, ["init", str(folder), "-o", str(out)])
        assert result.exit_code == 2 and cause in result.stderr
    assert mine.read_text() == "mine" and list(tmp_path.iterdir()) == [mine]


def test_the_schema_takes_the_shipped_scenarios_and_finds_a_wrong_key():
    validator = jsonschema.Draft202012Validator(json.loads(schema.PATH.read_bytes()))
    for path in loading.SHIPPED.glob("*.yaml"):
        keys = yaml.safe_load(path.read_bytes())
        assert keys.get("kind") == "digits" or validator.is_valid(keys), path
    assert not validator.is_valid(yaml.safe_load(SMALL + "cuont: 5"))


def test_check_foretells_the_instances_that_are_generated(tmp_path):
    classes = {"a": {"models": box(tmp_path / "a.stl", 1, 1, 1), "share": 3}, "b": box(tmp_path / "b.stl", 1, 1, 2)}
    scenario = make.plain(classes, objects={"count": [1, 4], "size": 0.2}, count=60)
    made = np.bincount(np.concatenate([sample.class_ids for sample in synthgen.stream(scenario, workers=1)]))
    assert [counts["train"] for counts in synthgen.check(scenario).instances.values()] == pytest.approx(made, rel=0.1)


def test_digits_are_checked_too(data):
    scenario = synthgen.Scenario.load(data.parent / "scenarios/digits.yaml", ["count=25", "splits={train: 1}"])
    assert [counts["train"] for counts in synthgen.check(scenario).instances.values()] == [3] * 5 + [2] * 5
    with pytest.raises(synthgen.InputError, match="no models"):
        synthgen.preview_models(scenario)


def test_check_lists_every_bad_model_in_one_pass(tmp_path):
    box(tmp_path / "good.stl", 1, 2, 3)
    make.write(tmp_path / "empty.glb", "")
    make.write(tmp_path / "lfs.obj", "version https://git-lfs.github.com/spec/v1\n")
    make.obj(tmp_path / "lost.obj", "map_Kd lost.png")
    result = CliRunner().invoke(main, ["check", str(synthgen.init(tmp_path, tmp_path / "a.yaml"))])
    assert result.exit_code == 2 and len(result.stderr.splitlines()) == 3
    assert all(words in result.stderr for words in ("empty.glb: the file is empty", "git lfs pull", "lost.png"))


def test_classes_that_look_the_same_get_one_warning(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("synthgen"), "propagate", True)
    files = {"a": box(tmp_path / "a.stl", 4, 4, 20), "b": box(tmp_path / "b.ply", 4, 4, 20)}
    synthgen.check(synthgen.Scenario(classes=files))
    assert sum("look the same" in record.message for record in set(caplog.records)) == 1


def test_classes_that_differ_only_in_size_need_physical_scale(tmp_path):
    files = {"M4": box(tmp_path / "m4.stl", 4, 4, 20), "M8": box(tmp_path / "m8.ply", 8, 8, 40)}
    classes = {name: {"models": path, "units": "mm"} for name, path in files.items()}
    with pytest.raises(synthgen.InputError, match="differ only in size"):
        synthgen.check(make.plain(classes))
    physical = {"objects": {"count": 1, "scale": "physical"}, "camera": {"distance": 0.2}}
    assert list(synthgen.check(make.plain(classes, **physical)).instances) == ["M4", "M8"]
    with pytest.raises(synthgen.InputError, match="units"):
        synthgen.check(make.plain(files, **physical))


def test_a_scenario_and_a_sample_show_as_labelled_pictures():
    scenario = make.plain({"can": "builtin:aerosol"}, image={"width": 480, "height": 320})
    (sample,) = synthgen.stream(scenario, count=1)
    shown, (left, top, _, bottom) = picture(sample._repr_png_()), sample.boxes[0].astype(int)
    assert (shown != sample.image).any(2)[top:bottom, left].all() and (shown == sample.image).mean() > 0.9
    assert (picture(scenario._repr_png_())[:320, :480] == shown).all()


def test_a_portrait_states_dimensions_and_stands_the_model_up(tmp_path):
    path = box(tmp_path / "post.stl", 10, 80, 20)
    scenario = make.plain({"up": {"models": path, "units": "mm", "up": "y"}, "flat": path})
    (standing, tall), (lying, low) = portraits.render(scenario.resolved(), None, 2)
    assert standing.details.startswith("10 × 80 × 20 mm") and "(no unit)" in lying.details
    assert tall.ids.any(1).sum() > 1.3 * low.ids.any(1).sum()


def test_watch_redraws_on_each_save_and_outlives_a_mistake(tmp_path):
    path, out = tmp_path / "a.yaml", tmp_path / "sheet.png"

    def save(colour):
        make.write(tmp_path / "new", SMALL + f"background: {{kind: color, color: '{colour}'}}").replace(path)

    def backdrop():
        return np.median(picture(out.read_bytes()), (0, 1)).tolist()

    save("#ff0000")
    command = [sys.executable, "-m", "synthgen", "preview", path, "--watch", "--count", "1", "-o", out]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as watcher:
        alarm = threading.Timer(120, watcher.kill)
        alarm.start()
        try:
            assert "Wrote" in watcher.stdout.readline() and backdrop() == [255, 0, 0]
            save("#zz")
            assert "a.yaml:5" in watcher.stdout.readline()
            save("#0000ff")
            assert "Wrote" in watcher.stdout.readline() and backdrop() == [0, 0, 255]
        finally:
            alarm.cancel()
            watcher.terminate()
