import csv
import json
import logging
import shutil
import statistics

import numpy as np
import pytest
import torch
from click.testing import CliRunner

import synthgen
from synthgen import InputError, Scenario
from synthgen.cli import main
from synthgen.detect.metrics import Found, Truth
from synthgen.studies import backgrounds, loading, planning, reporting, variants
from synthgen.studies.jobs import with_needs
from synthgen.studies.results import collect

STUDY = """
title: <script>x</script>
values: {epochs: 1}
scenario: digits
data:
  $color: {for: {color: [black, white]}, set: {count: 30, background: {color: $color}}}
  soft: {source: black, filter: {}}
train: {weights: none, epochs: $epochs}
runs:
  =first: black
  second: {data: [soft, white], after: =first, freeze: true}
tests: {plain: black}
seeds: [0, 1]
"""


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture
def told(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("synthgen"), "propagate", True)
    caplog.set_level(logging.INFO, "synthgen")
    return caplog


def planned(source, out, *overrides, quick=False):
    study, path = loading.load(source, overrides, quick)
    return study, planning.Planner(study, path, out, "cpu", 1, None).cells()


def written(folder, text, name="study.yaml"):
    (folder / name).write_text(text)
    return folder / name


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """The study, run as two shards. Returns its file, its folder, and each shard's results."""
    folder = tmp_path_factory.mktemp("study")
    path = written(folder, STUDY)
    return path, folder / "out", [synthgen.study(path, folder / "out", shard=(part, 2), workers=1) for part in (0, 1)]


def test_shards_share_the_work_and_the_last_writes_the_whole_table(finished):
    _, out, (first, second) = finished
    assert [(len(each.rows), each.left) for each in (first, second)] == [(2, 2), (4, 0)]
    rows = list(csv.DictReader((out / "study.csv").open()))
    assert [(row["run"], row["seed"]) for row in rows] == [
        ("'=first", "0"),
        ("second", "0"),
        ("'=first", "1"),
        ("second", "1"),
    ]
    assert "<script>" not in (page := (out / "study.html").read_text()) and "synthetic images" in page
    assert (out / "plots/study-1.png").exists()


def test_each_run_is_trained_and_scored_as_the_file_says(finished):
    _, out, (_, results) = finished
    first, second = (json.loads((out / row["folder"] / "run.json").read_text()) for row in results.rows[2:])
    assert (first["settings"]["seed"], first["settings"]["weights"], first["settings"]["frozen_layers"]) == (1, None, 0)
    assert second["settings"]["frozen_layers"] == 10 and second["settings"]["weights"] and len(second["train"]) == 2
    black, soft = (synthgen.Dataset(run["train"][0]["path"]) for run in (first, second))
    assert black.manifest["seed"] == 1 and np.array_equal(soft[0].image, synthgen.low_pass(black[0].image))
    assert results.rows[2]["map50"] == synthgen.evaluate(out / results.rows[2]["folder"], black).map50


def test_finished_work_is_never_repeated_and_a_change_adds_only_its_own(finished, told, tmp_path):
    path, out, _ = finished
    shutil.copytree(out, moved := tmp_path / "moved")
    stamps = {file: file.stat().st_mtime_ns for file in moved.glob("[dr]*/**/*")}
    result = CliRunner().invoke(main, ["study", str(path), "-o", str(moved)])
    assert result.exit_code == 0 and "0 of 14 jobs are left" in result.output
    assert stamps == {file: file.stat().st_mtime_ns for file in moved.glob("[dr]*/**/*")}
    logging.getLogger("synthgen").propagate = True
    synthgen.study(path, moved, overrides=["runs.second.epochs=2"], dry_run=True)
    assert "4 of 14 jobs are left, 2 of them trainings. Expect about" in told.text


def test_a_stopped_study_goes_on_where_it_was(finished, tmp_path, monkeypatch):
    path, out, (_, whole) = finished
    shutil.copytree(out, tmp_path / "out")
    for job in (whole.cells[-1].training, whole.cells[-1].scoring):  # as if killed just before its record
        (tmp_path / "out/done" / job.record.name).unlink()
    monkeypatch.setattr(planning, "generate", None)
    resumed = synthgen.study(path, tmp_path / "out")
    assert [row["map50"] for row in resumed.rows] == [row["map50"] for row in whole.rows]


def test_de_schipper_is_the_thesis_grid_with_its_figures(tmp_path):
    study, cells = planned("de-schipper", tmp_path)
    jobs = with_needs(cell.scoring for cell in cells)
    assert [sum(job.kind == kind for job in jobs) for kind in ("render", "train", "test")] == [28, 25, 200]
    assert {(run.epochs, run.patience, run.weights) for run in study.grid().values()} == {(2000, 100, "none")}
    assert all((cell.group == "seen") == cell.run.endswith(f" {cell.test}") for cell in cells)
    # With half the thesis's scores in place of ours, the curves must be half of its curves.
    (tmp_path / "done").mkdir()
    for cell in cells:
        half = study.paper[cell.run][cell.test][0] / 200
        cell.scoring.record.write_text(json.dumps({"map50": half, "map50_95": 0}))
        cell.training.record.write_text(json.dumps({"images": 500, "seconds": 1}))
    ours, theirs = reporting._curves(collect(study, tmp_path / "a.html", cells), "", ["seen", "unseen"]).tables
    seen = [85.6, 88.4, 91.6, 90.0, 84.9]
    assert theirs[1][1] == f"{statistics.mean(seen):.1f} ± {statistics.stdev(seen):.1f}"
    assert [row[2][:4] for row in (theirs[1], theirs[4], ours[1], ours[4])] == ["41.6", "88.4", "20.8", "44.2"]


def test_the_spread_is_over_seeds(finished, tmp_path):
    study, cells = planned(finished[0], tmp_path)
    shutil.copytree(finished[1] / "done", tmp_path / "done")
    for cell, score in zip(cells, (0.2, 0.5, 0.4, 0.5)):
        cell.scoring.record.write_text(json.dumps(cell.scoring.result() | {"map50": score}))
    results = collect(study, tmp_path / "a.html", cells)
    assert [(row["map50"], row["map50_sd"]) for row in results.summary()] == [pytest.approx((0.3, 0.02**0.5)), (0.5, 0)]
    assert "30.0 ± 14.1" in str(results)


def test_tilkin_has_every_row_of_the_thesis(data, tmp_path):
    results = synthgen.study(
        "tilkin", tmp_path / "out", overrides=[f"real={data / 'bottles'}", "seeds=0"], dry_run=True
    )
    tables = {title.split(":")[0]: results.layout(table)[0] for title, table in results.study.tables.items()}
    published = {
        title: [round(100 * score, 2) for run in runs if (score := results.published(run, "photos"))]
        for title, runs in tables.items()
    }
    assert (
        published["Table 5.2"] == [72.55, 4.24, 5.59, 7.66, 8.09, 7.23] and tables["Table 5.2"][-1] == "Default recipe"
    )
    assert published["Table 5.6"] == [72.55, 77.19, 65.64, 73.83, 75.71]
    assert [published[f"Table 5.{n}"][-1] for n in (3, 4, 5)] == [6.66, 2.59, 7.43]
    kinds = [job.kind for job in with_needs(cell.scoring for cell in results.cells)]
    assert (kinds.count("fit"), kinds.count("train")) == (2, 17) and not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", loading.shipped())
def test_every_shipped_study_has_a_quick_setting_and_is_in_the_help(name):
    study, _ = loading.load(name, ["real=photos"] * name.startswith("tilkin"), quick=True)
    assert 0 < sum(run.time for run in study.grid().values()) * len(study.seeds) < 10
    assert name in CliRunner().invoke(main, ["study", "--help"]).output


def test_a_matched_set_has_the_real_sets_size_and_proportions(data):
    real = synthgen.Dataset(data / "lmo")
    scenario = variants.matched(Scenario.load(data.parent / "scenarios/lmo.yaml"), real)
    ids = [row.split()[0] for file in (data / "lmo/labels/train").iterdir() for row in file.read_text().splitlines()]
    assert (scenario.count, scenario.splits.val) == (51, 0)
    assert [spec.share for spec in scenario.classes.values()] == [ids.count(str(n)) for n in range(8)]


def test_an_ablation_is_variants_by_ways_with_paths_beside_its_file(data, tmp_path):
    (tmp_path / "tiles").symlink_to(data / "textures")
    text = f"""
scenario: waste
data:
  everything:
  no occluders: {{set: {{occluders.count: 0}}}}
  my textures: {{set: {{background: {{kind: clutter, textures: tiles}}}}}}
  real: {data / "bottles"}
ways: {{whole: {{}}, frozen: {{freeze: true}}}}
tests: {{photos: real}}
"""
    study, cells = planned(written(tmp_path, text), tmp_path)
    assert [cell.run for cell in cells][:3] == ["everything, whole", "everything, frozen", "no occluders, whole"]
    assert len({cell.training.folder for cell in cells}) == 6
    scenario = variants.scenario_of(study.data["my textures"], study.scenario, None)
    assert scenario.background.textures == [str(data / "textures")]


def test_a_changed_label_makes_new_work(finished, tmp_path):
    shutil.copytree(next(path.parent for path in finished[1].glob("data/*/manifest.json")), tmp_path / "set")
    path = written(tmp_path, "data: {real: set}\nruns: {a: real}\ntests: {b: real}")
    before = planned(path, tmp_path)[1][0].training.folder
    next((tmp_path / "set/labels/train").iterdir()).write_text("3 0.5 0.5 0.1 0.1\n")
    assert planned(path, tmp_path)[1][0].training.folder != before


def test_a_run_whose_translations_all_failed_is_reported_and_the_rest_go_on(finished, tmp_path):
    shutil.copytree(finished[1], tmp_path / "out")
    text = f"""
extends: {finished[0]}
seeds: 0
data: {{lost: {{source: black, adapt: {{real: white, size: cpu, steps: 1, side: 32, least: 1}}}}}}
runs: {{third: lost}}
"""
    results = synthgen.study(written(tmp_path, text), tmp_path / "out")
    assert (len(results.rows), results.left) == (2, 0) and "third, seed 0, has no score" in results.page.read_text()


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("train.epoch=1", r"train.epoch: unknown key; the nearest is `epochs`"),
        ("epoch=1", "Its values are epochs"),
        ("epochs=0", "greater than or equal to 1"),
        ("tests.plain=nothing", "no 'nothing' in `data`"),
        ("runs.second.after=second", "made from itself"),
        ("data.soft.source=soft", "made from itself"),
        ("data.soft.filter=null", "either `filter` or `adapt`"),
        ("data.soft={set: {colour: red}}", "data.soft.*unknown key"),
        ("data.soft={set: {splits: {test: 1}}}", "no train images"),
        ("data.soft=nowhere", "nowhere"),
        ("train.weights=nowhere.pt", "nowhere.pt"),
        ("train.model=yolo99", "yolo99"),
        ("title=$typo", r"no value \$typo"),
        ("tables={a: typo}", "matches no run"),
        ("curves={a: seen}", "no run with an `x`"),
        ("tests={}", "needs a run and a test"),
        ("runs={a: {for: {n: [1, 2]}, data: black}}", "different name"),
        ("runs={a: {for: {" + ", ".join(f"n{n}: [1, 2]" for n in range(40)) + "}}}", "limit"),
    ],
)
def test_a_mistake_is_refused_before_any_work(tmp_path, override, message):
    with pytest.raises(InputError, match=message):
        synthgen.study(written(tmp_path, STUDY), tmp_path / "out", overrides=[override])
    assert not (tmp_path / "out").exists()


def test_bad_files_and_folders_are_refused(tmp_path):
    for text, message in [("", "set of keys"), ("extends: bad.yaml", "cycle"), ("\ndatta: {}", r"bad.yaml:2: datta")]:
        with pytest.raises(InputError, match=message):
            synthgen.study(written(tmp_path, text, "bad.yaml"))
    with pytest.raises(InputError, match="needs --set real="):
        synthgen.study("tilkin")
    with pytest.raises(InputError, match="other data"):
        synthgen.study(written(tmp_path, STUDY), tmp_path)


def test_dependence_counts_the_objects_that_a_background_loses():
    truths = [Truth(np.array([[0, 0, 1, 1.0], [2, 2, 3, 3]]), np.array([0, 0]))] * 2

    def found(*boxes):
        return Found(np.array(boxes, float), np.zeros(len(boxes), int), np.linspace(0.9, 0.8, len(boxes)))

    both, one = found([0, 0, 1, 1], [2, 2, 3, 3]), found([0, 0, 1, 1], [5, 5, 6, 6])
    result = backgrounds.measure({"own": [both, both], "same": [both, both], "hard": [both, one]}, truths, 1, 0.25)
    assert [(s.recall, s.lost, s.false_alarms) for s in result.scores] == [(1, 0, 0), (1, 0, 0), (0.75, 0.25, 0.5)]
    assert (result.fickle, result.drop) == (0.25, pytest.approx(0.25, abs=0.01))


def test_dependence_renders_the_same_new_objects_before_each_background(finished, tmp_path, monkeypatch):
    monkeypatch.setattr(backgrounds, "PLAIN", {"black": backgrounds.PLAIN["black"]})
    monkeypatch.setattr(backgrounds, "SOLID", {})
    run = finished[1] / finished[2][1].rows[0]["folder"]
    text = "classes: {'3': 'builtin:aerosol'}\nimage: {width: 96, height: 96}\nobjects: {count: 1, size: 0.6}"
    path = written(tmp_path, text)
    result = CliRunner().invoke(
        main, ["dependence", *map(str, [run, path, "-o", tmp_path / "out", "--count", 3, "--workers", 1])]
    )
    assert result.exit_code == 0, result.output
    assert json.loads((tmp_path / "out/dependence.json").read_text())["images"] == 3
    first, second = map(synthgen.Dataset, (tmp_path / "out/data").iterdir())
    assert first.manifest["seed"] != 0
    for one, other in zip(first, second):
        assert np.array_equal(one.masks, other.masks) and not np.array_equal(one.image, other.image)
        assert one.record["sampled"]["effects"] == other.record["sampled"]["effects"]
    with pytest.raises(InputError, match="knows none"):
        synthgen.dependence(run, "waste", tmp_path / "other")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["de-schipper", "tilkin"])
def test_the_shipped_studies_run_from_end_to_end(data, tmp_path, name):
    tiny = {
        "de-schipper": ["images=60", "epochs=1"],
        "tilkin": [
            f"real={data / 'bottles'}",
            f"weights={data / 'weights/yolov5n.pt'}",
            "most=8",
            "side=96",
            "epochs=1",
            "steps=4",
        ],
    }
    results = synthgen.study(name, tmp_path, overrides=tiny[name], quick=True)
    assert results.left == 0 and {row["run"] for row in results.rows} >= {
        run for run, _ in results.pairs() if "surv" not in run
    }
