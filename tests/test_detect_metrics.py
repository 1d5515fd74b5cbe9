import contextlib
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from synthgen.detect import metrics
from synthgen.detect.metrics import Found, Truth

CLASSES = 4
seeded = settings(max_examples=25, deadline=None, derandomize=True, database=None)


def coco_scores(found, truths, classes):
    def rows(boxes, class_ids, image):
        for (left, top, right, bottom), class_id in zip(boxes.tolist(), class_ids.tolist()):
            yield {"image_id": image, "category_id": class_id, "bbox": [left, top, right - left, bottom - top]}

    objects = [row for image, truth in enumerate(truths) for row in rows(*truth, image)]
    results = [
        row | {"score": float(score)}
        for image, each in enumerate(found)
        for row, score in zip(rows(each.boxes, each.class_ids, image), each.scores)
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        reference = COCO()
        reference.dataset = {
            "info": {},
            "images": [{"id": image} for image in range(len(truths))],
            "categories": [{"id": class_id} for class_id in range(classes)],
            "annotations": [row | {"id": place + 1, "area": 1, "iscrowd": 0} for place, row in enumerate(objects)],
        }
        reference.createIndex()
        scorer = COCOeval(reference, reference.loadRes(results), "bbox")
        scorer.evaluate(), scorer.accumulate(), scorer.summarize()
    return scorer.stats[1], scorer.stats[0]


def case(seed, images=12, most=6, clutter=10):
    """Crowded objects, with loose, doubled, misnamed and stray detections whose scores often tie."""
    random = np.random.default_rng(seed)

    def boxes(count):
        return metrics.corners(np.hstack((random.uniform(20, 60, (count, 2)), random.uniform(10, 40, (count, 2)))))

    found, truths = [], []
    for image in range(images):
        count = random.integers(image == 0, most)
        truths.append(truth := Truth(boxes(count), random.integers(CLASSES - 1, size=count)))
        rows, strays = np.repeat(np.arange(count), random.integers(3, size=count)), random.integers(image == 0, clutter)
        guesses = np.vstack((truth.boxes[rows] + random.normal(0, 1.5, (len(rows), 4)), boxes(strays)))
        class_ids = np.append(truth.class_ids[rows], random.integers(CLASSES, size=strays))
        class_ids[random.random(len(guesses)) < 0.1] = 0
        scores = random.uniform(0.01, 1, len(guesses)).round(2)
        found.append(Found(guesses, class_ids, scores).where(np.argsort(-scores, kind="stable")))
    return found, truths


@seeded
@given(st.integers(0, 10**6), st.sampled_from([3, 20, 700]))
def test_map_is_that_of_pycocotools(seed, clutter):
    found, truths = case(seed, 5, clutter=clutter)
    assert metrics.mean_ap(metrics.rank(found, truths, CLASSES)) == pytest.approx(coco_scores(found, truths, CLASSES))


def test_full_precision_at_half_recall_is_not_flattered():
    boxes = np.array([[0, 0, 1, 1], [2, 2, 3, 3.0]])
    rankings = metrics.rank([Found(boxes[:1], np.array([0]), np.array([0.9]))], [Truth(boxes, np.array([0, 0]))], 1)
    assert metrics.mean_ap(rankings) == pytest.approx((51 / 101, 51 / 101))


def test_a_shelf_of_more_than_a_hundred_can_score_in_full():
    boxes, class_ids = np.arange(150.0)[:, None] + [0, 0, 1, 1], np.zeros(150, int)
    rankings = metrics.rank([Found(boxes, class_ids, np.linspace(1, 0.5, 150))], [Truth(boxes, class_ids)], 1)
    assert metrics.mean_ap(rankings) == (1, 1)


@seeded
@given(st.integers(0, 10**6))
def test_a_bootstrap_draw_scores_as_the_repeated_images_would(seed):
    found, truths = case(seed, most=2)  # with one hit at most in an image, the order of its copies cannot matter
    found = [
        each._replace(scores=each.scores + image / 1e4 - np.arange(len(each.scores)) / 1e6)
        for image, each in enumerate(found)
    ]
    drawn = np.append(0, np.random.default_rng(seed).integers(len(found), size=len(found)))
    weighted = metrics.mean_ap(metrics.rank(found, truths, CLASSES), np.bincount(drawn, minlength=len(found)))
    repeated = metrics.mean_ap(metrics.rank([found[i] for i in drawn], [truths[i] for i in drawn], CLASSES))
    assert weighted == pytest.approx(repeated)


def test_the_interval_holds_the_score_and_narrows_with_more_images():
    widths = []
    for images in (15, 240):
        rankings = metrics.rank(*case(1, images), CLASSES)
        (low, high), _ = metrics.intervals(rankings, 200)
        assert low < metrics.mean_ap(rankings)[0] < high
        widths.append(high - low)
    assert 2.5 < widths[0] / widths[1] < 6


@seeded
@given(st.integers(0, 10**6))
def test_the_confusion_matrix_counts_each_object_and_detection_once(seed):
    found, truths = case(seed)
    matrix = metrics.confusion(found, truths, CLASSES)
    for class_id, ranking in enumerate(metrics.rank(found, truths, CLASSES)):
        assert matrix[class_id].sum() == ranking.objects.sum()
        assert matrix[:, class_id].sum() == len(ranking.scores)
        assert matrix[class_id, class_id] == ranking.hits[0].sum()


def test_a_misnamed_object_is_one_confusion():
    box = np.array([[0, 0, 1, 1.0]])
    matrix = metrics.confusion([Found(box, np.array([1]), np.array([0.9]))], [Truth(box, np.array([0]))], 2)
    assert matrix.tolist() == [[0, 1, 0], [0, 0, 0], [0, 0, 0]]
