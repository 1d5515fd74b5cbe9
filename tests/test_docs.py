"""The docs' commands and examples run, and their generated pages are up to date."""

import itertools
import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scenes import scenario

import synthgen
from synthgen.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "docs/guide.md", *sorted(set(ROOT.glob("docs/*.md")) - {ROOT / "docs/guide.md"}), ROOT / "README.md"]
SMALL = "--set image.width=64 --set image.height=64"
# Later options win, so these make each command brief.
BRIEF = {
    "generate": f"--count 10 --workers 1 {SMALL}",
    "preview": "--count 1",
    "fit": SMALL,
    "train": "--epochs 1",
    "dependence": f"--count 1 --workers 1 {SMALL}",
    "adapt": "--steps 2 --side 64 --least -1",
    "study": "--dry-run",
}


def blocks(language):
    return [text for page in PAGES for text in re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)]


@pytest.fixture(scope="module")
def reference():
    return runpy.run_path(str(ROOT / "docs/make_reference.py"))


def test_every_command_in_the_docs_runs(tmp_path, solids, monkeypatch):
    from synthgen.detect import pretrained

    monkeypatch.chdir(tmp_path)
    shutil.copytree(Path(solids["brick"]).parent, "models")
    made = synthgen.generate(
        scenario(solids, objects={"count": 8}, image={"width": 96, "height": 96}), "made", count=10
    )
    for kind in ("images", "labels"):
        shutil.copytree(made.root / kind, f"photos/{kind}")
    Path("photos/classes.txt").write_text("brick\ncone\n")
    start = synthgen.train(made, "start", weights="none", epochs=1)
    monkeypatch.setattr(pretrained, "fetch", lambda model: start.model)
    Path("ablation.yaml").write_text(next(text for text in blocks("yaml") if text.startswith("# ablation")))
    lines = [
        line for text in blocks("sh") for line in text.replace("\\\n", "").splitlines() if line.startswith("synthgen")
    ]
    assert {line.split()[1] for line in lines} == set(main.commands)
    for line in lines:
        words = shlex.split(f"{line} {BRIEF.get(line.split()[1], '')}")[1:]
        done = CliRunner().invoke(main, words, catch_exceptions=False)
        assert done.exit_code == 0, f"{line}\n{done.output}"


def test_the_scenarios_and_python_in_the_docs_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for text in (text for text in blocks("yaml") if not text.startswith("# ablation")):
        Path("typed.yaml").write_text(text)
        assert synthgen.check("typed.yaml").instances
    for text in blocks("python"):
        exec(text, {})
    assert len(synthgen.Dataset("out")) == 10


def test_every_link_leads_somewhere():
    for page in PAGES:
        for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8")):
            assert (page.parent / link).exists(), f"{page}: {link}"


@pytest.mark.parametrize("name", ["reference", "commands"])
def test_a_generated_page_is_up_to_date(reference, name):
    assert (ROOT / f"docs/{name}.md").read_text("utf-8") == reference[name](), "run python docs/make_reference.py"


def test_each_pictured_value_gives_another_image(reference):
    alike = [
        name
        for name, images in reference["pictures"]()
        if any(itertools.starmap(np.array_equal, itertools.pairwise(images)))
    ]
    assert not alike
