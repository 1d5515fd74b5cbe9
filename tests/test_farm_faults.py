# ruff: noqa: F811
"""Kills, crashes, hangs, full disks and damaged caches, dealt to real jobs."""

import os
import random
import signal
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from drawn_sets import contents
from farm_jobs import (  # noqa: F401
    finish,
    jobs,
    linux,
    namespace,
    tiny,
    unbroken,
    unlucky_blender,
    wait_for,
)

import synthgen
from synthgen import files
from synthgen.dataset import staging
from synthgen.errors import FramesError

pytestmark = linux


def assert_whole(out, reference):
    """Whatever lies outside `.partial` is a whole file, and a record has its image and its label."""
    found = {path: data for path, data in contents(out).items() if path.parts[0] != ".partial"}
    assert all(reference.get(path) == data for path, data in found.items())
    stems = {top: {path.stem for path in found if path.parts[0] == top} for top in ("records", "images", "labels")}
    assert stems["records"] <= stems["images"] <= stems["labels"]
    return stems["records"]


@pytest.mark.parametrize(("sign", "code"), [(signal.SIGKILL, -9), (signal.SIGTERM, 143), (signal.SIGINT, 130)])
def test_a_signal_during_a_hang_leaves_no_process_and_loses_nothing(tiny, unbroken, jobs, tmp_path, sign, code):
    job = jobs.generate(tiny, "--blender", unlucky_blender(tmp_path, tiny, "hang", [5], once=False))
    wait_for((tmp_path / "harmed").exists)
    job.send_signal(sign)
    assert "Traceback" not in finish(job, code)[1]
    if sign == signal.SIGKILL:
        wait_for(lambda: not jobs.processes(), 30)
        assert list(jobs.out.glob(".partial/*"))
    else:
        jobs.assert_tidy()
    assert len(assert_whole(jobs.out, contents(unbroken))) == 5
    assert "Wrote 35 images" in finish(jobs.generate(tiny))[0]
    assert contents(jobs.out) == contents(unbroken)
    jobs.assert_tidy()


def test_the_next_run_removes_the_temporary_files_of_a_job_killed_with_all_its_processes(tiny, jobs):
    job = jobs.generate(tiny, "--count", 100_000)
    job.stdout.readline()
    for sign in (signal.SIGSTOP, signal.SIGKILL):
        for process in jobs.processes():
            process.send_signal(sign)
    finish(job, -9)
    assert list(jobs.temporary.iterdir())
    finish(jobs.generate(tiny, "--count", 100_000, "--frames", 0))
    jobs.assert_tidy()


@pytest.mark.slow
def test_a_hundred_kills_at_random_moments(tiny, jobs, tmp_path):
    rng, done, count = random.Random(0), set(), 4000
    reference = contents(synthgen.generate(tiny, tmp_path / "reference", count=count).root)
    for _ in range(100):
        job = jobs.generate(tiny, "--count", count)
        if rng.random() < 0.25:  # while it starts
            wait_for(lambda: len(jobs.processes()) > 1 or rng.random() < 0.02)
            wait_for(lambda: rng.random() < 0.1)
        else:  # while it writes, which it does in bursts
            wait_for(lambda: list(jobs.out.glob(".partial/.*.d")))
            target = jobs.out / f"records/{len(done) + rng.randrange(2, 20):06d}.json"
            while not target.exists():
                assert job.poll() is None
                signal.sigtimedwait([], 0.0005)
        job.kill()
        finish(job, -9)
        wait_for(lambda: not jobs.processes(), 30)
        before, done = done, assert_whole(jobs.out, reference)
        assert before <= done
    stamps = {path: path.stat().st_mtime_ns for path in jobs.out.glob("images/*/*") if path.stem in done}
    finish(jobs.generate(tiny, "--count", count))
    assert contents(jobs.out) == reference and all(path.stat().st_mtime_ns == was for path, was in stamps.items())
    jobs.assert_tidy()


@pytest.mark.parametrize("harm", ["crash", "hang", "killed for memory", "refused memory"])
def test_blender_is_restarted_and_the_frame_retried(tiny, unbroken, jobs, tmp_path, harm):
    blender = unlucky_blender(tmp_path, tiny, harm, [22], once=True)
    _, errors = finish(jobs.generate(tiny, "--blender", blender, "--timeout", 3 if harm == "hang" else 600))
    assert (tmp_path / "harmed").exists() and "restarting a worker" in errors
    assert contents(jobs.out) == contents(unbroken)
    jobs.assert_tidy()


def test_a_frame_that_keeps_failing_is_reported_and_the_rest_finish(tiny, unbroken, jobs, tmp_path):
    _, errors = finish(jobs.generate(tiny, "--blender", unlucky_blender(tmp_path, tiny, "crash", [2], False)), 5)
    assert "error: frames 2 failed; the others are written" in errors
    assert len(assert_whole(jobs.out, contents(unbroken))) == 39 and synthgen.verify(jobs.out).missing == "2"
    jobs.assert_tidy()


@pytest.mark.slow
def test_a_job_whose_every_frame_fails_gives_up(tiny, tmp_path):
    blender = unlucky_blender(tmp_path, tiny, "crash", range(40), False)
    with pytest.raises(FramesError, match="the job stopped") as failure:
        synthgen.generate(tiny, tmp_path / "out", blender=blender, workers=1)
    assert failure.value.frames == tuple(range(10))


def test_a_full_disk_stops_the_job_and_it_resumes_once_there_is_room(tiny, unbroken, jobs, tmp_path):
    script = """mkdir out; mount -t tmpfs -o size=200k none out
        "$@" || echo "exit $?"; cp -a out when-full
        mount -o remount,size=9m out; "$@"; cp -a out after; exit"""
    output, errors = finish(jobs.generate(tiny, before=namespace(script)))
    assert "exit 4" in output and "cannot be written: No space left on device" in errors
    assert 0 < len(assert_whole(tmp_path / "when-full", contents(unbroken))) < 40
    assert contents(tmp_path / "after") == contents(unbroken)
    jobs.assert_tidy()


def test_a_folder_that_cannot_be_written_is_named(tiny, jobs):
    _, errors = finish(jobs.generate(tiny, before=namespace("mkdir out; mount -t tmpfs -o ro none out")), 4)
    assert errors == f"error: {jobs.out}: cannot be written: Read-only file system\n"
    jobs.assert_tidy()


def test_damaged_cache_entries_are_made_again(tiny, unbroken, jobs, tmp_path):
    cache = {"SYNTHGEN_CACHE": str(tmp_path / "cache")}
    finish(jobs.generate(tiny, "--frames", 0, **cache))
    cut, rotten = tmp_path.glob("cache/v*/models/*")
    cut.write_bytes(cut.read_bytes()[:100])
    data = bytearray(rotten.read_bytes())
    with zipfile.ZipFile(rotten) as archive:  # only a worker reads these parts, in the middle of the run
        for entry in archive.infolist()[1:]:
            data[entry.header_offset + 30 + len(entry.filename) + entry.compress_size - 1] ^= 1
    rotten.write_bytes(data)
    (leftover := cut.with_name(".synthgen-" + "0" * 32)).write_bytes(b"half of an entry")
    finish(jobs.generate(tiny, **cache))
    assert contents(jobs.out) == contents(unbroken) and not leftover.exists()


@pytest.mark.slow
def test_twenty_jobs_fill_an_empty_cache_at_once(tiny, unbroken, jobs, tmp_path):
    for job in [jobs.generate(tiny, f"--shard={i}/20", SYNTHGEN_CACHE=str(tmp_path / "cache")) for i in range(20)]:
        assert not finish(job)[1]
    assert contents(jobs.out) == contents(unbroken) and not list((tmp_path / "cache").rglob(".*"))
    jobs.assert_tidy()


def test_a_suspended_job_keeps_its_files_and_holds_nobody_up(tiny, unbroken, jobs):
    first = jobs.generate(tiny, "--count", 2000)
    first.stdout.readline()
    first.send_signal(signal.SIGSTOP)
    own = [*jobs.out.glob(".partial/.*"), *jobs.out.glob(".partial/.*/**/*"), *jobs.temporary.iterdir()]
    finish(jobs.generate(tiny))
    assert own and all(path.exists() for path in own)
    assert "another job is writing" in finish(jobs.generate(tiny, "--overwrite"), 2)[1]
    first.send_signal(signal.SIGCONT)
    while "(60/" not in (line := first.stdout.readline()):
        assert line
    first.terminate()
    finish(first, 143)
    found = contents(jobs.out)
    assert all(found[path] == data for path, data in contents(unbroken).items() if len(path.parts) > 1)
    jobs.assert_tidy()


def render_by(job, index):
    """The files of machines that do not give the same bytes."""
    names = f"labels/val/{index:06d}.txt", f"images/val/{index:06d}.jpg", f"records/{index:06d}.json"
    return dict.fromkeys(names, job.encode())


def test_racing_jobs_never_mix_their_renders(tmp_path):
    def job(name):
        with files.scratch_folder(tmp_path / ".partial") as own:
            for index in range(300):
                staging.publish(tmp_path, own, index, render_by(name, index))

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(job, "abcdef"))
    assert all(len({(tmp_path / name).read_bytes() for name in render_by("", index)}) == 1 for index in range(300))
    assert not list((tmp_path / ".partial").iterdir())


@pytest.mark.parametrize("ending", ["dies", "goes on"])
@pytest.mark.parametrize("step", range(7))
def test_a_rival_at_any_step_leaves_one_whole_render(tmp_path, monkeypatch, step, ending):
    class Killed(BaseException):
        pass

    def interrupted(real):
        def call(*arguments):
            steps.append(real)
            if len(steps) == step + 1:
                staging.publish(tmp_path, rival, 0, render_by("rival", 0))
                if ending == "dies":
                    raise Killed
            return real(*arguments)

        return call

    steps, own, rival = [], tmp_path / ".partial/own.d", tmp_path / ".partial/rival.d"
    for folder in (own, rival, *((tmp_path / name).parent for name in render_by("", 0))):
        folder.mkdir(parents=True)
    for owner, name in ((Path, "rename"), (os, "listdir"), (Path, "exists"), (Path, "replace"), (Path, "rmdir")):
        monkeypatch.setattr(owner, name, interrupted(getattr(owner, name)))
    try:
        staging.publish(tmp_path, own, 0, render_by("own", 0))
    except Killed:
        staging.complete_all(tmp_path, but=[])
    assert {(tmp_path / name).read_bytes() for name in render_by("", 0)} == {b"own" if step else b"rival"}
    assert not (tmp_path / ".partial/000000").exists()
