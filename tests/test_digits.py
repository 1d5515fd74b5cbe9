import gzip
import json
import struct
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import synthgen
from synthgen import InputError, Scenario
from synthgen.assets import mnist
from synthgen.run.gather import gather
from synthgen.sampling.digits import DigitSampler, inside, places


def sampler(*overrides, source="digits"):
    scenario = Scenario.load(source, overrides).resolved()
    return DigitSampler(scenario, gather(scenario, None))


def scenes(*overrides, source="digits"):
    made = sampler(*overrides, source=source)
    return [made.scene(index) for index in range(made.scenario.count)]


def write_idx(folder, pixels, labels):
    folder.mkdir(exist_ok=True)
    (folder / "my-images-idx3-ubyte").write_bytes(struct.pack(">4I", 0x803, *pixels.shape) + pixels.tobytes())
    (folder / "my-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 0x801, len(labels)) + bytes(labels))


def test_blender_gives_exactly_a_plain_array_composite(tmp_path):
    (tmp_path / "photos").mkdir()
    for number in range(3):
        noise = np.random.default_rng(number).integers(256, size=(64, 64, 3), dtype=np.uint8)
        Image.fromarray(noise).save(tmp_path / f"photos/{number}.png")
    scenario = Scenario.load("digits", [f"background={{images: {tmp_path / 'photos'}}}"])
    root = synthgen.generate(scenario, tmp_path / "set", count=60, workers=1, progress=False).root
    ink = np.frombuffer(gzip.decompress((mnist.SHIPPED / "images-idx3-ubyte.gz").read_bytes())[16:], np.uint8)
    classes = gzip.decompress((mnist.SHIPPED / "labels-idx1-ubyte.gz").read_bytes())[8:]
    y, x = np.mgrid[:64, :64] + 0.5
    white = (y > 14) & (y < 50) & (abs(x - 32) < 12 + (y - 14) * 14 / 36)
    for index in range(60):
        record = json.loads((root / f"records/{index:06d}.json").read_text())
        row = int(record["objects"][0]["model"].removeprefix("mnist:"))
        class_id, *box = map(float, (root / record["files"]["label"]["path"]).read_text().split())
        left, top = round(box[0] * 64 - 5), round(box[1] * 64 - 5)
        assert class_id == classes[row] and box[2:] == [10 / 64, 10 / 64]
        assert white[top - 1 : top + 11, left - 1 : left + 11].all()
        expected = np.array(Image.open(tmp_path / "photos" / record["sampled"]["background"]["image"]))
        expected[white] = 255
        fine = np.kron(ink.reshape(-1, 28, 28)[row], np.ones((10, 10)))
        expected[top : top + 10, left : left + 10] = (
            255 - np.floor(fine.reshape(10, 28, 10, 28).mean((1, 3)) + 0.5)[..., None]
        )
        assert np.array_equal(np.array(Image.open(root / record["files"]["image"]["path"])), expected)
    assert not synthgen.verify(root).problems


def test_sizes_corners_and_a_plain_colour_are_options():
    keys = ["image={width: 40, height: 30}", "digits={size: 14, corners: [[4, 4], [20, 4], [20, 20], [4, 20]]}"]
    (sample,) = synthgen.stream(Scenario.load("digits", [*keys, "background={color: '#102030'}"]), count=1)
    assert sample.boxes.tolist() == [[5, 5, 19, 19]] and sample.masks.sum() == 14 * 14
    outside = np.ones((30, 40), bool)
    outside[4:20, 4:20] = False
    assert (sample.image[outside] == (16, 32, 48)).all() and (sample.image[4, 4:20] == 255).all()


@pytest.mark.parametrize("count", [1, 2, 5, 10, 50])
def test_each_background_is_used_equally_for_each_class_in_each_split(count):
    used = Counter((one.split, one.class_id, one.photo) for one in scenes(f"background.count={count}"))
    assert len(used) == 3 * 10 * count and set(used.values()) == {50 // count}


@pytest.mark.parametrize(("images", "count"), [(1500, 37), (407, 7), (95, 3)])
def test_other_counts_are_as_even_as_can_be(images, count):
    made = [one for one in scenes(f"background.count={count}", f"count={images}") if one.split == "train"]
    photos = {one.photo for one in made}
    for part in [*([one for one in made if one.class_id == c] for c in range(10)), made[: len(made) // 10 * 10]]:
        assert np.ptp([sum(one.photo == photo for one in part) for photo in photos]) <= 1


def test_no_digit_is_in_two_splits_even_when_they_run_out(tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(60, 8, 8), dtype=np.uint8)
    write_idx(tmp_path, np.concatenate([pixels, pixels]), [*range(10)] * 12)
    made = sampler(f"mnist={tmp_path}")
    seen = {(made.assets.pixels[one.digit].tobytes(), one.split) for one in map(made.scene, range(600))}
    assert len(seen) == len({digit for digit, _ in seen}) == 60
    assert len({one.digit for one in scenes()}) == 1500


def test_the_background_moves_no_digit():
    def fronts(*overrides):
        return [(one.split, one.digit, one.left, one.top) for one in scenes("count=90", *overrides)]

    assert fronts() == fronts("background={color: black}") == fronts("background={pool: C, count: 2}")
    assert fronts() != fronts("seed=1")


def test_places_are_uniform():
    made = sampler()
    counts = Counter((one.top, one.left) for one in map(made.scene, range(6000)))
    expected = 6000 / len(made.places)
    chi2 = sum((counts[tuple(place)] - expected) ** 2 / expected for place in made.places.tolist())
    assert abs(chi2 - len(made.places)) < 4 * np.sqrt(2 * len(made.places))


@given(st.lists(st.tuples(st.integers(0, 16), st.integers(0, 16)), min_size=3, max_size=5), st.integers(2, 20))
def test_the_places_are_all_those_with_white_all_round(corners, size):
    white = inside(np.array(corners, float), 16, 16)
    starts = range(1, 16 - size)
    fitting = [[y, x] for y in starts for x in starts if white[y - 1 : y + size + 1, x - 1 : x + size + 1].all()]
    assert places(white, size, 1).tolist() == fitting


def test_pools_share_no_photo_and_no_panorama(data):
    keys = [f"background={{images: {data / 'backgrounds'}, views: 'panorama_*', count: 50}}"]
    pools = [sampler(*keys, f"background.pool={pool}").assets.photos for pool in [*"ABCDE", "rest"]]
    assert len({photo for pool in pools for photo in pool}) == 300
    sites = [{Path(photo).stem[:-2] for photo in pool if "panorama" in photo} for pool in pools]
    assert sum(map(len, sites)) == len(set().union(*sites)) > 3


def test_the_shared_scenario_uses_the_users_files(data):
    made = scenes(source=data.parent / "scenarios/digits.yaml")
    assert Counter(one.split for one in made) == {"train": 500, "val": 500, "test": 500}
    assert len({one.photo for one in made}) == 10 and max(one.digit for one in made) > 5000


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("digits.size=40", "fit nowhere"),
        ("background={pool: A, count: 101}", "only 100"),
        ("background.images=nowhere", "no such file"),
        ("background.kind=clutter", "kind is one of"),
        ("lighting.count=1", "no use for lighting"),
        ("mnist=nowhere", "no such folder"),
        ("digit.size=3", "nearest is `digits`"),
        ("engine=cycles", "raster"),
    ],
)
def test_bad_keys_are_refused(override, message):
    with pytest.raises(InputError, match=message):
        sampler(override)


def test_bad_idx_files_are_named(tmp_path):
    with pytest.raises(InputError, match="holds no MNIST"):
        mnist.read(str(tmp_path))
    write_idx(tmp_path, np.zeros((3, 4, 4), np.uint8), [0, 1])
    with pytest.raises(InputError, match=r"my-labels.*a label from 0 to 9 for each"):
        mnist.read(str(tmp_path))
    (tmp_path / "my-images-idx3-ubyte").write_bytes(struct.pack(">4I", 0x803, 3, 4, 4))
    with pytest.raises(InputError, match=r"my-images.*cannot be read"):
        mnist.read(str(tmp_path))
