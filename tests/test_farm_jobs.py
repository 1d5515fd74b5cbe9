# ruff: noqa: F811
"""Shards, frame ranges, resuming and merging."""

import json
import os
import re
import shutil
import time
from functools import partial
from pathlib import Path

import psutil
import pytest
import trimesh
from drawn_sets import contents, put
from farm_jobs import finish, images_of, jobs, linux, namespace, tiny, unbroken, write_scenario  # noqa: F401
from hypothesis import given
from hypothesis import strategies as st

import synthgen
from synthgen import InputError
from synthgen.dataset import frames
from synthgen.dataset.verify import refuse_mixture
from synthgen.run import machine
from synthgen.sampling import sampler

pytestmark = linux


def made_by(*arguments, **options):
    made = []
    synthgen.generate(*arguments, workers=1, on_image=lambda path, *_: made.append(int(path.stem)), **options)
    return sorted(made)


@given(st.sets(st.integers(0, 199), min_size=1), st.integers(0, 20), st.integers(1, 12))
def test_a_list_of_frames_reads_back(some, first, step):
    for indices in (sorted(some), sorted(some | set(range(first, 200, step)))):
        assert frames.select(200, None, frames.describe(indices)) == indices


@given(st.integers(1, 60), st.integers(1, 70))
def test_shards_take_every_frame_once(count, parts):
    shards = [list(frames.select(count, (part, parts), None)) for part in range(parts)]
    assert shards == [[index for index in range(count) if index % parts == part] for part in range(parts)]


def test_a_lost_shard_is_one_short_span():
    assert frames.describe(range(3, 1_000_000, 100)) == "3-999903x100"
    assert frames.describe([1, 2, 3, 7, 9, 10]) == "1-3,7,9-10"
    assert frames.select(40, (1, 4), (3, 13)) == [5, 9, 13]


@pytest.mark.parametrize(
    "option",
    [{"shard": (4, 4)}, {"shard": (0, 0)}, {"frames": (5, 4)}, {"frames": "0-40"}, {"frames": "1,"}, {"timeout": 0}],
)
def test_bad_options_are_refused_before_anything_is_written(tiny, tmp_path, option):
    with pytest.raises(InputError, match=next(iter(option))):
        synthgen.generate(tiny, tmp_path / "out", **option)
    assert not (tmp_path / "out").exists()


def test_overlapping_jobs_at_once_equal_one_run(tiny, unbroken, jobs):
    parts = ["--shard=1/2", "--shard=1/2", "--frames=0-24", "--frames=20-38x2"]
    outputs = [finish(job)[0] for job in [jobs.generate(tiny, part) for part in parts]]
    assert contents(jobs.out) == contents(unbroken) and synthgen.verify(jobs.out)
    jobs.assert_tidy()
    lines = [line for output in outputs for line in output.splitlines() if not line.startswith("Wrote")]
    assert all(re.fullmatch(r"Saved: '.*\.png'|Progress: \d+% \(\d+/\d+\)", line) for line in lines)
    saved = {Path(line[8:-1]) for line in lines if line.startswith("Saved")}
    assert saved == set(jobs.out.glob("images/*/*")) and "Progress: 100% (20/20)" in lines


def test_separate_disks_merge_and_verify_names_the_gap(tiny, unbroken, tmp_path):
    synthgen.generate(tiny, tmp_path / "a", frames="0-9,30-38", workers=1)
    verdict = synthgen.verify(tmp_path / "a")
    assert verdict.missing == "10-29,39" and verdict.problems[-1].endswith("--frames 10-29,39")
    moved = write_scenario(tmp_path / "mounted elsewhere")
    assert len(synthgen.generate(moved, tmp_path / "b", frames=verdict.missing, workers=1)) == 21
    shutil.copytree(tmp_path / "b", tmp_path / "a", dirs_exist_ok=True)
    assert images_of(tmp_path / "a") == images_of(unbroken) and synthgen.verify(tmp_path / "a")
    refuse_mixture(synthgen.Dataset(tmp_path / "a"))


def test_a_mixture_of_runs_is_refused(tiny, unbroken, tmp_path):
    other = synthgen.generate(tiny, tmp_path / "other", seed=4, frames=(5, 6), workers=1).root
    mixed = shutil.copytree(unbroken, tmp_path / "mixed")
    shutil.copytree(other, mixed, dirs_exist_ok=True, ignore=shutil.ignore_patterns("manifest.json"))
    assert [Path(line.split(":")[0]).stem for line in synthgen.verify(mixed).problems] == ["000005", "000006"]
    training = partial(synthgen.train, mixed, tmp_path / "run", weights="none", epochs=1)
    for refuse in (training, partial(synthgen.generate, tiny, mixed)):
        with pytest.raises(InputError, match=r"000005\.json: comes from another"):
            refuse()


def test_a_larger_count_extends_and_redoes_nothing(tiny, unbroken, tmp_path):
    assert made_by(tiny, tmp_path, count=1) == [0]
    assert made_by(tiny, tmp_path) == list(range(1, 40))
    assert made_by(tiny, tmp_path) == made_by(tiny, tmp_path, count=5) == []
    assert contents(tmp_path) == contents(unbroken)


def test_resuming_mends_what_a_power_cut_left_and_keeps_a_corrected_label(tiny, unbroken, tmp_path):
    out = shutil.copytree(unbroken, tmp_path / "out")
    (image,), (label,), (corrected,), (lost,) = (
        out.glob(f"{kind}/*/00000{index}.*") for index, kind in enumerate(["images", "labels", "labels", "images"], 1)
    )
    put(image, image.read_bytes()[:100]), put(label, ""), put(corrected, "1 0.5 0.5 0.5 0.5\n"), lost.unlink()
    put(out / "records/000007.json", "")
    assert synthgen.verify(out).missing == "1-2,4,7"
    assert made_by(tiny, out) == [1, 2, 4, 7]
    assert corrected.read_text() == "1 0.5 0.5 0.5 0.5\n"
    assert made_by(tiny, out, frames="3", overwrite=True) == [3]
    assert contents(out) == contents(unbroken)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("seed", "seed: 3, now 9"),
        ("size", "image.width: 48, now 64"),
        ("engine", "engine: raster, now cycles"),
        ("asset", "the asset box.stl: changed"),
        ("sampler", "sampler version: .*, now 999"),
    ],
)
def test_a_change_is_refused_by_name(unbroken, tmp_path, monkeypatch, change, message):
    out, path = shutil.copytree(unbroken, tmp_path / "out"), write_scenario(tmp_path)
    overrides = {"seed": ["seed=9"], "size": ["image.width=64"], "engine": ["engine=cycles"]}.get(change, [])
    if change == "asset":
        trimesh.creation.box((1, 1, 5)).export(tmp_path / "box.stl")
    if change == "sampler":
        monkeypatch.setattr(sampler, "VERSION", 999)
    with pytest.raises(InputError, match=message) as refusal:
        synthgen.generate(synthgen.Scenario.load(path, overrides), out)
    assert len(str(refusal.value).splitlines()) == 3, "the scenario's move is no change"
    assert contents(out) == contents(unbroken) and not (out / ".partial").exists()


def test_a_scenario_that_cannot_fit_is_refused_and_may_be_put_right(tiny, tmp_path):
    with pytest.raises(InputError, match="cannot fit"):
        synthgen.generate(synthgen.Scenario.load(tiny, ["labels.min_pixels=5000"]), tmp_path, workers=1)
    assert made_by(tiny, tmp_path, count=2) == [0, 1] and synthgen.verify(tmp_path)


def test_overwrite_removes_only_ours_and_shards_spare_each_other(tiny, unbroken, tmp_path):
    out = shutil.copytree(unbroken, tmp_path / "out")
    theirs = ["notes.txt", "images/train/photo.png", "images/train/20240101.png", "records/README"]
    for name in theirs:
        put(out / name, "mine")
    for part in (0, 1):
        assert made_by(tiny, out, seed=8, count=4, shard=(part, 2), overwrite=True) == [part, part + 2]
    assert all((out / name).read_text() == "mine" for name in theirs)
    assert len(contents(out)) == len(theirs) + 2 + 3 * 4
    assert json.loads((out / "manifest.json").read_text())["count"] == 4
    with pytest.raises(InputError, match="holds other data"):
        synthgen.generate(tiny, out / "images", overwrite=True)


def test_it_needs_no_network_and_no_home_to_write_in(tiny, unbroken, jobs, tmp_path):
    (home := tmp_path / "home").mkdir()
    before = namespace('mount -t tmpfs -o ro none "$HOME"', "-rmn")
    finish(jobs.generate(tiny, before=before, HOME=str(home), XDG_CACHE_HOME=""))
    assert contents(jobs.out) == contents(unbroken)


def test_a_users_models_are_cached_elsewhere_when_the_home_is_read_only(solids, jobs, tmp_path):
    (home := tmp_path / "home").mkdir()
    (spare := tmp_path / "spare").mkdir()
    keys = {"classes": solids, "count": 2, "image": {"width": 64, "height": 64}}
    (scenario := tmp_path / "own.yaml").write_text(json.dumps(keys))
    before, unset = namespace('mount -t tmpfs -o ro none "$HOME"', "-rmn"), {"XDG_CACHE_HOME": "", "SYNTHGEN_CACHE": ""}
    finish(jobs.generate(scenario, before=before, HOME=str(home), TMPDIR=str(spare), **unset))
    assert synthgen.verify(jobs.out).images == 2 and len(list(spare.glob("synthgen-cache-*/*/models/*"))) == 2


def test_each_worker_sees_one_card_of_those_given(tiny, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,GPU-5e")
    known = set(psutil.Process().children())
    samples = synthgen.stream(tiny, endless=True, workers=3)
    while next(samples) and len(blenders := [one for new in children_since(known) for one in new.children()]) < 3:
        pass
    assert sorted(one.environ()["CUDA_VISIBLE_DEVICES"] for one in blenders) == ["2", "2", "GPU-5e"]
    samples.close()


def children_since(known):
    return set(psutil.Process().children()) - known


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/slurm/job_7\n", {"slurm/cpu.max": "300000 100000", "slurm/job_7/cpu.max": "max 100000"}),
        ("0::/\n", {"cpu.max": "150000 50000"}),
        ("3:cpu,cpuacct:/docker/ab\n", {"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"}),
    ],
)
def test_a_cgroup_limits_the_workers(tmp_path, monkeypatch, membership, files):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)))
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", put(tmp_path / "own", membership + "4:memory:/job\n"))
    assert machine.cores() == 64
    for name, text in files.items():
        put(tmp_path / name, text)
    assert machine.cores() == 3
    put(tmp_path / ("memory.max" if membership[0] == "0" else "memory/job/memory.limit_in_bytes"), str(2**30))
    assert machine.default_size() == 1


def test_cycles_uses_no_more_cores_than_it_was_given(tiny):
    known = set(psutil.Process().children())
    scenario = synthgen.Scenario.load(tiny, ["engine=cycles", "cycles={samples: 512, denoise: false, device: cpu}"])
    samples = synthgen.stream(scenario, endless=True, workers=1)
    next(samples)
    ((blender,),) = (worker.children() for worker in children_since(known))
    began, before = time.monotonic(), sum(blender.cpu_times()[:2])
    while (spent := sum(blender.cpu_times()[:2]) - before) < 1:
        next(samples)
    assert spent < 1.15 * (time.monotonic() - began)
    samples.close()
