import io
import json
import shutil

import numpy as np
import pytest
from drawn_sets import ODD_NAMES, box_of, contents, generated_set, photo, photo_set, put, shapes, turned_photo
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from synthgen import Dataset, InputError
from synthgen.dataset.description import Augment, data_yaml, describe
from synthgen.dataset.photos import read_header
from synthgen.dataset.rows import read_rows

ROW = "1 0.5 0.5 0.25 0.5\n"


def summary(dataset):
    return [(item.split, item.image.name, dataset.labels(item).class_ids.tolist()) for item in dataset.items()]


def test_a_generated_set_gives_samples_with_records_and_depth(tmp_path):
    dataset = Dataset(generated_set(tmp_path) / "data.yaml")
    assert (len(dataset), dataset.splits, dataset.names) == (6, ["train", "val"], ODD_NAMES)
    assert dataset.synthetic and dataset.augment == (False, True, False)
    assert [sample.index for sample in dataset] == [0, 2, 3, 5, 1, 4]
    last = dataset[-1]
    assert last.boxes.tolist() == [box_of(mask) for mask in shapes(4)]
    assert (last.split, last.record["index"], last.depth[0, 0], last.image.shape) == ("val", 4, 4, (44, 60, 3))
    assert "6 images (train 4, val 2)" in repr(dataset)
    assert Image.open(io.BytesIO(dataset._repr_png_())).width > 1000


def test_an_image_is_done_only_with_its_record_and_a_lost_image_is_told(tmp_path, caplog):
    generated_set(tmp_path)
    (tmp_path / "records/000000.json").unlink()
    (tmp_path / "images/val/000001.jpg").unlink()
    assert [item.image.stem for item in Dataset(tmp_path).items()] == ["000002", "000003", "000005", "000004"]
    assert "1 records have no image" in caplog.text and "1 numbered images have no record" in caplog.text


def test_a_roboflow_export(tmp_path, caplog):
    for folder in ("set/train", "set/valid", "train"):  # the last is another set's, where `../train` really leads
        photo(tmp_path / folder / "images" / f"{len(folder)}.rf.JPG")
        put(tmp_path / folder / "labels" / f"{len(folder)}.rf.txt", ROW)
    keys = "train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnc: 2\nnames: [no, 1]\n"
    put(tmp_path / "set/data.yaml", keys + "roboflow:\n  version: 6\n")
    dataset = Dataset(tmp_path / "set")
    assert summary(dataset) == [("train", "9.rf.JPG", [1]), ("val", "9.rf.JPG", [1])]
    assert dataset.names == ["no", "1"] and not dataset.synthetic and dataset.augment == (None, None, None)
    assert "data.yaml:3: test is '../test/images', which does not exist" in caplog.text


def test_cvat_exports(tmp_path):
    old, new = tmp_path / "images/old", tmp_path / "new"
    put(old / "obj.data", "classes = 2\ntrain = data/train.txt\nnames = data/obj.names\nbackup = backup/\n")
    put(old / "obj.names", "\ufeffcat\r\nVerre coloré\r\n")
    put(old / "train.txt", "data/obj_train_data/a b.png\r\n\r\n")
    photo(old / "obj_train_data/a b.png")
    put(old / "obj_train_data/a b.txt", ROW)
    put(new / "data.yaml", "names:\n  1: Verre coloré\n  0: cat\npath: .\nTrain: Train.txt\n")
    put(new / "Train.txt", "data/images/Train/a b.png\n")
    photo(new / "images/Train/a b.png")
    put(new / "labels/Train/a b.txt", ROW)
    for dataset in (Dataset(old), Dataset(new)):
        assert (summary(dataset), dataset.names) == ([("train", "a b.png", [1])], ["cat", "Verre coloré"])


@pytest.mark.parametrize(
    "keys",
    [
        "path: /content/gone\ntrain: images/train\nval: images/val",
        "path: {original}\ntrain: images/train\nval: images/val",
        "train: /content/set/images/train\nval: gone/images/val/",
        "train: C:\\Users\\me\\set\\images\\train\nval: .\\images\\val",
        "train: [images/train]\nvalid: images/valid\ntest:",
        "train: images/train\nval: images/val\ntest: images/val",
        "",
    ],
)
def test_a_copied_set_reads_its_own_files(tmp_path, keys):
    original = photo_set(tmp_path / "original", {"train/old": ROW, "val/old": ROW})
    root = photo_set(tmp_path / "copy", {"train/a": ROW, "val/b": None})
    put(root / "data.yaml", keys.format(original=original) + "\nnames: [cat, dog]\n")
    assert summary(Dataset(root)) == [("train", "a.jpg", [1]), ("val", "b.jpg", [])]


def test_a_path_into_another_set_is_followed_and_a_guess_is_told(tmp_path):
    photo_set(tmp_path / "real", {"train/000001": ROW, "val/000099": ROW})
    root = generated_set(tmp_path / "set", 2)
    keys = "train: [images/train, ../real/images/train]\nval: ../{}/images/val\nnames: [a, b, c, d]"
    put(root / "data.yaml", keys.format("real"))
    dataset = Dataset(root)
    assert summary(dataset)[1:] == [("train", "000001.jpg", [1]), ("val", "000099.jpg", [1])]
    assert [sample.record is None for sample in dataset] == [False, True, True]
    put(root / "data.yaml", keys.format("typo"))
    assert "data.yaml:2: '../typo/images/val' does not exist; reading val from" in Dataset(root).warnings[0]


@pytest.mark.parametrize("split", ["train", "val", "test"])
def test_a_lent_split_is_listed_once_under_its_own_name(tmp_path, split):
    assert summary(Dataset(photo_set(tmp_path, {f"{split}/a": ROW}))) == [(split, "a.jpg", [1])]


def test_a_description_may_lie_apart_from_its_images(tmp_path):
    photo_set(tmp_path / "sets/pets", {"train/a": ROW})
    file = put(tmp_path / "configs/pets.yaml", "path: ../sets/pets\ntrain: images/train\nnames: [cat, dog]")
    assert summary(Dataset(file)) == summary(Dataset(file.parent)) == [("train", "a.jpg", [1])]


def test_reading_passes_over_strays_runs_nothing_and_writes_nothing(tmp_path):
    root = photo_set(tmp_path / "set", {"train/a": ROW})
    for name in ("images/train/._a.jpg", "images/train/Thumbs.db", "images/train/__MACOSX/a.jpg", "manifest.json"):
        put(root / name, b"\0")
    download = json.dumps(f"open({str(root / 'ran')!r}, 'w')")
    put(root / "data.yaml", (root / "data.yaml").read_text() + f"download: {download}\n")
    before = contents(root)
    assert [sample.split for sample in Dataset(root)] == ["train"]
    assert contents(root) == before


def test_images_of_another_kind_and_a_misnamed_label_folder_are_told(tmp_path):
    put(photo_set(tmp_path, {"train/a": ROW}) / "images/train/b.HEIC", b"")
    (tmp_path / "labels").rename(tmp_path / "annotations")
    left_out, unlabelled = Dataset(tmp_path).warnings
    assert "b.HEIC: 1 such images are left out" in left_out and "no image of train has a label file" in unlabelled


def test_labels_are_never_cached(tmp_path):
    dataset = Dataset(photo_set(tmp_path, {"train/a": ROW}))
    assert dataset[0].class_ids.tolist() == [1]
    put(tmp_path / "labels/train/a.txt", "0" + ROW[1:])
    assert dataset[0].class_ids.tolist() == [0]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff1 0.5 0.5 0.25 0.5\r\n\r\n",
        " 1.0\t.5  5e-1 0.25 0.5 ",
        "1 0.375 0.25 0.625 0.25 0.5 0.75",
        "1 0.375 0.25 0.625 0.25 0.625 0.75 0.375 0.75\r",
    ],
)
def test_ways_to_write_one_box(tmp_path, text):
    (class_ids, boxes), problems = read_rows(put(tmp_path / "a.txt", text), 2)
    assert (class_ids.tolist(), boxes.tolist(), problems) == ([1], [[0.5, 0.5, 0.25, 0.5]], [])


def test_a_box_over_the_edge_is_clipped_and_keypoints_are_no_polygon(tmp_path):
    photo_set(tmp_path, {"train/a": "0 1 0.5 0.5 0.5 0.1 0.1 0.9 0.9"})
    put(tmp_path / "data.yaml", "kpt_shape: [2, 2]\nnames: [cat]")
    dataset = Dataset(tmp_path)
    assert dataset.labels(dataset.items()[0]).boxes.tolist() == [[0.875, 0.5, 0.25, 0.5]]


def test_all_bad_rows_are_told_at_once_with_file_and_line(tmp_path):
    bad = {
        "2 .5 .5 .1 .1": "class 2",
        "0 .5 .5 .1": "4 values",
        "0 .5 .5 .1 .1 .9": "confidence",
        "0 320 240 50 50": "divide pixels",
        "0 0,5 0,5 0,1 0,1": "a point for decimals",
        "0 nan .5 .1 .1": "finite",
        "0 .5 .5 0 .1": "no area",
        "0 .5 .5 -.1 .1": "no area",
    }
    dataset = Dataset(photo_set(tmp_path, {f"train/{place}": ROW + row for place, row in enumerate(bad)}))
    with pytest.raises(InputError) as caught:
        dataset.all_labels()
    for place, (line, cause) in enumerate(zip(str(caught.value).splitlines()[1:], bad.values(), strict=True)):
        assert f"{place}.txt:2: " in line and cause in line


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("", "no 'names' key"),
        ("names: {1: a, 2: b}", r"data.yaml:1: .* 0 to 1"),
        ("names: [a, b]\nnc: 3", "data.yaml:2: nc is 3"),
        ("names: [a, null]", "class 1 has no name"),
        ("names: [a]\ntrain: elsewhere", "data.yaml:2: train is 'elsewhere'"),
        ("names: [a]\naugment: {mirror: maybe}", "data.yaml:2: mirror must be true or false"),
        ("names: [a]\naugment: {miror: false}", "not 'miror'"),
    ],
)
def test_a_wrong_description_is_refused(tmp_path, keys, cause):
    put(photo_set(tmp_path, {"train/a": ROW}) / "data.yaml", keys)
    with pytest.raises(InputError, match=cause):
        Dataset(tmp_path)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
def test_a_photo_is_turned_as_its_labeller_saw_it(tmp_path, suffix):
    turned_photo(tmp_path / f"images/a{suffix}")
    put(tmp_path / "labels/a.txt", "0 0.25 0.25 0.5 0.5")
    sample = Dataset(tmp_path)[0]
    assert sample.boxes.tolist() == [[0, 0, 22, 30]] and sample.image[:30, :22].mean() > 240
    assert read_header(tmp_path / f"images/a{suffix}") == (44, 60, True)


def test_a_listed_image_that_is_missing_is_not_dropped(tmp_path):
    photo_set(tmp_path, {"train/a": ROW})
    put(tmp_path / "data.yaml", "train: train.txt\nnames: [cat, dog]")
    put(tmp_path / "train.txt", "./images/train/a.jpg\n./images/train/gone.jpg")
    with pytest.raises(InputError, match=r"gone\.jpg"):
        list(Dataset(tmp_path))


def test_a_generated_set_without_its_records_is_a_plain_one(tmp_path):
    shutil.rmtree(generated_set(tmp_path) / "records")
    dataset = Dataset(tmp_path)
    assert len(dataset) == 6 and dataset.synthetic and dataset[0].record is None


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1), min_size=1, max_size=4))
def test_any_names_survive_a_description(tmp_path_factory, names):
    file = put(tmp_path_factory.getbasetemp() / "names/data.yaml", data_yaml(names, ["train"], False, Augment()))
    assert describe(file).names == names


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.floats(-0.1, 1.1).map(repr) | st.sampled_from(["0", "1", "inf", "x", "1e400"]), max_size=8))
def test_a_row_is_a_box_inside_the_image_or_a_problem(tmp_path_factory, fields):
    (_, boxes), problems = read_rows(put(tmp_path_factory.getbasetemp() / "row.txt", " ".join(["0", *fields])), 1)
    assert len(boxes) + len(problems) == 1
    assert (boxes[:, 2:] > 0).all() and (np.abs(boxes[:, :2] - 0.5) + boxes[:, 2:] / 2 <= 0.5 + 1e-12).all()


def test_real_photos(data):
    dataset = Dataset(data / "lmo")
    assert [len(dataset.items(split)) for split in dataset.splits] == [51, 31, 55]
    assert dataset[0].image.shape == (480, 640, 3) and len(dataset.all_labels()) == 137
