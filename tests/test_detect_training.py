"""Real training runs on small images of coloured rectangles."""

import copy
import json
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from detect_data import QUICK, command, shapes, snapshot, trained
from test_detect_models import NAMES, as_input, random_batch

from synthgen import InputError
from synthgen.detect import checkpoints, devices, evaluate, learning, loop, schedule, train
from synthgen.detect.batches import Feed
from synthgen.detect.lanes import sharing_cores
from synthgen.detect.learning import Learner
from synthgen.detect.network import Network
from synthgen.detect.recipes import RECIPES

DEFAULT = RECIPES["default"]


def weights(run):
    return checkpoints.load(run).weights


def same(first, second):
    return all(torch.equal(first[key], second[key]) for key in first)


def scripted_scores(monkeypatch, scores):
    """Validation gives these pairs of mAP50 and mAP50-95. Returns the weights that each was given to."""
    scores, seen = iter(scores), []

    def validate(self):
        seen.append({key: value.clone() for key, value in self.learner.average.state_dict().items()})
        return dict(zip(("map50", "map50_95"), next(scores)))

    monkeypatch.setattr(loop.Loop, "_validate", validate)
    return seen


def test_a_tiny_model_learns_from_scratch(tmp_path_factory):
    run, data = trained(tmp_path_factory)
    assert evaluate(run, data, "test").map50 > 0.9
    history = run.record["history"]
    assert history[-1]["box_loss"] < 0.6 * history[0]["box_loss"]
    assert {file.name for file in run.folder.glob("[!.]*.*")} == {
        "model.pt",
        "run.json",
        "history.csv",
        "training.html",
    }
    assert (run.folder / "training.html").read_text().count("<svg") == 5
    assert json.loads((run.folder / "run.json").read_text())["train"][0]["images"] == 128


@pytest.mark.slow
def test_an_anchor_free_model_learns_from_scratch(tmp_path):
    data = shapes(tmp_path / "data", train=128, test=40)
    assert evaluate(train(data, tmp_path / "run", model="yolov5nu", weights="none", epochs=40), data).map50 > 0.9


@pytest.mark.slow
def test_coco_weights_learn_real_bottles_in_a_few_epochs(data, tmp_path):
    run = train(data / "bottles", tmp_path / "run", weights=data / "weights/yolov5n.pt", imgsz=256, epochs=12)
    assert evaluate(run, data / "bottles").map50 > 0.9


def test_going_on_adds_a_class_and_photos_labelled_for_it_alone_spare_the_others(tmp_path_factory, tmp_path):
    """The new set shows red and blue without labels. Were they background, the model would lose them."""
    earlier, _ = trained(tmp_path_factory)
    colours = ("green", "blue", "red")
    partly = shapes(tmp_path / "partly", ["green"], drawn=colours, seed=1, train=128)
    first = shapes(tmp_path / "first", ["blue", "red"], seed=2, train=16)
    run = train([partly, first], tmp_path / "run", weights=earlier, epochs=12)
    assert checkpoints.load(run).names == ["red", "blue", "green"]
    result = evaluate(run, shapes(tmp_path / "all", colours, seed=3, test=40))
    assert min(score.recall for score in result.classes) > 0.75 and result.map50 > 0.85


def test_a_frozen_backbone_stays_as_it_was(tmp_path_factory, tmp_path):
    earlier, _ = trained(tmp_path_factory)
    data, before = shapes(tmp_path / "data"), weights(earlier)
    checkpoints.save(tmp_path / "general.pt", replace(checkpoints.load(earlier), pretrained=True))
    general = {"weights": tmp_path / "general.pt"}
    for count, options in ((10, {"freeze": True}), (DEFAULT.frozen_layers, general), (0, {})):
        after = weights(train(data, tmp_path / str(count), **QUICK | {"weights": earlier, "epochs": 2} | options))
        moved = {int(key.split(".")[1]) for key in before if not torch.equal(before[key], after[key])}
        assert min(moved) == count
    with pytest.raises(InputError, match="needs pretrained weights"):
        train(data, tmp_path / "scratch", **QUICK, freeze=True)


def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(tmp_path):
    data, out = shapes(tmp_path / "data", train=20), tmp_path / "killed"
    words = ["train", data, "-o", out, "--weights", "none", "--epochs", 8, "--batch", 4]
    with subprocess.Popen([sys.executable, "-m", "synthgen", *map(str, words)], stderr=subprocess.DEVNULL) as process:
        while not (out / "model.pt").exists() and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert json.loads((out / "run.json").read_text())["ended_by"] is None
    assert "Resuming after epoch" in command(*words).stderr
    whole = train(data, tmp_path / "whole", weights="none", epochs=8, batch=4)
    assert same(weights(out), weights(whole)) and not (out / "resume.pt").exists()
    before = snapshot(out)
    assert "already holds this run" in command(*words).stderr and snapshot(out) == before


def test_changing_one_digit_in_a_label_file_changes_the_next_run(tmp_path):
    data = shapes(tmp_path / "data")
    options = QUICK | {"epochs": 2, "recipe": replace(DEFAULT, calm_share=1.0)}
    first, again = (weights(train(data, tmp_path / name, **options)) for name in ("first", "again"))
    label = data / "labels/train/0.txt"
    label.write_text(str(1 - int(label.read_text()[0])) + label.read_text()[1:])
    assert same(first, again) and not same(first, weights(train(data, tmp_path / "fixed", **options)))
    with pytest.raises(InputError, match="differs in its train images or labels"):
        train(data, tmp_path / "first", **options)
    assert same(first, weights(tmp_path / "first"))


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    data = shapes(tmp_path / "data")
    before = snapshot(data)
    with pytest.raises(InputError, match="is not empty"):
        train(data, data, **QUICK)
    assert snapshot(data) == before


@pytest.mark.parametrize("epochs", [None, 1000])
def test_time_fits_the_whole_schedule_in(epochs, tmp_path, monkeypatch):
    """On a clock that moves two seconds with each batch."""
    mosaics, now, learn, start = [], [1.0], Learner.learn, Feed._start
    monkeypatch.setattr(schedule, "monotonic", lambda: now[0])
    monkeypatch.setattr(Learner, "learn", lambda *given: (learn(*given), now.__setitem__(0, now[0] + 2)))
    monkeypatch.setattr(Feed, "_start", lambda *given: (mosaics.append(given[-1]), start(*given))[1])
    recipe = replace(DEFAULT, calm_share=0.3)
    options = QUICK | {"epochs": epochs, "time": 1, "began": 1.0, "recipe": recipe}
    record = train(shapes(tmp_path / "data", train=8), tmp_path / "run", **options).record
    assert record["ended_by"] == "time" and 55 < record["seconds"] <= 60
    rates = [row["rate"] for row in record["history"]]
    assert max(rates) > 0.85 * recipe.rate and rates[-1] < 0.1 * recipe.rate
    assert mosaics == sorted(mosaics, reverse=True) and 0.6 < np.mean(mosaics) < 0.8


def test_patience_stops_a_run_and_the_best_epoch_is_saved(tmp_path, monkeypatch):
    seen = scripted_scores(monkeypatch, [(0.9, 0.1), (0.5, 0.4), (0.6, 0.3), (0.6, 0.2), (1, 1)])
    data, recipe = shapes(tmp_path / "data", train=4, val=2), replace(DEFAULT, validate_after=0)
    run = train(data, tmp_path / "run", **QUICK | {"epochs": 9}, patience=2, recipe=recipe)
    assert (run.record["ended_by"], run.record["best_epoch"], len(seen)) == ("patience", 2, 4)
    assert same(weights(run), seen[1]) and not same(weights(run), seen[3])


def test_tilkins_recipe_is_section_4_2(tmp_path, monkeypatch):
    """The rates and momentum are those in force at each step; the network's own work is left out."""
    steps, step = [], Learner._step

    def noting(self):
        groups = self.optimizer.param_groups
        steps.append({(each["weight_decay"], each["start"]): (each["lr"], each["momentum"]) for each in groups})
        assert isinstance(self.optimizer, torch.optim.SGD) and all(each["nesterov"] for each in groups)
        if len(steps) == 1:
            step(self)
        self.waiting = 0

    monkeypatch.setattr(Learner, "_step", noting)
    monkeypatch.setattr(Learner, "_backpropagate", lambda *_: torch.ones(1, 3))
    scripted_scores(monkeypatch, [(0.5, 0.4), (0.9, 0.1), (0.6, 0.5)])
    data = shapes(tmp_path / "data", train=100, val=2)
    run = train(data, tmp_path / "run", recipe="tilkin", model="yolov5n", **QUICK | {"epochs": 3, "batch": 1})
    kernels, norms, biases = (np.array([each[key] for each in steps]) for key in ((5e-4, 0), (0, 0), (0, 0.1)))
    at = np.arange(300)
    assert kernels[:, 0] == pytest.approx(np.interp(at, (0, 100, 300), (0, 0.01, 1e-4)), abs=1e-4)
    assert biases[:, 0] == pytest.approx(np.interp(at, (0, 100, 300), (0.1, 0.01, 1e-4)), abs=1e-4)
    assert kernels[:, 1] == pytest.approx(np.interp(at, (0, 100), (0.8, 0.937))) and (norms == kernels).all()
    assert run.record["best_epoch"] == 2
    recipe = RECIPES["tilkin"]
    assert (recipe.model, recipe.imgsz, recipe.batch, recipe.conf, recipe.iou) == ("yolov5s", 640, 32, 0.25, 0.6)


def test_the_ultralytics_recipe_has_that_librarys_settings():
    from ultralytics.cfg import DEFAULT_CFG_DICT as stock

    recipe = RECIPES["ultralytics"]
    ours = vars(recipe) | vars(recipe.jitter)
    alike = ("imgsz", "epochs", "batch", "optimizer", "momentum", "weight_decay", "patience", "iou", "mosaic")
    renamed = {"rate": "lr0", "final_rate": "lrf", "nominal_batch": "nbs", "calm_epochs": "close_mosaic"}
    renamed |= {"hue": "hsv_h", "saturation": "hsv_s", "value": "hsv_v", "shift": "translate", "zoom": "scale"}
    renamed |= {"mirror": "fliplr"} | {key: key for key in (*alike, "warmup_epochs", "warmup_momentum")}
    assert {key: ours[key] for key in renamed} == {key: stock[theirs] for key, theirs in renamed.items()}


def test_batches_side_by_side_and_in_one_pass_give_the_gradient_of_batches_in_turn(monkeypatch):
    monkeypatch.setattr(devices, "has_bfloat16", lambda device: False)
    monkeypatch.setattr(learning, "lane_count", lambda plan, device: 2)
    batches = random_batch(0, images=14, boxes=30).split(4)
    plan = SimpleNamespace(recipe=replace(DEFAULT, nominal_batch=64), batch=4, imgsz=64, frozen_layers=0)
    torch.manual_seed(0)
    plain = Network("yolov5n", NAMES)
    with sharing_cores(2) as pool:
        learner = Learner(copy.deepcopy(plain), plan, torch.device("cpu"), pool)
        for batch in batches:
            learner.learn(batch, 1, 0)
        assert len(learner.queue) == 4
        learner.end_epoch(last=False)
    for batch in batches:
        (learner.loss(plain(as_input(batch)), batch).sum() * len(batch.pixels)).backward()
    ours, wanted = (torch.cat([each.grad.flatten() for each in one.parameters()]) for one in (learner.network, plain))
    assert (ours - wanted).norm() < 0.02 * wanted.norm()


def test_a_run_that_moves_still_predicts(tmp_path_factory, tmp_path):
    run, data = trained(tmp_path_factory)
    shutil.copy(run.model, tmp_path / "alone.pt")
    assert evaluate(tmp_path / "alone.pt", data).map50 == evaluate(run, data).map50


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--epochs 0", "epochs must be from 1"),
        ("--time nan", "time must be from"),
        ("--imgsz 100000", "imgsz must be from"),
        ("--mix 1:2", "one positive number for each of the 1 data sets"),
        ("--model resnet", "there is no model 'resnet'"),
        ("--device cuda:99", "is not on this machine"),
        ("--weights absent.pt", "absent.pt: there is no such model"),
    ],
)
def test_a_bad_option_is_named_before_anything_is_written(words, cause, tmp_path):
    result = command("train", shapes(tmp_path / "data"), "-o", tmp_path / "run", "--weights", "none", *words.split())
    assert result.exit_code == 2 and cause in result.stderr and not (tmp_path / "run").exists()
