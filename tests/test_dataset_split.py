import shutil
from collections import Counter

import numpy as np
import pytest
from click.testing import CliRunner
from drawn_sets import ODD_NAMES, contents, generated_set, photo, put
from hypothesis import given, settings
from hypothesis import strategies as st

from synthgen import InputError, verify
from synthgen.cli import main
from synthgen.dataset.split import deal, split


@pytest.fixture
def flat(tmp_path):
    """By their first rows: 20, 10 and 5 images of three classes, and 5 empty ones."""
    for place, first in enumerate([0] * 20 + [1] * 10 + [2] * 5 + [None] * 5):
        photo(tmp_path / f"flat/images/{place}.jpg")
        if first is not None:
            put(tmp_path / f"flat/labels/{place}.txt", f"\ufeff{first} .5 .5 .2 .2\r\n3 .1 .1 .3 .1 .2 .3\r\n")
    put(tmp_path / "flat/classes.txt", "\n".join(ODD_NAMES))
    return tmp_path / "flat"


def test_a_flat_folder_is_split_by_each_images_first_label(flat, tmp_path):
    before = contents(flat)
    made = split(flat, tmp_path / "out")
    firsts = Counter((item.split, *made.labels(item).class_ids[:1]) for item in made.items())
    for first, fifth in [((0,), 4), ((1,), 2), ((2,), 1), ((), 1)]:
        assert [firsts[name, *first] for name in ("train", "val", "test")] == [3 * fifth, fifth, fifth]
    assert made.names == ODD_NAMES and verify(made) and contents(flat) == before
    assert next(made.root.glob("labels/*/0.txt")).read_bytes() == b"0 .5 .5 .2 .2\n3 .1 .1 .3 .1 .2 .3\n"


def test_the_seed_decides(flat, tmp_path):
    first, again, other = (contents(split(flat, tmp_path / str(n), seed=seed).root) for n, seed in enumerate([0, 0, 1]))
    assert first == again and first.keys() != other.keys()


def test_copies_of_a_photo_stay_together_and_like_names_stay_apart(flat, tmp_path):
    for place in range(20):
        (flat / f"images/more{place}").mkdir()
        shutil.copy(flat / "images/0.jpg", flat / f"images/more{place}/0.jpg")
    made = split(flat, tmp_path / "out")
    assert len(made) == 60 and len({item.split for item in made.items() if item.image.stem[0] == "0"}) == 1


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 40), min_size=1, max_size=12), st.integers(0, 99))
def test_each_class_is_within_an_image_of_its_shares_and_is_trained_on(sizes, seed):
    strata = [[[(class_id, place)] for place in range(size)] for class_id, size in enumerate(sizes)]
    places = dict(deal(strata, (60, 20, 20), seed))
    counts = Counter((class_id, name) for (class_id, _), name in places.items())
    assert len(places) == sum(sizes)
    for class_id, size in enumerate(sizes):
        own = np.array([counts[class_id, name] for name in ("train", "val", "test")])
        assert own[0] and np.abs(own - np.multiply(size, (0.6, 0.2, 0.2))).max() < 1


def test_a_generated_set_stays_marked(tmp_path):
    made = split(generated_set(tmp_path / "set"), tmp_path / "out", (1, 1, 0))
    assert made.synthetic and made.augment == (False, True, False) and made.splits == ["train", "val"]


def test_bad_input_writes_nothing(flat, tmp_path):
    with pytest.raises(InputError, match="shares"):
        split(flat, tmp_path / "out", (60, -20, 20))
    put(flat / "labels/3.txt", "0 .5")
    with pytest.raises(InputError, match=r"3\.txt:1"):
        split(flat, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_command_writes_in_the_working_directory_once(flat, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "flat-split: train 24, val 8, test 8" in CliRunner().invoke(main, ["split", "flat"]).stdout
    again = CliRunner().invoke(main, ["split", "flat"])
    assert again.exit_code == 2 and "already holds other data" in again.stderr
