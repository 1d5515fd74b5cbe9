import os
import tempfile
from pathlib import Path

import pytest
import scenes
from hypothesis import settings

import synthgen

# Left alone, ultralytics installs packages, sends analytics and writes to the home folder.
_scratch = tempfile.TemporaryDirectory(prefix="synthgen-tests-")
os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_CONFIG_DIR=_scratch.name)
os.environ["SYNTHGEN_CACHE"] = str(Path(_scratch.name) / "cache")

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("SYNTHGEN_TEST_DATA"):
        pytest.skip("SYNTHGEN_TEST_DATA does not name the folder of public test data")
    return Path(os.environ["SYNTHGEN_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def solids(tmp_path_factory):
    """Two classes' STL files."""
    return scenes.solids(tmp_path_factory.mktemp("solids"))


@pytest.fixture(scope="session")
def waste_set(tmp_path_factory):
    """A small generated data set. Tests must not change it."""
    scenario = synthgen.Scenario.load("waste", ["image={width: 320, height: 240}"])
    return synthgen.generate(scenario, tmp_path_factory.mktemp("sets") / "waste", count=20, progress=False).root
