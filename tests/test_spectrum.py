import json

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import synthgen
from synthgen import InputError
from synthgen.adapt.spectra import dct
from synthgen.cli import main


def folder_of(path, images):
    path.mkdir(parents=True)
    for number, pixels in enumerate(images):
        Image.fromarray(pixels).save(path / f"{number}.png")
    return path


def noise(count=4):
    return list(np.random.default_rng(0).integers(256, size=(count, 64, 64, 3), dtype=np.uint8))


@given(st.integers(1, 7), st.integers(1, 7), st.integers(0, 99))
def test_the_transform_is_equation_5_1(height, width, seed):
    image = np.random.default_rng(seed).random((height, width))
    for (ky, kx), value in np.ndenumerate(dct(image)):
        terms = [
            grey * np.cos(np.pi * kx / width * (x + 0.5)) * np.cos(np.pi * ky / height * (y + 0.5))
            for (y, x), grey in np.ndenumerate(image)
        ]
        assert value == pytest.approx(2 * sum(terms), abs=1e-9)


def test_stripes_peak_at_their_frequency_and_opposite_phases_do_not_cancel(tmp_path):
    wave = np.tile(100 * np.cos(np.pi * 20 / 64 * (np.arange(64) + 0.5)), (64, 1))
    across = folder_of(tmp_path / "across", [(128 + sign * wave).astype(np.uint8) for sign in (1, -1)])
    down = folder_of(tmp_path / "down", [(128 + wave.T).astype(np.uint8)])
    spectra = synthgen.spectrum(across, down, side=64)
    assert spectra.first.mean[0, 20] == pytest.approx(100 * 64 * 64, rel=0.01)
    assert spectra.second.mean[20, 0] == pytest.approx(100 * 64 * 64, rel=0.01)
    assert spectra.first.radial[2:].argmax() + 2 == 20


def test_the_default_filter_is_the_thesis_kernel():
    point = np.zeros((5, 5, 3), np.uint8)
    point[2, 2] = 160
    assert np.array_equal(synthgen.low_pass(point)[..., 0], np.pad(np.outer([1, 2, 1], [1, 2, 1]) * 10, 1))


def test_the_commands_show_that_a_filter_takes_out_high_frequencies(tmp_path):
    sharp, soft, out = folder_of(tmp_path / "<b>sharp", noise()), tmp_path / "soft", tmp_path / "out"
    for arguments in (["filter", sharp, "-o", soft], ["spectrum", soft, sharp, "-o", out, "--side", 64]):
        result = CliRunner().invoke(main, list(map(str, arguments)))
        assert result.exit_code == 0, result.output
    ratios = json.loads((out / "spectra.json").read_text())["ratios"]
    assert ratios["low"] > 0.9 and ratios["high"] < 0.3
    assert "<b>sharp" not in (out / "spectra.html").read_text() and Image.open(out / "spectra.png").size == (136, 64)


def test_a_filtered_data_set_keeps_its_labels_and_its_kind(tmp_path):
    for name, text in {
        "labels/val/0.txt": "1 0.5 0.25 0.2 0.1\n",
        "data.yaml": "val: images/val\nnames: [a, b]",
    }.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text(text)
    folder_of(tmp_path / "in/images/val", noise(1))
    copy = synthgen.Dataset(synthgen.filter_images(tmp_path / "in", tmp_path / "out", 2))
    assert (copy.names, copy.synthetic, copy.items("val")[0].label.read_text().split()[0]) == (["a", "b"], False, "1")
    assert np.array_equal(copy[0].boxes, synthgen.Dataset(tmp_path / "in")[0].boxes)
    assert copy[0].image.std() < noise(1)[0].std() / 4


def test_nothing_is_overwritten_and_bad_input_is_refused(tmp_path):
    photos, other = folder_of(tmp_path / "photos", noise()), folder_of(tmp_path / "other", noise(1))
    synthgen.filter_images(photos, tmp_path / "out")
    (tmp_path / "empty").mkdir()
    for call, message in [
        (lambda: synthgen.filter_images(photos, other), "other data"),
        (lambda: synthgen.filter_images(photos, photos / "inner"), "overlaps"),
        (lambda: synthgen.filter_images(photos, tmp_path / "out", 2), "other sigma"),
        (lambda: synthgen.filter_images(photos, tmp_path / "new", float("nan")), "sigma"),
        (lambda: synthgen.spectrum(photos, photos, side=16).write(other), "other data"),
        (lambda: synthgen.spectrum(photos, tmp_path / "empty"), "holds no images"),
        (lambda: synthgen.spectrum(photos, tmp_path / "nowhere"), "no such"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    assert [path.name for path in other.iterdir()] == ["0.png"]
