"""What training reads: users' data sets, mixes of them, and the batches made from them."""

import logging
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from detect_data import COLOURS, QUICK, command, shapes, snapshot
from PIL import Image

from synthgen.dataset.reading import Dataset
from synthgen.detect import plan, sources, train
from synthgen.detect.batches import Feed
from synthgen.detect.pictures import Shelf, read_for
from synthgen.detect.recipes import RECIPES, Jitter

DEFAULT = RECIPES["default"]
TRUE_COLOURS = Jitter(hue=0, saturation=0, value=0)
ANYTHING = {"augment": {"mirror": True, "zoom": True, "hue": True}}


def opened(*folders):
    datasets = [Dataset(folder) for folder in folders]
    names = sources.united(*(dataset.names for dataset in datasets))
    return sources.for_training(datasets, names), names


def batches(read, shares, epoch=0, workers=2, jitter=TRUE_COLOURS):
    with ThreadPoolExecutor(workers) as pool:
        return list(Feed(read, shares, 64, 4, jitter, 0, Shelf(), pool, workers).epoch(epoch, lambda: True))


def assert_boxes_hold_their_colours(made, names):
    checked = 0
    for batch in made:
        for image, box, class_id in zip(batch.images, batch.boxes, batch.class_ids):
            left, top, right, bottom = (box + (1.5, 1.5, -1.5, -1.5)).round().astype(int)
            if (inner := batch.pixels[image, top:bottom, left:right]).size:
                assert np.abs(inner.mean((0, 1)) - COLOURS[names[class_id]]).max() < 25
                checked += 1
    assert checked >= len(made)


def test_classes_are_matched_by_name_and_not_by_id(tmp_path):
    first = shapes(tmp_path / "a", ["red", "blue"], train=8)
    read, names = opened(first, shapes(tmp_path / "b", ["green", "red"], seed=1, train=8))
    assert names == ["red", "blue", "green"]
    assert [source.known.tolist() for source in read] == [[True, True, False], [True, False, True]]
    assert_boxes_hold_their_colours(batches(read, [0.5, 0.5]), names)


def test_a_class_that_photos_list_but_never_label_is_not_background_there(tmp_path):
    synthetic = shapes(tmp_path / "a", keys={"synthetic": True}, train=8)
    read, _ = opened(synthetic, shapes(tmp_path / "b", labelled=["blue"], seed=1, train=8))
    assert [source.known.tolist() for source in read] == [[True, True], [False, True]]


def test_a_mix_is_drawn_in_its_ratio_and_every_image_has_its_turn(tmp_path):
    read, _ = opened(shapes(tmp_path / "a", train=36), shapes(tmp_path / "b", seed=1, train=4))
    feed = Feed(read, plan.shares_for(DEFAULT, read, [3, 1]), 64, 4, Jitter(), 0, Shelf(), None, 1)
    rows = np.concatenate([feed.order(epoch) for epoch in range(6)])
    assert [np.bincount(rows[rows[:, 0] == index, 1]).tolist() for index in (0, 1)] == [[5] * 36, [15] * 4]


def test_a_few_photos_are_not_drowned_by_synthetic_images(tmp_path):
    read, _ = opened(shapes(tmp_path / "a", keys={"synthetic": True}, train=49), shapes(tmp_path / "b", train=1))
    assert plan.shares_for(replace(DEFAULT, photo_share=0.2), read, None) == pytest.approx([0.8, 0.2])


def test_batches_do_not_depend_on_the_number_of_threads(tmp_path):
    read, _ = opened(shapes(tmp_path / "a", train=6))
    one, three, later = (batches(read, [1], *each, Jitter())[0].pixels for each in ((0, 1), (0, 3), (1, 1)))
    assert np.array_equal(one, three) and not np.array_equal(one, later)


def test_a_cut_batch_keeps_each_box_with_its_image(tmp_path):
    read, names = opened(shapes(tmp_path / "a", train=4))
    (whole,) = batches(read, [1])
    parts = whole.split(3)
    assert [len(part.pixels) for part in parts] == [2, 1, 1] and len(whole.split(9)) == 4
    assert np.array_equal(np.concatenate([part.boxes for part in parts]), whole.boxes)
    assert_boxes_hold_their_colours(parts, names)


@pytest.mark.parametrize("change", ["mirror", "zoom", "hue"])
def test_the_default_recipe_obeys_the_strictest_data_set(change, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("synthgen"), "propagate", True)
    free = shapes(tmp_path / "free", keys=ANYTHING)
    strict = shapes(tmp_path / "strict", keys={"augment": ANYTHING["augment"] | {change: False}})
    recipe, mixed = replace(DEFAULT, jitter=Jitter()), opened(free, strict)[0]
    assert plan.jitter_for(recipe, opened(free)[0]) == Jitter()
    jitter = plan.jitter_for(recipe, mixed)
    assert [key for key in ANYTHING["augment"] if not getattr(jitter, key)] == [change]
    assert getattr(plan.jitter_for(RECIPES["tilkin"], mixed), change) and "which the data forbids" in caplog.text


def test_a_data_set_that_says_nothing_is_not_mirrored_or_recoloured(tmp_path):
    jitter = plan.jitter_for(DEFAULT, opened(shapes(tmp_path / "data"))[0])
    assert jitter.mirror == jitter.hue == 0


def test_photos_pick_the_epoch_and_never_ones_that_are_trained_on(tmp_path):
    synthetic = shapes(tmp_path / "synthetic", keys={"synthetic": True}, train=4, val=5)
    photos, given = shapes(tmp_path / "photos", seed=1, train=4, val=3), shapes(tmp_path / "given", seed=2, val=2)
    shutil.copy(photos / "images/train/0.png", photos / "images/val/0.png")

    def picking(folders, val=()):
        read, names = opened(*folders)
        return [(each.dataset.root, len(each)) for each in sources.for_validation(read, [*map(Dataset, val)], names)]

    assert picking([synthetic]) == [(synthetic, 5)]
    assert picking([synthetic, photos]) == [(photos, 2)]
    assert picking([synthetic, photos], [given]) == [(given, 2)]


def roboflow(plain, folder):
    """`valid/`, paths that start with `../`, polygon rows, CRLF, and JPEGs that lie on their side."""
    exif = Image.Exif()
    exif[0x0112] = 6
    for split, name in (("train", "train"), ("val", "valid")):
        for kind in ("images", "labels"):
            (folder / name / kind).mkdir(parents=True)
        for image in (plain / "images" / split).iterdir():
            lying = Image.open(image).transpose(Image.Transpose.ROTATE_90)
            lying.save(folder / name / f"images/{image.stem}_jpg.rf.1.jpg", exif=exif, quality=98, subsampling=0)
            rows = np.loadtxt(plain / f"labels/{split}/{image.stem}.txt", ndmin=2)
            text = "".join(
                f"{kind:.0f} {x - w / 2} {y} {x} {y - h / 2} {x + w / 2} {y} {x} {y + h / 2}\r\n"
                for kind, x, y, w, h in rows
            )
            (folder / name / f"labels/{image.stem}_jpg.rf.1.txt").write_bytes(text.encode())
    (folder / "data.yaml").write_text(
        "train: ../train/images\r\nval: ../valid/images\r\ntest: ../test/images\r\nnc: 2\r\nnames: ['red', 'blue']\r\n"
    )


def cvat(plain, folder):
    """A list of images, and names as a map."""
    shutil.copytree(plain, folder)
    (folder / "train.txt").write_text("".join(f"data/images/train/{index}.png\n" for index in range(6)))
    (folder / "data.yaml").write_text("names:\n  0: red\n  1: blue\npath: .\ntrain: train.txt\n")


@pytest.mark.parametrize("export", [roboflow, cvat])
def test_an_export_trains_as_it_comes_and_nothing_is_written_into_it(export, tmp_path, monkeypatch):
    export(shapes(tmp_path / "plain", size=(128, 96), train=6, val=2), folder := tmp_path / "export")
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o555)
    before = snapshot(folder)
    read, names = opened(folder)
    assert_boxes_hold_their_colours(batches(read, [1]), names)
    monkeypatch.chdir(tmp_path / "plain")
    record = train("../export/data.yaml", tmp_path / "run", **QUICK).record
    assert record["train"][0]["images"] == 6 and len(record["val"]) == (export is roboflow)
    assert snapshot(folder) == before


def test_bad_rows_are_reported_with_their_files_and_lines(tmp_path):
    data = shapes(tmp_path / "data")
    (data / "labels/train/1.txt").write_text("0 0.5 0.5 0.2 0.2\n7 0.5 0.5 0.2 0.2\n")
    (data / "labels/train/3.txt").write_text("0 0.5 half 0.2 0.2\n")
    result = command("train", data, "-o", tmp_path / "run", "--weights", "none")
    assert result.exit_code == 2 and "1.txt:2" in result.stderr and "3.txt:1" in result.stderr


def test_a_damaged_image_is_named_and_training_starts_once_it_is_mended(tmp_path):
    data = shapes(tmp_path / "data")
    whole = (image := data / "images/train/2.png").read_bytes()
    image.write_bytes(whole[: len(whole) // 2])
    words = "train", data, "-o", tmp_path / "run", "--weights", "none", "--epochs", 1
    result = command(*words)
    assert result.exit_code == 2 and "2.png: cannot be read" in result.stderr
    image.write_bytes(whole)
    assert command(*words).exit_code == 0


@pytest.mark.parametrize(("side", "shape"), [(320, (240, 320)), (321, (480, 640)), (100, (120, 160))])
def test_a_jpeg_is_decoded_small_but_never_too_small(side, shape, tmp_path):
    Image.new("RGB", (640, 480)).save(tmp_path / "photo.jpg")
    assert read_for(tmp_path / "photo.jpg", side).shape[:2] == shape
