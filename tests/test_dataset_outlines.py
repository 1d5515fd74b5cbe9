import cv2
import numpy as np
import pytest
from drawn_sets import box_of
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools import mask as coco_masks

from synthgen.labels.outlines import oriented_box, polygon

MASKS = arrays(bool, st.tuples(st.integers(1, 12), st.integers(1, 12)), fill=st.nothing()).filter(np.any)


def area(points):
    (x, y), (next_x, next_y) = points.T, np.roll(points, -1, 0).T
    return (x * next_y - y * next_x).sum() / 2


def filled(points, shape):
    return coco_masks.decode(coco_masks.frPyObjects([points.ravel().tolist()], *shape))[..., 0].astype(bool)


def test_one_pixel_is_a_unit_square():
    mask = np.array([[0, 0], [0, 1]], bool)
    assert sorted(polygon(mask).tolist()) == [[1, 1], [1, 2], [2, 1], [2, 2]]
    assert oriented_box(mask).tolist() == [[1, 1], [2, 1], [2, 2], [1, 2]]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(MASKS)
def test_a_polygon_holds_exactly_the_masks_pixels(mask):
    points = polygon(mask)
    assert [*points.min(0), *points.max(0)] == box_of(mask)
    assert abs(area(points)) == mask.sum()
    assert (filled(points, mask.shape) == mask).all()


@pytest.mark.parametrize("share", [0.02, 0.5, 0.9])
def test_hundreds_of_pieces_and_holes_make_one_polygon(share):
    mask = np.random.default_rng(0).random((150, 200)) < share
    assert (filled(polygon(mask), mask.shape) == mask).all()


@settings(max_examples=100, derandomize=True, deadline=None)
@given(MASKS)
def test_an_oriented_box_is_the_smallest_rectangle_round_every_pixel(mask):
    corners = np.concatenate([np.argwhere(mask)[:, ::-1] + step for step in np.ndindex(2, 2)])
    free, framed = oriented_box(mask), oriented_box(mask, (0, 0, *mask.shape[::-1]))
    assert area(free) == pytest.approx(np.prod(cv2.minAreaRect(corners.astype(np.float32))[1]), rel=1e-4)
    assert (framed > -1e-6).all() and (framed < np.array(mask.shape[::-1]) + 1e-6).all()
    for box in (free, framed):
        sides = np.stack([box[1] - box[0], box[3] - box[0]])
        shares = (corners - box[0]) @ sides.T / np.square(sides).sum(1)
        assert sides[0] @ sides[1] == pytest.approx(0, abs=1e-6) and np.abs(shares - 0.5).max() < 0.5 + 1e-6
