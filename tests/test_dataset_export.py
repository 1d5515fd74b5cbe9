"""Each format is read back by the library that its users read it with."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
import supervision
from drawn_sets import ODD_NAMES, box_of, contents, generated_set, photo_set, put, shapes, turned_photo
from PIL import Image
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from synthgen import Dataset, InputError, OutputError, export
from synthgen.dataset.export import WRITERS
from synthgen.labels import masks


@pytest.fixture(params=["drawn", "rendered"])
def dataset(request, tmp_path):
    return Dataset(
        generated_set(tmp_path / "set") if request.param == "drawn" else request.getfixturevalue("waste_set")
    )


def truth(dataset, split="train"):
    """For each image's file name: class ids, boxes and masks."""
    found = {}
    for item in dataset.items(split):
        record = dataset.record(item)
        planes = [masks.decode(one["mask"], record["height"], record["width"]) for one in record["objects"]]
        found[item.image.name] = dataset.labels(item).class_ids.tolist(), [box_of(plane) for plane in planes], planes
    assert any(planes for _, _, planes in found.values())
    return found


def read_with_ultralytics(folder, task):
    from ultralytics.data.dataset import YOLODataset
    from ultralytics.data.utils import check_det_dataset

    keys = check_det_dataset(str(folder / "data.yaml"), autodownload=False)
    read = YOLODataset(keys["train"], data=keys, task=task, augment=False, imgsz=64)
    assert len(read[0]["cls"]) == len(read.labels[0]["cls"])
    return list(keys["names"].values()), {one["im_file"].rpartition("/")[2]: one for one in read.labels}


def test_coco_in_pycocotools(dataset, tmp_path):
    out = export(dataset, "coco", tmp_path / "out")
    coco, wanted = COCO(out / "annotations/instances_train.json"), truth(dataset)
    assert [category["name"] for category in coco.cats.values()] == dataset.names
    assert [image["file_name"] for image in coco.imgs.values()] == list(wanted)
    for image in coco.imgs.values():
        assert Image.open(out / "images/train" / image["file_name"]).size == (image["width"], image["height"])
        for one, class_id, _, mask in zip(coco.imgToAnns[image["id"]], *wanted[image["file_name"]], strict=True):
            assert one["category_id"] == class_id + 1 and (coco.annToMask(one) == mask).all()
            assert (one["bbox"], one["area"]) == (coco_masks.toBbox(coco.annToRLE(one)).tolist(), mask.sum())
    perfect = [one | {"score": 1, "segmentation": coco.annToRLE(one)} for one in coco.anns.values()]
    scoring = COCOeval(coco, coco.loadRes(perfect), "segm")
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1)


def test_coco_in_supervision(dataset, tmp_path):
    out, wanted = export(dataset, "coco", tmp_path / "out"), truth(dataset)
    read = supervision.DetectionDataset.from_coco(
        str(out / "images/train"), str(out / "annotations/instances_train.json"), force_masks=True
    )
    assert read.classes == dataset.names
    for (_, _, found), (class_ids, boxes, planes) in zip(read, wanted.values(), strict=True):
        assert (found.class_id.tolist(), found.xyxy.tolist()) == (class_ids, boxes)
        assert not planes or np.array_equal(found.mask, planes)


def test_coco_carries_the_other_labels(tmp_path):
    out = export(generated_set(tmp_path / "set"), "coco", tmp_path / "out")
    train, val = (json.loads((out / f"annotations/instances_{split}.json").read_bytes()) for split in ("train", "val"))
    block = train["annotations"][3]
    assert (block["bbox"], block["amodal_bbox"], block["visible"]) == ([52, 37, 8, 7], [52, 37, 16, 7], 0.5)
    assert block["pose"]["translation"] == [0, 0, 5] and train["images"][0]["intrinsics"][0] == [50, 0, 29.5]
    assert [one["id"] for one in train["annotations"] + val["annotations"]] == list(range(1, 21))


def test_voc_in_supervision(dataset, tmp_path):
    out, wanted = export(dataset, "voc", tmp_path / "out"), truth(dataset, None)
    read = supervision.DetectionDataset.from_pascal_voc(str(out / "JPEGImages"), str(out / "Annotations"))
    assert len(read) == len(dataset)
    for path, _, found in read:
        class_ids, boxes, _ = wanted[path.rpartition("/")[2]]
        assert [read.classes[one] for one in found.class_id] == [dataset.names[one] for one in class_ids]
        assert found.xyxy.tolist() == boxes
    assert (out / "ImageSets/Main/val.txt").read_text().split() == [item.image.stem for item in dataset.items("val")]


def test_voc_counts_from_one_and_marks_what_is_hidden(tmp_path):
    out = export(generated_set(tmp_path / "set"), "voc", tmp_path / "out")
    objects = ElementTree.parse(out / "Annotations/000000.xml").findall("object")
    assert [one.findtext("name") for one in objects] == ODD_NAMES
    assert [one.findtext("occluded") + one.findtext("truncated") for one in objects] == ["00", "10", "00", "01"]
    assert [int(edge.text) for edge in objects[3].find("bndbox")] == [53, 38, 60, 44]


def test_polygons_in_ultralytics(dataset, tmp_path):
    names, read = read_with_ultralytics(export(dataset, "yolo-seg", tmp_path / "out"), "segment")
    wanted = truth(dataset)
    assert names == dataset.names and read.keys() == wanted.keys()  # a corrupt image would have been dropped
    for name, one in read.items():
        for class_id, points, true_id, box, mask in zip(one["cls"], one["segments"], *wanted[name], strict=True):
            points = points.astype(float) * mask.shape[::-1]
            assert class_id == true_id and [*points.min(0), *points.max(0)] == pytest.approx(box, abs=0.01)
            drawn = coco_masks.decode(coco_masks.frPyObjects([points.ravel().tolist()], *mask.shape))
            assert (drawn[..., 0] == mask).all()


def test_oriented_boxes_in_ultralytics_and_supervision(dataset, tmp_path):
    out, wanted = export(dataset, "yolo-obb", tmp_path / "out"), truth(dataset)
    names, read = read_with_ultralytics(out, "obb")
    assert names == dataset.names and read.keys() == wanted.keys()
    folders = (str(out / name) for name in ("images/train", "labels/train", "data.yaml"))
    for path, _, found in supervision.DetectionDataset.from_yolo(*folders, is_obb=True):
        class_ids, _, planes = wanted[name := path.rpartition("/")[2]]
        assert found.class_id.tolist() == read[name]["cls"].ravel().tolist() == class_ids
        for corners, mask in zip(read[name]["segments"], planes, strict=True):
            assert corners.shape == (4, 2) and corners.min() >= 0 and corners.max() <= 1
            drawn = coco_masks.frPyObjects([(corners * mask.shape[::-1]).ravel().tolist()], *mask.shape)
            assert coco_masks.decode(drawn)[..., 0][mask].all()


def test_an_oriented_box_follows_a_slanted_bar(tmp_path):
    out = export(generated_set(tmp_path / "set"), "yolo-obb", tmp_path / "out")
    corners = np.loadtxt(out / "labels/train/000000.txt")[2, 1:].reshape(4, 2) * (60, 44)
    sides = np.abs(np.diff(corners[:3], axis=0))
    assert sides[:, 0] == pytest.approx(sides[:, 1], abs=0.01)
    assert np.linalg.norm(sides, axis=1).prod() < 1.5 * shapes(0)[2].sum()


def test_photos_are_exported_upright_and_under_distinct_names(tmp_path):
    root = photo_set(tmp_path / "set", {"train/a": "0 0.25 0.25 0.5 0.5", "val/A": "1 0.5 0.5 0.5 0.5"})
    turned_photo(root / "images/train/a.jpg")
    coco = COCO(export(root, "coco", tmp_path / "coco") / "annotations/instances_train.json")
    assert (coco.imgs[1]["width"], coco.anns[1]["bbox"]) == (44, [0, 0, 22, 30])
    assert np.asarray(Image.open(tmp_path / "coco/images/train/a.jpg"))[:30, :22].mean() > 240
    voc = export(root, "voc", tmp_path / "voc")
    assert sorted(file.name for file in (voc / "Annotations").iterdir()) == ["A_2.xml", "a.xml"]
    with pytest.raises(InputError, match="no record with masks"):
        export(root, "yolo-seg", tmp_path / "seg")


def test_real_photos_in_pycocotools(data, tmp_path):
    coco = COCO(export(data / "lmo", "coco", tmp_path) / "annotations/instances_val.json")
    rows = np.concatenate([np.loadtxt(file, ndmin=2) for file in sorted((data / "lmo/labels/val").iterdir())])
    assert [one["category_id"] - 1 for one in coco.anns.values()] == rows[:, 0].tolist()
    assert np.array([one["bbox"][2:] for one in coco.anns.values()]) == pytest.approx(
        rows[:, 3:] * (640, 480), abs=0.02
    )


@pytest.mark.parametrize("format", WRITERS)
def test_nothing_is_overwritten_and_a_failure_leaves_nothing(tmp_path, format):
    root = generated_set(tmp_path / "set")
    put(tmp_path / "used/notes.txt", "mine")
    put(root / "records/000003.json", "{")
    put(root / "images/train/000005.jpg", b"\xff\xd8")
    before = contents(tmp_path)
    for out, cause in [("used", "other data"), ("set", "other data"), ("set/images/train/out", "own images")]:
        with pytest.raises(InputError, match=cause):
            export(root, format, tmp_path / out)
    with pytest.raises(OutputError, match="cannot be written"):
        export(root, format, tmp_path / "used/notes.txt/out")
    with pytest.raises(InputError, match=r"(?s)000003\.json: truncated.*000005\.jpg: truncated"):
        export(root, format, tmp_path / "out")
    assert contents(tmp_path) == before and not (tmp_path / "out").exists()


def test_an_edited_label_file_is_not_passed_over_silently(tmp_path, caplog):
    put(generated_set(tmp_path / "set") / "labels/train/000000.txt", "")
    export(tmp_path / "set", "voc", tmp_path / "out")
    assert "000000.txt" in caplog.text


def test_exporting_needs_neither_blender_nor_torch(tmp_path):
    code = "import sys, synthgen; synthgen.export('set', 'yolo-seg', 'out'); print({'bpy', 'torch'} & set(sys.modules))"
    generated_set(tmp_path / "set")
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).strip() == "set()"
