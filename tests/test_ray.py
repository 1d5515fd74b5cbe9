# ruff: noqa: F811
"""A real cluster of a head and two nodes. The nodes cannot see the driver's folder, and have caches of their own."""

import contextlib
import os
import secrets
import shlex
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest
from drawn_sets import contents, photo
from farm_jobs import ROOT, Loopback, finish, jobs, linux, tiny, wait_for, write_scenario  # noqa: F401

import synthgen

pytest.importorskip("ray")
pytestmark = linux
ADDRESS = "127.0.0.2:6379"  # Ray would replace 127.0.0.1 with the machine's public address


class Cluster:
    def __init__(self, network, home):
        self.network, self.home, self.hidden = network, home, home / "driver"
        self.hidden.mkdir()
        # Without these, Ray asks clouds' metadata services where it is, tells its makers that reporting is off, and
        # looks for its address on the route to a public server.
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        self.env = {"HOME": str(home), "RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": "off"}
        self.env |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_TMPDIR": str(home), "PYTHONPATH": str(ROOT)}
        self.env |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        self.start(
            "head", "--node-ip-address=127.0.0.2", "--head", "--port=6379", "--num-cpus=0", "--include-dashboard=false"
        )
        self.start("a", "--node-ip-address=127.0.0.3", f"--address={ADDRESS}", "--num-cpus=1")
        self.start("b", "--node-ip-address=127.0.0.4", f"--address={ADDRESS}", "--num-cpus=2", "--num-gpus=2")

    def start(self, name, *options):
        (own := self.home / name).mkdir()
        hide = f'mount -t tmpfs none {shlex.quote(str(self.hidden))}; exec "$@"'
        command = [*self.network.inside, "unshare", "-m", "sh", "-ec", hide, "sh", sys.executable, "-m"]
        command += ["ray.scripts.scripts", "start", "--object-store-memory=100000000"]
        env = os.environ | self.env | {"SYNTHGEN_CACHE": str(own / "cache"), "TMPDIR": str(own), "NODE": name}
        env |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"} if name != "head" else {}  # or it refuses to join
        env.pop("CUDA_VISIBLE_DEVICES", None)
        with (log := self.home / f"{name}.log").open("w") as file:
            code = subprocess.call([*command, *options], env=env, stdout=file, stderr=file, timeout=300)
        assert not code, log.read_text()

    def running(self, word, node=None):
        found = []
        for process in self.network.processes():
            with contextlib.suppress(psutil.Error):
                if word in " ".join(process.cmdline()) and node in (None, process.environ().get("NODE")):
                    found.append(process)
        return found

    def driver(self):
        return {"before": self.network.inside, "SYNTHGEN_CACHE": str(self.hidden / "cache"), **self.env}


@pytest.fixture(scope="module")
def cluster():
    # A short path, as those of Ray's sockets are limited.
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp") as home, contextlib.closing(Loopback()) as network:
        yield Cluster(network, Path(home))


@pytest.mark.slow
def test_python_streams_digits_from_the_cluster(cluster, jobs):
    for name in "abc":
        photo(cluster.hidden / f"pool/{name}.png", (64, 64))
    script = f"""
import os, synthgen
scenario = synthgen.Scenario.load("digits", ["background={{images: {cluster.hidden / "pool"}, count: 3}}"])
there, here = (list(synthgen.stream(scenario, count=30, ray=ray)) for ray in ("{ADDRESS}", None))
assert all(a.record == b.record and (a.image == b.image).all() for a, b in zip(there, here, strict=True))
print(len(there), os.environ["RAY_USAGE_STATS_ENABLED"])
"""
    driver = cluster.driver() | {"RAY_USAGE_STATS_ENABLED": "1"}
    assert finish(jobs.start(sys.executable, "-c", script, **driver))[0] == "30 0\n"


@pytest.mark.slow
def test_a_run_outlives_its_driver_and_a_node(cluster, jobs, tmp_path):
    scenario = write_scenario(cluster.hidden)
    for name in "abc":
        photo(cluster.hidden / f"photos/{name}.jpg")
    scenario.write_text(scenario.read_text().replace('color, color: "#204060"', "images, images: photos"))
    expected = contents(synthgen.generate(scenario, tmp_path / "local", count=3000).root)

    def start():
        job = jobs.generate(scenario, "--count", 3000, "--ray", ADDRESS, "--workers", 3, **cluster.driver())
        while len(cluster.running("server/main.py")) < 3:
            assert job.poll() is None, job.communicate()
        assert job.stdout.readline().startswith("Saved")
        return job

    job = start()
    cards = {node: cluster.running("server/main.py", node) for node in "ab"}
    cards = {node: sorted(one.environ()["CUDA_VISIBLE_DEVICES"] for one in found) for node, found in cards.items()}
    assert cards == {"a": [""], "b": ["0", "1"]}
    job.kill()
    finish(job, -9)
    wait_for(lambda: not cluster.running("server/main.py"))

    job = start()
    assert len(list(jobs.out.glob("records/*"))) < 2900
    for raylet in cluster.running("raylet/raylet", "b"):
        for process in [raylet, *raylet.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                process.kill()
    assert "was lost" in finish(job)[1]
    assert contents(jobs.out) == expected
    assert not cluster.running("server/main.py") and not list((cluster.home / "a").glob(".synthgen*"))
    assert len(list(cluster.home.glob("a/cache/shipped/*/?.jpg"))) == 3
    jobs.assert_tidy()


def test_an_address_with_no_cluster_is_refused(tiny, tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{unused.getsockname()[1]}", "somewhere"):
            with pytest.raises(synthgen.InputError, match="cannot join a Ray cluster"):
                synthgen.generate(tiny, tmp_path / "out", ray=address)
    assert not (tmp_path / "out").exists()
