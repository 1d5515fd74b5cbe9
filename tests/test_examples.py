"""The examples, run as a user would run them, at a small size."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import synthgen

EXAMPLES = Path(__file__).parents[1] / "examples"


def python(*arguments):
    return subprocess.check_output([sys.executable, *map(str, arguments)], text=True)


def with_models(job, tmp_path):
    folder = shutil.copytree(EXAMPLES / job, tmp_path / job)
    python(folder / "make_models.py")
    return folder / "scenario.yaml"


def test_the_custom_scenario_streams():
    assert python(EXAMPLES / "custom_scenario.py").count("labelled pixels") == 8


@pytest.mark.parametrize(("job", "zoom"), [("factory", False), ("shop", True)])
def test_what_tells_a_jobs_pairs_apart_is_protected(job, zoom, tmp_path):
    made = synthgen.generate(with_models(job, tmp_path), tmp_path / "out", count=10)
    assert {class_id for one in made for class_id in one.class_ids} == set(range(len(made.names)))
    assert (made.augment.mirror, made.augment.hue, made.augment.zoom) == (False, False, zoom)


def test_models_become_a_detector_that_is_scored_on_cycles(tmp_path):
    small = ["--minutes", 0.02, "--count", 10, "--tests", 1, "--weights", "none"]
    said = python(EXAMPLES / "models_to_detector.py", with_models("shop", tmp_path), "-o", tmp_path / "out", *small)
    assert (
        "On 1 synthetic test images" in said
        and synthgen.Dataset(tmp_path / "out/cycles").manifest["engine"] == "cycles"
    )
