# ruff: noqa: F811
"""The ways in: run.py, doctor, plain scripts and notebooks, and machines that lack something."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import uv
from drawn_sets import contents, put
from farm_jobs import ROOT, SYNTHGEN, command_on_path, finish, jobs, linux, namespace, tiny, unbroken  # noqa: F401

import synthgen
from synthgen.blender import client, wheel

pytestmark = linux
needs_blender = pytest.mark.skipif(not shutil.which("blender"), reason="there is no `blender` on the PATH")
UV = uv.find_uv_bin()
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
    pythons = [str(Path(each).resolve().parent) for each in (sys.executable, wheel.python())]
    env = {"PATH": os.pathsep.join([os.defpath, *pythons]), "PYTHONPATH": "", "SYNTHGEN_CACHE": str(cache)}
    shards = [jobs.start(*launch, "waste", *SMALL, "-o", jobs.out, f"--shard={i}/2", **env) for i in range(2)]
    said = "".join(finish(job)[1] for job in shards)
    assert said.count("Installing synthgen") == 1 and said.count("Installing Blender") == (way == "python")
    assert (verdict := synthgen.verify(jobs.out)) and verdict.images == 4
    assert len(list((cache / "environments").iterdir())) == 1
    offline = namespace("", "-rn")
    assert "Wrote 0" in finish(jobs.start(*launch, "waste", *SMALL, "-o", jobs.out, before=offline, **env))[0]
    jobs.assert_tidy()
    shutil.rmtree(cache)


@pytest.mark.parametrize("writable", [True, False])
def test_the_wheel_is_installed_once_with_the_environment_or_else_in_the_cache(tmp_path, monkeypatch, writable):
    """A package of that name stands for the real one, which every other test runs."""
    with zipfile.ZipFile(tmp_path / f"bpy-{wheel.VERSION}.0-py3-none-any.whl", "w") as package:
        about = f"bpy-{wheel.VERSION}.0.dist-info"
        package.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: bpy\nVersion: {wheel.VERSION}.0\n")
        package.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        package.writestr(f"{about}/RECORD", "")
        package.writestr("bpy.py", "import sys; print(*sys.version_info[:2], sep='.')")
    monkeypatch.setenv("PATH", f"{wheel.python().resolve().parent}:{os.defpath}")  # so that none is downloaded
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("SYNTHGEN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "prefix", str(tmp_path if writable else tmp_path / "absent"))
    monkeypatch.setattr(wheel.uv, "find_uv_bin", lambda: UV)

    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "nothing"))
    with pytest.raises(synthgen.BlenderError, match=r"(?s)could not be installed.*bpy.*--blender"):
        client.find()
    assert not list(tmp_path.rglob("pyvenv.cfg"))

    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    assert (python := wheel.python()).is_relative_to(tmp_path / ("share" if writable else "cache"))
    assert subprocess.check_output([python, "-c", "import bpy"], text=True).strip() == wheel.PYTHON
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "nothing"))
    assert wheel.python() == python


@needs_blender
def test_a_machine_with_no_wheel_uses_the_blender_on_its_path(monkeypatch):
    monkeypatch.setattr(wheel, "PLATFORMS", set())
    assert client.find() == shutil.which("blender")


def test_doctor_says_what_it_found_and_what_is_missing(jobs, monkeypatch):
    found = synthgen.doctor()
    assert found.can_render and "bpy module" in found.findings["Blender"] and "none" not in found.findings["OpenGL"]
    assert "apt install libegl1" in finish(jobs.start(*SYNTHGEN, "doctor", **NO_EGL))[0]
    jobs.assert_tidy()
    monkeypatch.setattr(wheel, "PLATFORMS", set())
    monkeypatch.setenv("PATH", "")
    assert not (found := synthgen.doctor()).can_render and "SYNTHGEN_BLENDER" in str(found)
    assert "apt install blender" in str(found)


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
