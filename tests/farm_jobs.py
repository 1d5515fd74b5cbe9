"""Real jobs on a tiny scenario, and ways to harm them."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import trimesh
from drawn_sets import contents

import synthgen
from synthgen.blender import wheel

ROOT = Path(synthgen.__file__).parents[1]
SYNTHGEN = [sys.executable, "-m", "synthgen"]
SCENARIO = """
classes: {box: box.stl, cone: cone.stl}
count: 40
seed: 3
splits: {train: 0.5, val: 0.25, test: 0.25}
image: {width: 48, height: 48, format: png}
objects: {count: 1, size: [0.4, 0.6]}
background: {kind: color, color: "#204060"}
occluders: {count: 0}
effects: []
"""
# The real server, which comes to harm when it is asked to draw one scene.
UNLUCKY = """#!{python}
import os, pickle, runpy, signal, sys
load = pickle.load
def watch(stream):
    request = load(stream)
    if request[0] == "draw" and request[1].seed in {seeds} and not ({once} and os.path.exists({mark!r})):
        open({mark!r}, "a").close()
        {harm}
    return request
pickle.load = watch
runpy.run_path(sys.argv[sys.argv.index("--python") + 1], run_name="__main__")
"""
HARMS = {
    "crash": "os.kill(os.getpid(), signal.SIGSEGV)",
    "hang": "while True: pass",
    "killed for memory": "os.kill(os.getpid(), signal.SIGKILL)",
    "refused memory": "bytearray(2**60)",
}

linux = pytest.mark.skipif(sys.platform != "linux", reason="it relies on Linux's signals and /proc")


def write_scenario(folder):
    folder.mkdir(parents=True, exist_ok=True)
    trimesh.creation.box((1, 2, 3)).export(folder / "box.stl")
    trimesh.creation.cone(1, 2).export(folder / "cone.stl")
    (folder / "tiny.yaml").write_text(SCENARIO)
    return folder / "tiny.yaml"


_made = {}


@pytest.fixture
def tiny(tmp_path_factory):
    """The scenario's file. Tests must not change it."""
    if not _made:
        _made["scenario"] = write_scenario(tmp_path_factory.mktemp("tiny"))
    return _made["scenario"]


@pytest.fixture
def unbroken(tiny):
    """The folder of one undisturbed run by one worker. Tests must not change it."""
    if "set" not in _made:
        _made["set"] = synthgen.generate(tiny, tiny.parent / "unbroken", workers=1).root
    return _made["set"]


def unlucky_blender(folder, scenario, harm, frames, once):
    from synthgen.run.gather import gather
    from synthgen.sampling.sampler import Sampler

    loaded = synthgen.Scenario.load(scenario).resolved()
    assets = gather(loaded, None)
    seeds = [Sampler(loaded, assets).plan(frame).scene().seed for frame in frames]
    words = {"python": wheel.python(), "seeds": seeds, "once": once, "mark": str(folder / "harmed")}
    (path := folder / "blender").write_text(UNLUCKY.format(harm=HARMS[harm], **words))
    path.chmod(0o755)
    return path


class Jobs:
    """Commands with a temporary folder of their own, and a mark by which all that they start can be found."""

    def __init__(self, folder):
        (temporary := folder / "tmp").mkdir()
        self.temporary, self.out = temporary, folder / "out"
        self.env = os.environ | {"TMPDIR": str(temporary), "FARM_TEST": str(folder), "PYTHONPATH": str(ROOT)}

    def start(self, *command, before=(), **env):
        words = [str(word) for word in (*before, *command)]
        pipe = subprocess.PIPE
        return subprocess.Popen(words, env=self.env | env, stdout=pipe, stderr=pipe, text=True, cwd=self.out.parent)

    def generate(self, scenario, *options, **keywords):
        return self.start(*SYNTHGEN, "generate", scenario, "-o", self.out, "--workers", 1, *options, **keywords)

    def processes(self):
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                found += [process] * (process.environ().get("FARM_TEST") == self.env["FARM_TEST"])
        return found

    def assert_tidy(self):
        assert not self.processes()
        assert not list(self.temporary.iterdir())
        assert not list(self.out.rglob(".*"))


@pytest.fixture
def jobs(tmp_path):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # jobs would inherit a background shell's ignoring it
    yield (made := Jobs(tmp_path))
    for process in made.processes():
        with contextlib.suppress(psutil.Error):
            process.kill()


def finish(process, code=0):
    out, errors = process.communicate(timeout=600)
    assert process.returncode == code, out[-2000:] + errors
    return out, errors


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def images_of(folder):
    """All but the manifest, which names the scenario's folder."""
    return {path: data for path, data in contents(folder).items() if path.name != "manifest.json"}


def namespace(script, flags="-rm"):
    """The words before a command that run it after a shell script, with mounts (and a network) of its own."""
    with contextlib.suppress(OSError):
        if not subprocess.run(["unshare", flags, "true"], capture_output=True).returncode:
            return ["unshare", flags, "sh", "-ec", f'{script}\nexec "$@"', "sh"]
    pytest.skip("this user cannot make namespaces")


class Loopback:
    """A network with nothing but a loopback device, so that a cluster in it can be reached from nowhere else."""

    def __init__(self):
        if not shutil.which("ip"):
            pytest.skip("it needs iproute2")
        # With only 127.0.0.1, the C library tells Slurm that this machine has no IPv4.
        before = namespace(
            "ip link set lo up; ip address add 127.0.0.2/8 dev lo; echo", "-n" if os.getuid() == 0 else "-rn"
        )
        self._holder = subprocess.Popen([*before, "cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._holder.stdout.readline()
        user = ["--user", "--preserve-credentials"] if os.getuid() else []
        self.inside = ["nsenter", f"--target={self._holder.pid}", "--net", *user]
        self._name = Path(f"/proc/{self._holder.pid}/ns/net").readlink()
        assert self._name != Path("/proc/self/ns/net").readlink()

    def processes(self):
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(OSError):
                found += [process] * (Path(f"/proc/{process.pid}/ns/net").readlink() == self._name)
        return found

    def close(self):
        while processes := self.processes():
            for process in processes:
                with contextlib.suppress(psutil.Error):
                    process.kill()
        self._holder.communicate()


def command_on_path(folder):
    """A PATH whose `synthgen` is this clone's."""
    (path := folder / "bin/synthgen").parent.mkdir(exist_ok=True)
    path.write_text(f'#!/bin/sh\nPYTHONPATH={shlex.quote(str(ROOT))} exec {shlex.join(SYNTHGEN)} "$@"\n')
    path.chmod(0o755)
    return f"{path.parent}:{os.environ['PATH']}"
