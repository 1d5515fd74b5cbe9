import json
import shutil

import pytest
from click.testing import CliRunner
from drawn_sets import contents, generated_set, photo, photo_set, put
from hypothesis import given, settings
from hypothesis import strategies as st

from synthgen import verify
from synthgen.cli import main

ROW = "1 0.5 0.5 0.25 0.5\n"


def cut(path):
    put(path, path.read_bytes()[:-200])


def replace(old, new):
    return lambda path: put(path, path.read_bytes().replace(old, new, 1))


def remove(path):
    path.unlink()


def test_whole_sets_pass_and_are_left_alone(tmp_path, waste_set):
    for root in (generated_set(tmp_path / "a"), photo_set(tmp_path / "b", {"train/a": ROW, "val/b": ""}), waste_set):
        before, verdict = contents(root), verify(root)
        assert verdict and verdict.images and not verdict.warnings and contents(root) == before


@pytest.mark.parametrize(
    ("name", "harm", "message"),
    [
        ("images/train/000000.jpg", remove, "000000.jpg: missing"),
        ("images/train/000000.jpg", cut, "000000.jpg: truncated"),
        ("images/train/000000.jpg", replace(b"JFIF", b"JFIX"), "000000.jpg: changed"),
        ("labels/train/000002.txt", remove, "000002.txt: missing"),
        ("labels/val/000001.txt", replace(b"\n1 ", b"\n2 "), "000001.txt:2: the class or the box"),
        ("labels/val/000001.txt", lambda path: put(path, ROW), "1 rows, where its record has 4"),
        ("depth/val/000001.npy", cut, "000001.npy: truncated"),
        ("records/000003.json", cut, "000003.json: truncated"),
        ("records/000003.json", remove, "000003.json: missing"),
        ("records/000003.json", remove, "000003.jpg: has no record"),
        ("records/000003.json", replace(b"f00d", b"beef"), "fingerprints differ"),
        ("records/000003.json", replace(b'"index": 3', b'"index": 0'), "the record of image 0"),
        ("records/000003.json", replace(b'"box": [', b'"box": [1'), "000003.txt:1: the class or the box"),
        ("records/000003.json", replace(b'"mask": [', b'"mask": [1'), "a mask is not of the image's size"),
        ("records/000003.json", replace(b'"pose"', b'"post"'), "lacks 'pose'"),
        ("records/000003.json", lambda path: put(path, "[]"), "000003.json: not a record"),
        ("images/val/000000.jpg", photo, "same number as images/train/000000.jpg"),
        (
            "manifest.json",
            replace(b'"count": 6', b'"count": 90'),
            "missing frames (84 of 90); generate again, or with --frames 6-89",
        ),
        ("manifest.json", remove, "manifest.json: missing"),
        ("data.yaml", remove, "data.yaml: missing"),
        ("data.yaml", replace(b"Verre", b"Glass"), "but the images were labelled as"),
        ("data.yaml", replace(b"val: images/val", b""), "000001.jpg: in no split"),
    ],
)
def test_damage_to_a_generated_set_is_named(tmp_path, name, harm, message):
    harm(generated_set(tmp_path) / name)
    assert message in "\n".join(verify(tmp_path).problems)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.data())
def test_any_changed_byte_of_an_image_label_or_depth_map_is_found(tmp_path_factory, draws):
    root = generated_set(tmp_path_factory.mktemp("set"), 2)
    path = draws.draw(st.sampled_from(sorted(root.glob("*/*/*"))))
    data = bytearray(path.read_bytes())
    data[draws.draw(st.integers(0, 100))] ^= draws.draw(st.integers(1, 255))
    put(path, data)
    assert {problem.split(":")[0] for problem in verify(root).problems} == {str(path)}


@pytest.mark.parametrize(
    ("name", "harm", "message"),
    [
        ("images/train/a.jpg", cut, "a.jpg: cannot be read"),
        ("images/train/a.jpg", remove, "a.txt: no image"),
        ("images/train/a.png", photo, "shares the label file"),
        ("images/val/c.jpg", lambda path: shutil.copy(path.parent.parent / "train/a.jpg", path), "and in train"),
        ("labels/train/a.txt", lambda path: put(path, ROW + "7" + ROW), "a.txt:2: class 71"),
        ("labels/train/a.txt", lambda path: put(path, ROW.encode("utf-16")), "a.txt: not UTF-8"),
        ("labels/train/a.txt", remove, "a.txt: missing"),
        ("labels/val", shutil.rmtree, "c.txt: missing"),
        ("images/val", shutil.rmtree, "'images/val', which does not exist"),
    ],
)
def test_damage_to_photos_is_named(tmp_path, name, harm, message):
    harm(photo_set(tmp_path, {"train/a": ROW, "train/b": "", "val/c": ROW}) / name)
    (problem,) = verify(tmp_path).problems
    assert message in problem


def test_a_background_photo_without_a_file_is_only_a_warning(tmp_path):
    put(photo_set(tmp_path, {"train/a": ROW, "train/b": None}) / "labels/train/classes.txt", "cat\ndog\n")
    verdict = verify(tmp_path)
    assert verdict and "b.txt: missing" in verdict.warnings[0]


def test_real_photos_pass(data):
    verdict = verify(data / "bottles")
    assert (verdict.images, verdict.problems) == (183, [])


def test_the_command_exits_with_2_and_says_which(tmp_path):
    command = ["verify", str(generated_set(tmp_path))]
    assert "6 images checked: no problems" in CliRunner().invoke(main, command).stdout
    remove(tmp_path / "labels/val/000004.txt")
    result = CliRunner().invoke(main, command)
    assert result.exit_code == 2 and "000004.txt: missing" in result.stderr
    put(tmp_path / "manifest.json", json.dumps({"format": 1})[:-1])
    result = CliRunner().invoke(main, command)
    assert result.exit_code == 2 and "manifest.json: truncated" in result.stderr
