import json
from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
import pytest
import torch
from click.testing import CliRunner
from PIL import Image

import synthgen
from synthgen import InputError, Sample
from synthgen.adapt import methods, networks, survival, translation, translator
from synthgen.adapt.settings import Settings, named
from synthgen.cli import main

TINY = Settings(steps=4, side=32, crop=32, width=8, blocks=2, critic_layers=2, rate=1e-3)
BEFORE, AFTER = ((30, 50, 130), (220, 220, 90)), ((130, 40, 30), (110, 230, 230))  # ground and disc


@pytest.fixture(autouse=True)
def one_thread():
    """Tiny convolutions gain nothing from more, and lose much on a busy machine."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def disc(seed, colors):
    rng = np.random.default_rng(seed)
    (x, y), radius = rng.integers(9, 23, 2).tolist(), int(rng.integers(5, 8))
    pixels = cv2.circle(np.full((32, 32, 3), colors[0], np.uint8), (x, y), radius, colors[1], -1, cv2.LINE_AA)
    return pixels, np.array([x + 0.5, y + 0.5, 2 * radius + 1, 2 * radius + 1]) / 32


@pytest.fixture(scope="module")
def domains(tmp_path_factory):
    """Labelled discs, and other, unlabelled discs in other colours."""
    root = tmp_path_factory.mktemp("domains")
    for name in ("drawn/images/train", "drawn/labels/train", "real"):
        (root / name).mkdir(parents=True)
    (root / "drawn/data.yaml").write_text("train: images/train\nnames: [disc]\nsynthetic: true")
    for seed in range(24):
        pixels, box = disc(seed, BEFORE)
        Image.fromarray(pixels).save(root / f"drawn/images/train/{seed}.png")
        (root / f"drawn/labels/train/{seed}.txt").write_text("0 {} {} {} {}\n".format(*box))
        Image.fromarray(disc(100 + seed, AFTER)[0]).save(root / f"real/{seed}.png")
    return root / "drawn", root / "real"


@pytest.mark.parametrize("method", ["cyclegan", "cut"])
def test_each_method_learns_a_known_change_of_colours(domains, tmp_path, method):
    done = translation.adapt(*domains, tmp_path, replace(TINY, method=method, steps=250))
    translate = translator.Translator(tmp_path / "translator")
    for seed in range(200, 205):  # discs that neither set has
        source, wanted = disc(seed, BEFORE)[0], disc(seed, AFTER)[0].astype(float)
        made, inside = translate(source), wanted[..., 2] > 220
        # Instance norm hides much of a flat colour's offset from the critic, so CUT keeps a quarter of the gap.
        assert abs(made - wanted).mean() < abs(source - wanted).mean() * {"cyclegan": 0.2, "cut": 0.4}[method]
        assert abs(made - wanted)[inside].mean() < abs(source - wanted)[inside].mean() / 2
    written, sources = synthgen.Dataset(tmp_path), synthgen.Dataset(domains[0])
    assert done.usable and written.synthetic and written.names == ["disc"] and len(written) == 24
    assert all(np.allclose(new.boxes, old.boxes) for new, old in zip(written, sources))


@pytest.mark.parametrize("method", ["cyclegan", "cut"])
def test_a_stopped_training_resumes_to_the_same_weights(domains, tmp_path, monkeypatch, method):
    monkeypatch.setattr(translator, "SAVE_SECONDS", 0)
    monkeypatch.setattr(methods, "HISTORY", 2)
    settings, steps = replace(TINY, method=method, steps=7), []

    def stop(step):
        if step == 4:
            raise KeyboardInterrupt

    translator.fit(*domains, tmp_path / "whole", settings)
    with pytest.raises(KeyboardInterrupt):
        translator.fit(*domains, tmp_path / "parts", settings, on_step=stop)
    for _ in range(2):
        translator.fit(*domains, tmp_path / "parts", settings, on_step=steps.append)
    whole, parts = (translator.Translator(tmp_path / name).generator.state_dict() for name in ("whole", "parts"))
    assert steps == [5, 6, 7] and all(torch.equal(whole[key], parts[key]) for key in whole)
    with pytest.raises(InputError, match="other steps"):
        translator.fit(*domains, tmp_path / "parts", replace(settings, steps=8))


@pytest.mark.parametrize("method", ["cyclegan", "cut"])
def test_the_default_networks_are_the_papers(method):
    with torch.device("meta"):
        settings = named("paper", method)
        generator, critic, image = networks.Generator(settings), networks.critic(settings), torch.empty(1, 3, 256, 256)
        assert generator(image).shape == image.shape and critic(image).shape == (1, 1, 30, 30)
    sizes = [sum(each.numel() for each in network.parameters()) for network in (generator, critic)]
    assert sizes == [11_378_179, 2_764_737]


def test_patch_nce_is_a_cross_entropy_over_the_places_of_one_image():
    queries, keys = torch.randn(2, 2, 5, 8, generator=torch.Generator().manual_seed(0))
    cosines = torch.cosine_similarity(queries[:, :, None], keys[:, None], dim=3)
    expected = torch.nn.functional.cross_entropy(cosines.flatten(0, 1) / 0.07, torch.arange(5).repeat(2))
    assert methods.patch_nce(queries, keys).item() == pytest.approx(expected.item(), rel=1e-4)


def test_recoloured_objects_survive_and_erased_moved_or_faded_ones_do_not(waste_set):
    kept, paler, lost, faded = [], [], [], []
    samples = list(synthgen.Dataset(waste_set))[:8]
    for sample, other in pairwise(samples):
        erased = np.where(
            cv2.dilate(sample.masks.any(0).astype(np.uint8), np.ones((9, 9)))[..., None], other.image, sample.image
        )
        smaller = cv2.resize(255 - sample.image[..., ::-1], (256, 192), interpolation=cv2.INTER_AREA)
        for source in (sample, replace(sample, record=None)):
            kept += survival.scores(source, smaller)
            paler += survival.scores(source, 128 + smaller // 2)
            lost += survival.scores(source, np.roll(sample.image, (25, 25), (0, 1)))
        lost += survival.scores(sample, erased)
        faded += survival.scores(sample, 110 + sample.image // 6)
    assert min(paler) > 0.6 and max(faded) < survival.LEAST
    assert min(kept) > 0.8 and np.mean(np.array(lost) < survival.LEAST) > 0.9


def test_a_box_at_the_edge_or_under_a_pixel_gets_a_score():
    pixels = disc(0, BEFORE)[0]
    boxes = np.array([[0, 0, 32, 32], [31.9, 31.9, 32, 32], [5, 5, 5, 5]], np.float32)
    scores = survival.scores(Sample(pixels, boxes, np.zeros(3, int), ["a"], 0, "train"), pixels)
    assert scores[0] == 1 and np.isfinite(scores).all()


def test_images_whose_objects_were_lost_are_left_out(domains, tmp_path, monkeypatch):
    def erase_on_the_left(_, pixels):
        return np.zeros_like(pixels) if np.nonzero(pixels[..., 0] > 200)[1].mean() < 15.5 else pixels

    monkeypatch.setattr(translator.Translator, "__call__", erase_on_the_left)
    translation.adapt(*domains, tmp_path, TINY)
    right = {f"{seed}.png" for seed in range(24) if disc(seed, BEFORE)[1][0] > 0.5}
    assert {item.image.name for item in synthgen.Dataset(tmp_path).items()} == right and 0 < len(right) < 24
    assert {
        row["image"] for row in json.loads((tmp_path / "survival.json").read_text())["images"] if row["kept"]
    } == right


def test_the_command_says_when_nothing_survived_and_can_reuse_its_model(domains, tmp_path):
    command = ["adapt", *map(str, domains), "--size", "cpu", "--steps", "1", "--side", "32", "-o"]
    result = CliRunner().invoke(main, [*command, str(tmp_path / "a"), "--least", "1"])
    assert result.exit_code == 1 and "Kept 0 of 24" in result.output and not (tmp_path / "a/data.yaml").exists()
    again = [str(tmp_path / "b"), "--least", "-1", "--translator", str(tmp_path / "a/translator")]
    assert "Kept 24 of 24" in CliRunner().invoke(main, command + again).output
    assert not (tmp_path / "b/translator").exists()


def test_only_the_training_photos_are_learnt_from(data):
    assert {path.parent.name for path in translator.folders.images_of(data / "bottles")} == {"train"}


def test_bad_input_is_refused_before_training(domains, tmp_path):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/a.jpg").write_text("no image")
    for call, message in [
        (lambda: translation.adapt(domains[0], tmp_path / "broken", tmp_path / "out", TINY), r"a\.jpg"),
        (lambda: translation.adapt(*domains, tmp_path / "broken", TINY), "other data"),
        (lambda: translation.adapt(*domains, domains[0], TINY), "overlaps"),
        (lambda: translation.adapt(*domains, tmp_path / "new", TINY, least=2), "least"),
        (lambda: named("cpu", steps=0), "steps"),
        (lambda: Settings(side=64), "crop"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
