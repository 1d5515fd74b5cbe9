import numpy as np
import pytest
from click.testing import CliRunner
from drawn_sets import photo, put
from scenes import scenario

import synthgen
from synthgen import InputError, Scenario
from synthgen.cli import main


@pytest.fixture
def real(tmp_path):
    """Small cones, three times as many as there are large bricks; a fifth of the photos are empty."""
    rng = np.random.default_rng(0)
    put(tmp_path / "real/data.yaml", "names: [cone, brick, cat]\ntrain: images/train\ntest: images/test\n")
    for index in range(60):
        photo(tmp_path / f"real/images/train/{index}.jpg", (128, 128))
        sides = np.exp(rng.normal(0, 0.25, 4)) * (0.12, 0.12, 0.12, 0.3)
        rows = [f"{int(row == 3)} 0.5 0.5 {side} {side}\n" for row, side in enumerate(sides)]
        put(tmp_path / f"real/labels/train/{index}.txt", "".join(rows) * bool(index % 5))
    photo(tmp_path / "real/images/test/0.jpg", (128, 128))
    put(tmp_path / "real/labels/test/0.txt", "1 0.5 0.5 0.9 0.9\n" * 200)
    return tmp_path / "real"


def box_sizes(path, count):
    made = list(synthgen.stream(path, count=count))
    boxes, ids = np.concatenate([one.boxes for one in made]), np.concatenate([one.class_ids for one in made])
    return [len(one.boxes) for one in made], ids, np.log(np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(1)) / 128)


def test_the_fitted_scenario_renders_the_real_sets_shares_counts_and_sizes(real, solids, tmp_path, caplog):
    mix = [{"background": "clutter", "objects": {"count": 9}}, {"background": "floor"}]
    path = synthgen.fit(scenario(solids, mix=mix), real, tmp_path / "fitted.yaml")
    counts, ids, sizes = box_sizes(path, 120)
    assert set(counts) == {0, 4} and counts.count(0) == pytest.approx(24, abs=10)
    assert ids.mean() == pytest.approx(0.75, abs=0.06)
    assert np.exp([sizes[ids == i].mean() for i in (0, 1)]) == pytest.approx([0.3, 0.12], rel=0.1)
    assert sizes[ids == 1].std() == pytest.approx(0.25, abs=0.07)
    assert "no cat" in caplog.text and "- /" not in path.read_text()


def test_at_physical_scale_the_camera_moves(real, solids, tmp_path):
    cone = {"cone": {"models": solids["cone"], "units": "cm"}}
    given = scenario(cone, objects={"scale": "physical"}, camera={"distance": 0.1}, occluders={"count": 0})
    path = synthgen.fit(given, real, tmp_path / "fitted.yaml")
    assert Scenario.load(path).classes["cone"].size is None
    assert np.exp(box_sizes(path, 40)[2].mean()) == pytest.approx(0.12, rel=0.15)


def test_nothing_is_overwritten_and_foreign_classes_are_refused(real, tmp_path):
    with pytest.raises(InputError, match="already there"):
        synthgen.fit("waste", real, real / "data.yaml")
    done = CliRunner().invoke(main, ["fit", "waste", str(real), "-o", str(tmp_path / "out.yaml")])
    assert done.exit_code == 2 and "cone, brick, cat" in done.output and not (tmp_path / "out.yaml").exists()
