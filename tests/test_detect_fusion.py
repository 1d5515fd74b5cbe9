import cv2
import numpy as np
import pytest
import torch
from detect_data import QUICK, shapes

from synthgen import Dataset
from synthgen.detect import Detector, plan, sources, train
from synthgen.detect.fusion import fuse
from synthgen.detect.metrics import Found
from synthgen.detect.network import Network
from synthgen.detect.recipes import RECIPES

FRAMES = [np.array([256, 256]), np.array([640, 640])]


@pytest.fixture(scope="module")
def detector():
    return Detector(Network("yolov5n", ["a", "b"]), [64, 128], 0.6, torch.device("cpu"))


def found(*rows):
    table = np.array(rows, np.float32).reshape(-1, 6)
    return Found(table[:, :4], table[:, 4].astype(int), table[:, 5])


def test_what_both_sizes_see_is_one_box_and_what_one_sees_is_doubted(detector):
    alarm = [0.7, 0.7, 0.9, 0.9, 0, 0.8]
    views = found([0.1, 0.1, 0.3, 0.3, 0, 0.8], alarm), found([0.12, 0.1, 0.32, 0.3, 0, 0.8])
    fused = fuse(views, FRAMES, 256, detector._suppress)
    assert fused.scores == pytest.approx([0.8, 0.4], abs=0.01)
    assert fused.boxes[0] == pytest.approx([0.11, 0.1, 0.31, 0.3], abs=1e-3)


def test_an_object_that_only_one_size_can_see_keeps_its_confidence(detector):
    views = found([0.05, 0.05, 0.95, 0.95, 0, 0.9]), found([0.5, 0.5, 0.56, 0.56, 1, 0.9])
    assert fuse(views, FRAMES, 256, detector._suppress).scores == pytest.approx([0.9, 0.9], abs=0.07)
    assert not len(fuse([found(), found()], FRAMES, 256, detector._suppress).scores)


def test_a_box_inside_a_surer_one_of_its_class_is_doubted(detector):
    view = found([0.2, 0.2, 0.6, 0.6, 0, 0.9], [0.2, 0.2, 0.4, 0.4, 0, 0.8], [0.4, 0.4, 0.6, 0.6, 1, 0.7])
    fused = fuse([view, view], FRAMES, 256, detector._suppress)
    assert fused.scores == pytest.approx([0.9, 0.7, 0.4]) and fused.class_ids.tolist() == [0, 1, 0]


def test_a_small_image_is_not_enlarged_for_a_second_look(detector):
    assert [len(detector._views(np.zeros((side, side, 3), np.uint8))) for side in (32, 64, 128)] == [1, 1, 2]


def test_a_mirrored_view_gives_its_boxes_back_unmirrored():
    class BrightPatch(Detector):
        def run(self, frames):
            x, y, w, h = np.array([cv2.boundingRect((frame[..., 0] > 200).astype(np.uint8)) for frame in frames]).T
            return np.stack((x + w / 2, y + h / 2, w, h), 1)[:, None], np.full((len(frames), 1, 1), 0.9)

    pixels = np.zeros((256, 142, 3), np.uint8)  # its padding is uneven
    pixels[40:120, 10:60] = 255
    detector = BrightPatch(Network("yolov5n", ["a"]), [128, 256], 0.6, torch.device("cpu"), mirror=True)
    seen = detector.find(pixels)
    first, second = (framed[..., 0].argmax(1).max() / len(framed[0]) for framed, _ in detector._views(pixels))
    assert first < 0.5 < second and seen.scores == pytest.approx([0.9])
    assert seen.boxes[0] * (142, 256, 142, 256) == pytest.approx([10, 40, 60, 120], abs=0.1)


@pytest.mark.parametrize("allowed", [True, False])
def test_a_model_looks_in_the_mirror_only_if_its_data_allows(allowed, tmp_path):
    keys = {"synthetic": True, "augment": {"mirror": allowed, "zoom": True, "hue": True}}
    train(shapes(tmp_path / "data", keys=keys), run := tmp_path / "run", **QUICK)
    assert Detector.load(run).mirror is allowed


def test_only_renders_of_no_fixed_scale_are_looked_for_at_several_sizes(waste_set, tmp_path):
    def sizes(dataset, recipe="default"):
        return plan.prediction_sizes(RECIPES[recipe], [sources.read(dataset, "train", dataset.names)], 256)

    renders, fixed = Dataset(waste_set), Dataset(waste_set)
    fixed.augment = fixed.augment._replace(zoom=False)
    assert len(sizes(renders)) > 1
    assert (
        sizes(fixed) == sizes(renders, "tilkin") == sizes(Dataset(shapes(tmp_path / "photos", train=2, val=1))) == [256]
    )
