# ruff: noqa: F811
"""The ways in: run.py, doctor, plain scripts and notebooks, and machines that lack something."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from drawn_sets import contents, put
from farm_jobs import ROOT, SYNTHGEN, command_on_path, finish, jobs, linux, namespace, tiny, unbroken  # noqa: F401

import synthgen
from synthgen.blender import client

pytestmark = linux
needs_blender = pytest.mark.skipif(not shutil.which("blender"), reason="there is no `blender` on the PATH")
NO_EGL = {"__EGL_VENDOR_LIBRARY_FILENAMES": "/nonexistent"}
SMALL = ["--count", 4, "--set", "image={width: 96, height: 96}", "--workers", 1]
UNGUARDED = """
import synthgen
dataset = synthgen.generate({scenario!r}, {out!r}, count=3, workers=1)
samples = synthgen.stream({scenario!r}, endless=True, workers=1)  # still open when Python exits
print(len(dataset), (next(samples).image == dataset[0].image).all())
"""


def manifest(folder):
    return json.loads((folder / "manifest.json").read_text())


def fresh_clone(folder):
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "synthgen", (clone := folder / "a fresh clone") / "synthgen", ignore=ignore)
    for name in ("run.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, clone)
    return clone


@needs_blender
def test_the_calling_blender_renders_and_passes_on_the_exit_code(tiny, jobs, tmp_path):
    launch, path = (
        ["blender", "-b", "-noaudio", "-P", fresh_clone(tmp_path) / "run.py", "--"],
        command_on_path(tmp_path),
    )
    output, _ = finish(jobs.start(*launch, tiny, "-o", jobs.out, "--shard", "1/20", "--workers", 1, PATH=path))
    assert sorted(path.stem for path in jobs.out.glob("records/*")) == ["000001", "000021"]
    assert f"Blender {manifest(jobs.out)['blender']}" in output
    assert "nowhere.yaml" in finish(jobs.start(*launch, "nowhere.yaml", PATH=path), 2)[1]
    assert "SCENARIO" in finish(jobs.start(*launch, PATH=path), 2)[1]
    jobs.assert_tidy()


@pytest.mark.slow
@pytest.mark.parametrize("way", [pytest.param("blender", marks=needs_blender), "python"])
def test_jobs_from_a_fresh_clone_install_once(jobs, tmp_path, way):
    """It needs a package index."""
    script, cache = fresh_clone(tmp_path) / "run.py", tmp_path / "a cache"
    launch = ["blender", "-b", "-P", script, "--"] if way == "blender" else [sys.executable, script]
    env = {"PATH": os.defpath, "PYTHONPATH": "", "SYNTHGEN_CACHE": str(cache)}
    shards = [jobs.start(*launch, "waste", *SMALL, "-o", jobs.out, f"--shard={i}/2", **env) for i in range(2)]
    assert sum("Installing" in finish(job)[1] for job in shards) == 1
    assert (verdict := synthgen.verify(jobs.out)) and verdict.images == 4
    assert len(list((cache / "environments").iterdir())) == 1
    offline = namespace("", "-rn")
    assert "Wrote 0" in finish(jobs.start(*launch, "waste", *SMALL, "-o", jobs.out, before=offline, **env))[0]
    jobs.assert_tidy()
    shutil.rmtree(cache)


@needs_blender
@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("python3.12"), reason="there is no python3.12 on the PATH")
def test_python_312_uses_a_blender_on_the_path_or_says_what_to_do(jobs, tmp_path):
    """It needs a package index."""
    if subprocess.run(["python3.12", "-m", "venv", tmp_path / "env"], capture_output=True).returncode:
        pytest.skip("python3.12 cannot make an environment")
    programs = tmp_path / "env/bin"
    finish(jobs.start(programs / "pip", "install", fresh_clone(tmp_path), PYTHONPATH=""))
    command, bare = [programs / "synthgen", "generate", "waste", *SMALL, "-o", jobs.out], {"PYTHONPATH": ""}
    assert "Python 3.12 here has no `bpy`" in finish(jobs.start(*command, PATH=str(programs), **bare), 3)[1]
    assert (
        "apt install blender" in finish(jobs.start(programs / "synthgen", "doctor", PATH=str(programs), **bare), 3)[0]
    )
    finish(jobs.start(*command, PATH=f"{programs}:{Path(shutil.which('blender')).parent}", **bare))
    assert (verdict := synthgen.verify(jobs.out)) and verdict.images == 4
    shutil.rmtree(tmp_path / "env")


def test_doctor_says_what_it_found_and_what_is_missing(jobs, monkeypatch):
    found = synthgen.doctor()
    assert found.can_render and "bpy module" in found.findings["Blender"] and "none" not in found.findings["OpenGL"]
    assert "apt install libegl1" in finish(jobs.start(*SYNTHGEN, "doctor", **NO_EGL))[0]
    jobs.assert_tidy()
    monkeypatch.setattr(client.importlib.util, "find_spec", lambda _: None)
    monkeypatch.setenv("PATH", "")
    assert not (found := synthgen.doctor()).can_render and "SYNTHGEN_BLENDER" in str(found)


def test_a_program_that_is_not_blender_is_reported(tiny, tmp_path):
    put(wrong := tmp_path / "blender", "#!/bin/sh\necho libXi.so.6: cannot open shared object file >&2; exit 127")
    wrong.chmod(0o755)
    with pytest.raises(synthgen.BlenderError, match=r"(?s)would not start.*apt install libx11"):
        synthgen.generate(tiny, tmp_path / "out", blender=wrong, workers=2)


def test_without_egl_cycles_renders_and_the_first_job_fixes_the_engine(tiny, unbroken, jobs):
    quick = ["--set", "cycles={samples: 1, denoise: false}"]
    _, errors = finish(jobs.generate(tiny, *quick, "--frames", 0, **NO_EGL))
    assert "so Cycles renders" in errors and "apt install libegl1" in errors
    finish(jobs.generate(tiny, *quick, "--frames", 1))
    assert manifest(jobs.out)["engine"] == "cycles" and synthgen.verify(jobs.out).missing == "2-39"
    jobs.assert_tidy()
    shutil.rmtree(jobs.out)
    shutil.copytree(unbroken, jobs.out)
    assert "could not open an OpenGL context" in finish(jobs.generate(tiny, "--count", 41, **NO_EGL), 3)[1]
    assert len(contents(jobs.out)) == len(contents(unbroken))


def test_a_script_needs_no_main_guard_and_the_library_prints_nothing(tiny, jobs, tmp_path):
    script = put(tmp_path / "script.py", UNGUARDED.format(scenario=str(tiny), out=str(jobs.out)))
    assert finish(jobs.start(sys.executable, script)) == ("3 True\n", "")
    jobs.assert_tidy()


def test_a_notebook_kernel(tiny, jobs, tmp_path):
    pytest.importorskip("ipykernel")
    from jupyter_client import KernelManager

    kernel = KernelManager(transport="ipc", connection_file=str(tmp_path / "kernel.json"))
    kernel.start_kernel(env=jobs.env | {"IPYTHONDIR": str(tmp_path)})
    (front := kernel.client()).start_channels()
    front.wait_for_ready(120)
    messages = []
    cell = UNGUARDED.format(scenario=str(tiny), out=str(jobs.out)) + "next(samples)"
    assert front.execute_interactive(cell, output_hook=messages.append, timeout=300)["content"]["status"] == "ok"
    front.stop_channels()
    kernel.shutdown_kernel()
    assert "".join(message["content"].get("text", "") for message in messages) == "3 True\n"
    assert any("image/png" in message["content"].get("data", ()) for message in messages)
