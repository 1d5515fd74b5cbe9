"""A trained model in use: evaluate, predict and ONNX."""

import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import onnxruntime
import pytest
from detect_data import COLOURS, command, shapes, snapshot, trained
from PIL import Image
from test_detect_metrics import coco_scores

from synthgen import InputError
from synthgen.detect import Detector, checkpoints, evaluate, export_onnx, predict, upstream
from synthgen.detect.metrics import Found, Truth, corners, overlaps
from synthgen.detect.network import Network
from synthgen.detect.pictures import fit, letterbox, read_for


@pytest.fixture
def run(tmp_path_factory):
    return trained(tmp_path_factory)[0].folder


@pytest.fixture
def learned(tmp_path_factory):
    return trained(tmp_path_factory)[1]


def table(path, columns):
    return np.array(path.read_text().split(), float).reshape(-1, columns)


def test_evaluate_scores_what_predict_finds_as_pycocotools_does(run, tmp_path):
    """Green is new to the model, and the frames are not square, so it makes mistakes of each kind."""
    data = shapes(tmp_path / "data", drawn=list(COLOURS), size=(120, 80), seed=5, test=30)
    assert command("evaluate", run, data, "--json", tmp_path / "scores.json").exit_code == 0
    assert command("predict", run, data / "images/test", "-o", tmp_path / "out", "--conf", 0.001).exit_code == 0
    found = [table(tmp_path / f"out/labels/{index}.txt", 6) for index in range(30)]
    truths = [table(data / f"labels/test/{index}.txt", 5) for index in range(30)]
    expected = coco_scores(
        [Found(corners(rows[:, 1:5]) * 100, rows[:, 0].astype(int), rows[:, 5]) for rows in found],
        [Truth(corners(rows[:, 1:]) * 100, rows[:, 0].astype(int)) for rows in truths],
        2,
    )
    scores = json.loads((tmp_path / "scores.json").read_text())
    assert (scores["map50"], scores["map50_95"]) == pytest.approx(expected, abs=1e-3) and 0.1 < expected[1] < 0.9
    assert scores["map50_95_interval"][0] < scores["map50_95"] < scores["map50_95_interval"][1]
    for class_id, each in enumerate(scores["classes"]):
        claimed = sum(((rows[:, 0] == class_id) & (rows[:, 5] >= 0.25)).sum() for rows in found)
        assert each["true_positives"] + each["false_positives"] == claimed
        assert each["objects"] == sum((rows[:, 0] == class_id).sum() for rows in truths)


def test_classes_are_scored_by_name_and_one_that_the_model_lacks_counts_as_missed(run, tmp_path):
    result = evaluate(run, shapes(tmp_path / "data", ["green", "blue", "red"], seed=6, test=30))
    assert [score.ap50 > 0.5 for score in result.classes] == [False, True, True]
    assert "has no class green" in str(result)
    with pytest.raises(InputError, match="none of its classes"):
        evaluate(run, shapes(tmp_path / "other", ["green"]))


def test_a_score_on_synthetic_images_is_always_marked_as_such(run, tmp_path):
    data = shapes(tmp_path / "data", seed=7, keys={"synthetic": True}, train=4, val=4, test=4)
    shown = command("evaluate", run, data, "--json", tmp_path / "s.json", "--page", tmp_path / "s.html").stdout
    assert "on synthetic images" in shown and "on synthetic images" in (tmp_path / "s.html").read_text()
    assert json.loads((tmp_path / "s.json").read_text())["synthetic"] is True
    result = command("train", data, "-o", tmp_path / "run", "--weights", "none", "--epochs", 1)
    for text in (result.stdout, result.stderr, (tmp_path / "run/training.html").read_text()):
        assert "synthetic images" in text
    assert "synthetic_map50" in (tmp_path / "run/history.csv").read_text()


def test_a_score_on_images_that_were_trained_on_or_picked_the_epoch_is_marked(run, learned, tmp_path):
    assert evaluate(run, learned, "test").caveats == []
    data = shapes(tmp_path / "data", seed=8, test=6)
    for index, split in enumerate(("train", "train", "val")):
        shutil.copy(learned / f"images/{split}/{index + 3}.png", data / f"images/test/{index}.png")
    result = evaluate(run, data)
    assert (result.trained_on, result.picked_on) == (2, 1)
    assert "2 of these 6 images were used in training" in str(result) and "picking the epoch" in str(result)


def test_tilkins_thresholds_leave_out_unsure_detections(run, tmp_path):
    data = shapes(tmp_path / "data", size=(200, 80), seed=9, test=20)
    coco, tilkin = (evaluate(run, data, thresholds=name) for name in ("coco", "tilkin"))
    assert tilkin.map50_95 < coco.map50_95 and tilkin.thresholds == {"least_conf": 0.25, "conf": 0.25, "nms_iou": 0.6}


def test_the_gallery_shows_the_mistakes_and_names_stay_text(run, tmp_path):
    name = "<script>alert(1)</script>"
    data = shapes(tmp_path / "data", seed=10, keys={"names": ["red", "blue", name]}, test=6)
    (data / "labels/test/2.txt").write_text("2 0.05 0.05 0.1 0.1\n")
    result = evaluate(run, data)
    assert [each.image.endswith("2.png") for each in result.misses if each.name == name] == [True]
    assert any(each.image.endswith("2.png") for each in result.false_alarms)
    result.write_page(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert name not in page and "&lt;script&gt;" in page
    assert page.count("data:image/") == len(result.misses) + len(result.false_alarms)


def test_predict_takes_its_size_from_the_model_and_sees_photos_upright(run, learned, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    large = Image.open(learned / "images/test/0.png").resize((1280, 1280), Image.Resampling.NEAREST)
    large.transpose(Image.Transpose.ROTATE_90).save(photo := tmp_path / "photo.jpg", exif=exif)
    found, truth = predict(run, photo, tmp_path / "out", draw=True)[photo], table(learned / "labels/test/0.txt", 5)
    fits = overlaps(corners(truth[:, 1:]), found.boxes) * (truth[:, :1] == found.class_ids)
    assert (fits.max(1) > 0.5).all() and Image.open(tmp_path / "out/pictures/photo.jpg").size == (1280, 1280)


def test_a_picture_in_memory_gives_the_boxes_of_its_file(run, learned):
    path = learned / "images/test/1.png"
    found = Detector.load(run).find(cv2.imread(str(path))[..., ::-1])
    assert len(found.boxes) and found.boxes == pytest.approx(predict(run, path)[path].boxes)


@pytest.mark.parametrize("pixels", [np.zeros((8, 8), np.uint8), np.zeros((8, 8, 3)), np.zeros((0, 8, 3), np.uint8)])
def test_a_picture_that_is_not_rgb_bytes_is_refused(pixels, run):
    with pytest.raises(InputError, match="RGB bytes"):
        Detector.load(run).find(pixels)


def test_an_unreadable_image_is_reported_after_the_others_are_done(run, tmp_path):
    images = shapes(tmp_path / "data") / "images/train"
    (images / "1.png").write_bytes(b"")
    Image.new("L", (3000, 1), 100).save(images / "strip.png")
    result = command("predict", run, images, "-o", tmp_path / "out")
    assert result.exit_code == 2 and "1.png: cannot be read" in result.stderr
    assert {path.stem for path in (tmp_path / "out/labels").iterdir()} == {"0", "2", "3", "strip"}


def test_predict_never_replaces_labels_that_a_person_made(run, tmp_path):
    data = shapes(tmp_path / "data")
    images, before = data / "images/train", snapshot(data)
    with pytest.raises(InputError, match="did not write"):
        predict(run, images, data)
    for _ in range(2):
        predict(run, images, tmp_path / "out")
    (label := tmp_path / "out/labels/0.txt").write_text("0 0.5 0.5 0.1 0.1\n")
    with pytest.raises(InputError, match="was edited"):
        predict(run, images, tmp_path / "out")
    assert snapshot(data) == before and label.read_text() == "0 0.5 0.5 0.1 0.1\n"
    shutil.copy(images / "0.png", images / "0.bmp")
    with pytest.raises(InputError, match="would share the label file"):
        predict(run, images, tmp_path / "other")


def test_a_report_never_replaces_a_file_of_another_kind(run, learned):
    before = (run / "model.pt").read_bytes(), (run / "run.json").read_bytes()
    for option, name in (("--json", "model.pt"), ("--page", "model.pt"), ("--json", "run.json")):
        assert command("evaluate", run, learned, option, run / name).exit_code == 2
    assert ((run / "model.pt").read_bytes(), (run / "run.json").read_bytes()) == before


def found_by_onnxruntime(path, image, conf):
    """With OpenCV's own NMS, as a user would deploy it."""
    session = onnxruntime.InferenceSession(path)
    settings = {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}
    pixels = fit(read_for(image, settings["sizes"][0]), settings["sizes"][0])
    framed, corner = letterbox(pixels, settings["stride"])
    (boxes,), (scores,) = session.run(None, {"images": framed.transpose(2, 0, 1)[None] / np.float32(255)})
    rows, class_ids = np.nonzero(scores >= conf)
    boxes, scores = (
        ((corners(boxes[rows]) - corner * 2) / (pixels.shape[1::-1] * 2)).clip(0, 1),
        scores[rows, class_ids],
    )
    sized = np.hstack((boxes[:, :2], boxes[:, 2:] - boxes[:, :2]))
    kept = cv2.dnn.NMSBoxesBatched(sized, scores, class_ids, conf, settings["iou"])
    return Found(boxes, class_ids, scores).where(kept)


def assert_onnx_agrees(model, image, out):
    ours, theirs = predict(model, image)[image], found_by_onnxruntime(export_onnx(model, out), image, 0.25)
    assert len(ours.boxes) and ours.class_ids.tolist() == theirs.class_ids.tolist()
    assert ours.boxes == pytest.approx(theirs.boxes, abs=1e-4) and ours.scores == pytest.approx(theirs.scores, abs=1e-4)


def test_onnxruntime_finds_the_same_boxes(run, learned, tmp_path):
    assert_onnx_agrees(run, learned / "images/test/0.png", tmp_path / "model.onnx")


def test_onnxruntime_finds_the_same_people_and_bus(data, tmp_path):
    assert_onnx_agrees(data / "weights/yolov5n.pt", upstream.CONFIGS.parents[1] / "assets/bus.jpg", tmp_path / "a.onnx")


@pytest.mark.parametrize("name", ["yolov5nu", "yolo11n"])
def test_an_anchor_free_model_exports_for_any_batch_and_size(name, tmp_path):
    saved = checkpoints.Saved(name, ["a", "b"], Network(name, ["a", "b"]).state_dict())
    checkpoints.save(tmp_path / "model.pt", saved)
    assert command("onnx", tmp_path).exit_code == 0
    frames = np.random.default_rng(0).integers(256, size=(2, 128, 160, 3), dtype=np.uint8)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    theirs = session.run(None, {"images": frames.transpose(0, 3, 1, 2) / np.float32(255)})
    for ours, their in zip(Detector.load(saved).run(frames), theirs):
        np.testing.assert_allclose(their, ours, rtol=1e-3, atol=1e-6)


def test_no_command_opens_a_socket_or_runs_a_data_sets_download_key(tmp_path, monkeypatch):
    """Without the settings that the other tests use to hold ultralytics back."""
    for name in ("YOLO_OFFLINE", "YOLO_AUTOINSTALL", "YOLO_CONFIG_DIR", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    (home := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    shapes(tmp_path / "data", keys={"download": "open('ran', 'w')"}, train=2, val=2)
    script = """
import os, sys
# The process ends before any connection or look-up is made.
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo", "socket.sendto") and os._exit(9))
from synthgen.detect import evaluate, predict, train
run = train("data", "run", weights="none", epochs=1)
evaluate(run, "data"), predict(run, "data/images")
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0
    assert not (tmp_path / "ran").exists() and not list(home.iterdir())
