"""One training image: its boxes must follow its pixels."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synthgen import Dataset
from synthgen.detect import sources, stencils
from synthgen.detect.augment import Tile, compose
from synthgen.detect.batches import Feed
from synthgen.detect.metrics import Truth, overlaps
from synthgen.detect.pictures import Shelf
from synthgen.detect.recipes import Jitter
from synthgen.labels import masks

TRUE_COLOURS = Jitter(hue=0, saturation=0, value=0)


def box_of(mask):
    x, y, w, h = cv2.boundingRect(mask.astype(np.uint8))
    return np.array([x, y, x + w, y + h])


@given(st.integers(0, 10**6), st.sampled_from([1, 4]), st.sampled_from([0, 1.5]))
def test_boxes_follow_the_pixels_through_mosaic_zoom_shift_close_up_and_mirror(seed, count, closer):
    random, tiles = np.random.default_rng(seed), []
    for index in range(count):
        pixels = np.zeros((*random.permutation([128, random.integers(64, 129)]), 4), np.uint8)
        (x, y), (w, h) = random.integers(30, size=2), random.integers(15, 34, 2)
        pixels[y : y + h, x : x + w, index] = 255
        box = np.array([[x, y, x + w, y + h]]) / (pixels.shape[1::-1] * 2)
        tiles.append(Tile(pixels, Truth(box, np.array([index]))))
    truth = compose(out := np.empty((128, 128, 4), np.uint8), tiles, replace(TRUE_COLOURS, closer=closer), random)
    for index in range(count):
        x, y, w, h = cv2.boundingRect((out[..., index] > 127).astype(np.uint8))
        if index in truth.class_ids:
            assert truth.boxes[truth.class_ids == index][0] == pytest.approx((x, y, x + w, y + h), abs=1)
        else:  # only a sliver may go unlabelled
            assert min(w, h) <= 3 or w * h < 0.12 * (1.5 * 33) ** 2


@given(st.integers(0, 10**6), st.floats(0, 0.92), st.floats(0, 0.92))
def test_a_close_up_enlarges_a_small_object_keeps_it_in_view_and_leaves_no_border(seed, x, y):
    tile = Tile(np.zeros((256, 256, 3), np.uint8), Truth(np.array([[x, y, x + 0.08, y + 0.08]]), np.array([0])))
    out, jitter = np.empty((128, 128, 3), np.uint8), replace(TRUE_COLOURS, closer=2)
    ((left, top, right, bottom),) = compose(out, [tile], jitter, np.random.default_rng(seed)).boxes
    assert 1.7 < (right - left) / (0.08 * 128) < 2.05 and bottom - top == pytest.approx(right - left, abs=0.5)
    assert not out.any()


@given(st.integers(0, 10**6), st.sampled_from([-1, 1]))
def test_the_box_of_a_cut_rod_holds_what_is_left_of_it(seed, lean):
    """A slanting rod leaves most of its box empty, so clipping the box is far off."""
    pixels = np.zeros((256, 256, 3), np.uint8)
    cv2.line(pixels, (128 - lean * 100, 90), (128 + lean * 100, 166), (255, 255, 255), 18)
    mask = pixels[..., 0] > 0
    one = {"box": box_of(mask).tolist(), "mask": masks.encode(mask, 0, 0, 256, 256)}
    truth = Truth(box_of(mask)[None] / 256, np.array([0]))
    tile = Tile(pixels, truth, stencils.from_record({"width": 256, "height": 256, "objects": [one]}, truth.boxes))
    jitter = replace(TRUE_COLOURS, zoom=0, shift=0.6, least_shown=0.3)
    boxes = compose(out := np.empty_like(pixels), [tile], jitter, np.random.default_rng(seed)).boxes
    left = out[..., 0] > 127
    if len(boxes):
        assert boxes[0] == pytest.approx(box_of(left), abs=9) and left.sum() > 0.25 * mask.sum()
    else:
        assert left.sum() < 0.35 * mask.sum()


def test_trimmed_boxes_of_renders_fit_their_whole_masks_better_than_clipped_ones(waste_set):
    fits = []
    for sample in Dataset(waste_set):
        coarse = stencils.from_record(sample.record, sample.boxes / (320, 240, 320, 240))
        for index, (box, mask) in enumerate(zip(sample.boxes, sample.masks)):
            start, end = np.zeros(2), np.array([(box[0] + box[2]) // 2, 240])
            left = mask[:, : int(end[0])]
            if left.sum() > max(0.3 * mask.sum(), 100):
                trimmed, share = stencils.trim(box.reshape(1, 2, 2), coarse[[index]], start, end)
                both = np.stack((trimmed, box.reshape(1, 2, 2).clip(start, end))).reshape(2, 4)
                fits.append(overlaps(both, box_of(left)[None])[:, 0])
                assert share[0] == pytest.approx(left.sum() / mask.sum(), abs=0.06)
    ours, clipped = np.mean(fits, 0)
    assert len(fits) > 10 and ours > 0.96 and 1 - ours < (1 - clipped) / 3


def test_masks_are_used_only_while_the_labels_are_the_generators(waste_set):
    dataset = Dataset(waste_set)
    source = sources.read(dataset, "train", dataset.names)
    index = max(range(len(source)), key=lambda each: len(source.truths[each].boxes))
    record, boxes = source.record(index), source.truths[index].boxes
    assert len(Feed([source], [1], 64, 4, Jitter(trims=True), 0, Shelf(), None, 1)._tile(source, index).stencils) > 1
    for edited in (boxes[1:], boxes[::-1], boxes + 0.02):
        assert stencils.from_record(record, edited) is None


@given(st.integers(0, 10**6))
def test_stains_move_no_box_and_hide_nothing(seed):
    def stained(level):
        tile = Tile(np.full((96, 96, 3), level, np.uint8), Truth(np.array([[0.2, 0.3, 0.6, 0.7]]), np.array([0])))
        jitter = replace(TRUE_COLOURS, zoom=0, shift=0, mirror=0, stains=1)
        truth = compose(out := np.empty_like(tile.pixels), [tile], jitter, np.random.default_rng(seed))
        assert truth.boxes == pytest.approx(tile.truth.boxes * 96)
        return out.astype(int)

    contrast = stained(255) - stained(0)
    assert 255 / 2 < contrast.min() < 255
