"""Users' photos, as backgrounds and as textures."""

import json
import tracemalloc

import model_files as make
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import synthgen
from synthgen.assets import images, library

UPRIGHT = np.array([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (255, 255, 255)]], np.uint8).repeat(48, 0).repeat(64, 1)
# How a camera stores an upright picture under each EXIF orientation.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def turned(path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(STORED[orientation](UPRIGHT)).save(path, exif=exif, quality=95)
    return path


def quarters(pixels):
    height, width = pixels.shape[:2]
    return pixels[height // 4 :: height // 2, width // 4 :: width // 2, :3][:2, :2].astype(int)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
def test_every_exif_orientation_is_turned_upright(tmp_path, suffix):
    for orientation in STORED:
        pixels = images.read_image(turned(tmp_path / f"photo{suffix}", orientation))
        assert pixels.shape == (96, 128, 4) and np.abs(quarters(pixels) - quarters(UPRIGHT)).max() < 8, orientation


@given(st.integers(0, 65535), st.sampled_from([".png", ".tiff"]))
def test_sixteen_bits_keep_their_brightness(tmp_path_factory, level, suffix):
    path = tmp_path_factory.getbasetemp() / f"grey{suffix}"
    Image.fromarray(np.full((4, 4), level, np.uint16)).save(path)
    assert images.read_image(path)[0, 0].tolist() == pytest.approx([level / 257] * 3 + [255], abs=0.51)


def test_public_photos_have_their_size_and_colour(data):
    cases = json.loads((data / "formats/cases.json").read_bytes())
    photos = {name: case for name, case in cases.items() if "img_" in name}
    assert len(photos) == 14
    for name, case in photos.items():
        pixels = images.read_image(data / "formats" / case["file"])
        assert list(pixels.shape[1::-1]) == case["size"], name
        assert pixels[..., :3].mean((0, 1)) == pytest.approx(case["mean_rgb"], abs=3), name


@pytest.fixture
def album(tmp_path):
    """One picture saved in several ways, among strays."""
    album = tmp_path / "album [2024]"
    for stray in (".DS_Store", "._IMG.JPG", "Thumbs.db", "notes.txt", "__MACOSX/IMG.JPG"):
        make.write(album / stray, "no image")
    turned(album / "IMG.JPG", 6)
    picture = Image.fromarray(UPRIGHT)
    picture.convert("CMYK").save(album / "print.jpeg", quality=95)
    picture.convert("P").save(album / "palette.PNG")
    picture.save(album / "web.webp", lossless=True)
    picture.save(album / "scan.TIF", compression="tiff_lzw")
    return album


@pytest.mark.parametrize("engine", ["raster", "cycles"])
def test_an_awkward_album_gives_upright_backgrounds(album, engine):
    keys = {"background": {"kind": "images", "images": album, "crop": 1}, "objects": {"count": 0}, "engine": engine}
    scenario = make.plain({"can": "builtin:aerosol"}, **keys, cycles={"samples": 1, "denoise": False})
    samples = list(synthgen.stream(scenario, count=30, workers=1))
    assert len({sample.record["sampled"]["background"]["image"] for sample in samples}) == 5
    assert max(np.abs(quarters(sample.image) - quarters(UPRIGHT)).max() for sample in samples) < 8


def test_an_awkward_album_gives_upright_textures(album):
    files = library.ImageFiles([str(album)])
    tiles = [quarters(library.tile(files[index])) for index in range(len(files))]
    assert len(tiles) == 5 and np.abs(np.array(tiles) - quarters(UPRIGHT)).max() < 8


def test_grey_shows_through_a_transparent_photo(tmp_path):
    tile = library.tile(str(make.halves(tmp_path / "logo.png", right=make.CLEAR)))
    assert quarters(tile)[0].tolist() == [[255, 0, 0], [128, 128, 128]]


def test_check_names_every_bad_photo(album):
    make.write(album / "empty.png", "")
    make.write(album / "page.jpg", "<html>")
    make.write(album / "cut.jpg", (album / "print.jpeg").read_bytes()[:-400])
    with pytest.raises(synthgen.InputError) as refusal:
        synthgen.check(make.plain({"can": "builtin:aerosol"}, background={"kind": "images", "images": album}))
    assert [line.partition(": ")[0] for line in str(refusal.value).splitlines()] == [
        str(album / name) for name in ("cut.jpg", "empty.png", "page.jpg")
    ]


def test_a_folder_costs_a_few_bytes_a_photo(tmp_path):
    for number in range(3000):
        (tmp_path / f"IMG_{number:05d}.jpg").touch()
    tracemalloc.start()
    files = library.ImageFiles([str(tmp_path)])
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert files[2999].endswith("IMG_02999.jpg") and held < 40 * len(files)
