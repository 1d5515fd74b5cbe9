"""What is drawn at random, before any render."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import scenario, scenes

from synthgen.labels import masks
from synthgen.sampling import poisson
from synthgen.sampling.streams import deal, dealt
from synthgen.spec import schema
from synthgen.spec.distributions import Within, draw_whole, draws

seeds = st.integers(0, 2**32)


@given(st.lists(st.floats(0.01, 100), min_size=1, max_size=6), st.integers(0, 10**8))
def test_every_prefix_of_a_deal_is_near_its_shares(weights, turns):
    had, (party, rank) = np.array(dealt(weights, turns)), deal(weights, turns)
    assert had.sum() == turns and np.abs(had - turns * np.divide(weights, sum(weights))).max() <= len(weights) / 2
    assert rank == had[party] and (dealt(weights, turns + 1) - had).tolist() == np.eye(len(weights))[party].tolist()


@given(seeds, st.integers(2, 12), st.floats(5, 40))
def test_poisson_points_keep_their_distance(seed, count, spacing):
    size = np.array([400.0, 300.0])
    points = poisson.scatter(count, size, spacing, np.random.default_rng(seed)) * size
    apart = np.linalg.norm(points[:, None] - points, axis=2) + 1e9 * np.eye(count)
    assert apart.min() >= spacing - 1e-6 and (points >= 0).all() and (points <= size).all()


def test_a_few_poisson_points_favour_no_part_of_the_frame():
    rng = np.random.default_rng(0)
    points = np.concatenate([poisson.scatter(2, np.array([100.0, 100.0]), 35, rng) for _ in range(800)])
    counts = np.histogram2d(*points.T, 4, [[0, 1], [0, 1]])[0]
    assert ((counts - 100) ** 2 / 100).sum() < 37.7  # chi-squared, 15 degrees of freedom, p = 0.001


@given(seeds, st.floats(0.1, 4), st.floats(0, 4), st.sampled_from(["range", "log_uniform", "normal", "choice"]))
def test_a_distribution_keeps_to_its_limits(seed, low, span, kind):
    ends = [low, low + span]
    typed = {"range": ends, "normal": {"normal": {"mean": low, "sd": 3, "min": low, "max": ends[1]}}}
    values = draws(Within(0, 10).check(typed.get(kind, {kind: ends})), np.random.default_rng(seed), 50)
    assert low - 1e-9 <= values.min() and values.max() <= low + span + 1e-9


def test_a_whole_range_includes_both_ends_equally():
    rng = np.random.default_rng(0)
    assert np.bincount([draw_whole([1, 3], rng) for _ in range(3000)])[1:] == pytest.approx([1000] * 3, abs=90)


@given(seeds, st.integers(0, 5), st.integers(0, 5))
def test_a_mask_reads_back(seed, left, top):
    whole = np.zeros((9, 11), bool)
    whole[top:, left:] = np.random.default_rng(seed).random((9 - top, 11 - left)) < 0.6
    assert np.array_equal(masks.decode(masks.encode(whole[top:, left:], left, top, 9, 11), 9, 11), whole)


@pytest.mark.parametrize(("rotation", "variance"), [("uniform", 1 / 3), ("euler", 1 / 2)])
def test_uniform_rotations_favour_no_axis_and_euler_angles_do(solids, rotation, variance):
    made = scenes(solids, 100, background="sky", occluders={"count": 0}, objects={"count": 6, "rotation": rotation})
    squares = np.mean([one.rotation**2 for scene in made for one in scene.objects], 0)
    assert squares.max() == pytest.approx(variance, abs=0.05)


def test_upright_objects_point_at_the_sky(solids):
    for scene in scenes({"cone": {"models": solids["cone"], "up": "z"}}, objects={"rotation": "upright", "count": 2}):
        assert [one.rotation[:, 2] @ scene.camera.up for one in scene.objects] == pytest.approx([1, 1])


def test_classes_come_in_their_shares_and_may_override_the_placement(solids):
    classes = {"brick": {"models": solids["brick"], "share": 3, "size": 0.1, "depth": 2}, "cone": solids["cone"]}
    made = scenes(classes, 100, background="sky", objects={"count": 1, "size": 0.5}, camera={"fov": 20})
    bricks, cones = ([scene.objects[0] for scene in made if scene.objects[0].class_id == i] for i in (0, 1))
    assert len(bricks) == pytest.approx(75, abs=2)
    assert bricks[0].position[2] == 2 and bricks[0].radius / cones[0].radius == pytest.approx(0.2, rel=0.01)


@pytest.mark.parametrize(
    "change", [{"background": "sky"}, {"lighting": {"count": 3}}, {"occluders": {"count": 7}}, {"effects": []}]
)
def test_changing_one_concern_moves_no_object(change):
    for one, other in zip(scenes(count=6, background="clutter"), scenes(count=6, **{"background": "clutter"} | change)):
        places = [[(each.model, *each.position, *each.rotation.ravel()) for each in s.objects] for s in (one, other)]
        assert places[0] == places[1]


def test_a_key_that_is_set_holds_in_every_set_up_of_the_default_recipe():
    mix = scenario(objects={"count": 2}, occluders={"count": 0}, effects=[], camera={"roll": 0}).resolved().mix
    assert len(mix) > 1
    for one in mix:
        assert (one.objects.count, one.objects.empty, one.occluders.count, one.effects) == (2, 0, 0, [])
        assert one.camera.roll == 0


def test_resolving_twice_changes_nothing():
    once = scenario(background="shelf", lighting={"ambient": 0.3}).resolved()
    assert once.resolved().model_dump() == once.model_dump()


def test_a_users_models_are_not_mirrored_recoloured_or_crushed(solids):
    assert dict(scenario(solids).resolved().augment) == {"mirror": False, "hue": False, "zoom": True}
    objects = [one for scene in scenes(solids) for one in scene.objects]
    assert len({one.model for one in objects}) == 2
    assert all(np.linalg.det(one.rotation) > 0 and one.paint.hue == one.wear.amount == 0 for one in objects)


def test_the_schema_is_up_to_date():
    assert json.loads(schema.PATH.read_text()) == schema.build(), "run python -m synthgen.spec.schema"
