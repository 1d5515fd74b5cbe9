# ruff: noqa: F811
"""The examples for Slurm, Kubernetes and OpenCue."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
from xml.etree import ElementTree

import pytest
import yaml
from drawn_sets import contents, put
from farm_jobs import (  # noqa: F401
    ROOT,
    SYNTHGEN,
    Loopback,
    command_on_path,
    finish,
    jobs,
    linux,
    tiny,
    unbroken,
    wait_for,
)

import synthgen

EXAMPLES = ROOT / "examples/farms"
SLURM = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={home}/munge
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
JobCompType=jobcomp/filetxt
JobCompLoc={home}/jobs.txt
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4096
PartitionName=all Nodes=ALL Default=YES
"""


@linux
@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("slurmctld") or os.getuid() != 0, reason="it needs Slurm's daemons, and root")
def test_a_slurm_array_with_a_cancelled_task(tiny, jobs, tmp_path):
    home, count = tmp_path / "slurm", ["--count", 1500]
    conf = put(home / "slurm.conf", SLURM.format(home=home, host=socket.gethostname().split(".")[0]))
    put(home / "key", os.urandom(128)).chmod(0o600)
    env = {"SLURM_CONF": str(conf), "PATH": command_on_path(tmp_path)}
    with contextlib.closing(Loopback()) as network, (home / "log").open("w") as log:

        def slurm(*command, **more):
            return finish(jobs.start(*command, before=network.inside, **env, **more))[0]

        def daemon(*command):
            subprocess.Popen([*network.inside, *command], env=os.environ | env, stdout=log, stderr=log)

        places = [f"--{name}-file={home / name}" for name in ("key", "pid", "seed")]
        daemon("munged", "--foreground", "--force", f"--socket={home}/munge", *places)
        wait_for((home / "munge").exists)
        daemon("slurmctld", "-D"), daemon("slurmd", "-D")
        wait_for(lambda: "idle\n" in slurm("sinfo", "-h", "-o", "%T"))
        script = ["--parsable", "--cpus-per-task=1", EXAMPLES / "slurm/render.sbatch", tiny, jobs.out, *count]
        array = slurm("sbatch", "--array=0-2", *script).strip()
        wait_for(lambda: "Saved" in "".join(path.read_text() for path in tmp_path.glob(f"synthgen-{array}_1.log")))
        slurm("scancel", f"{array}_1")
        wait_for(lambda: not slurm("squeue", "-h"), 600)
        assert synthgen.verify(jobs.out).missing.endswith("-1498x3")
        slurm("sbatch", "--array=1", *script, SHARDS="3")
        wait_for(lambda: not slurm("squeue", "-h"), 600)
        jobs.assert_tidy()
    assert [(home / "jobs.txt").read_text().count(f"JobState={state}") for state in ("COMPLETED", "CANCELLED")] == [
        3,
        1,
    ]
    assert contents(jobs.out) == contents(synthgen.generate(tiny, tmp_path / "local", count=1500).root)


def test_the_kubernetes_job_fits_the_schema():
    validator = pytest.importorskip("kubernetes_validate")
    job = yaml.safe_load((EXAMPLES / "kubernetes/job.yaml").read_text())
    validator.validate(job, "1.34", strict=True)
    with pytest.raises(validator.ValidationError):
        validator.validate(job | {"spec": job["spec"] | {"completionsMode": "Indexed"}}, "1.34", strict=True)


@linux
def test_the_kubernetes_arguments_render_a_shard(jobs):
    job = yaml.safe_load((EXAMPLES / "kubernetes/job.yaml").read_text())["spec"]
    words = [word.replace("$(SHARD)", "7") for word in job["template"]["spec"]["containers"][0]["args"]]
    small = ["--count", 2 * job["completions"], "--out", jobs.out, "--set", "image={width: 96, height: 96}"]
    finish(jobs.start(*SYNTHGEN, *words, *small, "--workers", 1))
    assert sorted(int(path.stem) for path in jobs.out.glob("records/*")) == [7, 7 + job["completions"]]


@linux
@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("OPENCUE_PYTHON"), reason="OPENCUE_PYTHON names no Python with pyoutline")
def test_the_opencue_command_renders_its_frames(tiny, jobs, tmp_path):
    submit = [os.environ["OPENCUE_PYTHON"], EXAMPLES / "opencue/submit.py", tiny, out := tmp_path / "it's $here"]
    xml, _ = finish(jobs.start(*submit, "--count=40", "--chunk=25", "--show=demo", "--dry-run", HOME=str(tmp_path)))
    layer = ElementTree.fromstring(xml).find(".//layer")
    assert (layer.findtext("range"), layer.findtext("chunk")) == ("0-39", "25")
    for frames in ("25-39", "0-24"):
        finish(
            jobs.start("sh", "-c", layer.findtext("cmd").replace("#FRAMESPEC#", frames), PATH=command_on_path(tmp_path))
        )
    assert (verdict := synthgen.verify(out)) and verdict.images == 40


@pytest.mark.slow
def test_the_pytorch_example_learns(jobs):
    output, _ = finish(jobs.start(sys.executable, ROOT / "examples/stream_to_pytorch.py"))
    errors = [float(line.split()[-3]) for line in output.splitlines()]
    assert len(errors) == 3 and errors[-1] < 0.7 * errors[0]
