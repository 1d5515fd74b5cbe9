# ruff: noqa: F811
"""`stream`, and the PyTorch data set over it."""

import gc
import json
import sys

import psutil
import pytest
from drawn_sets import put
from farm_jobs import finish, jobs, linux, tiny, unbroken, wait_for  # noqa: F401
from hypothesis import given
from hypothesis import strategies as st

import synthgen
from synthgen.sampling.sampler import split_of

torch = pytest.importorskip("torch")
from torch.utils.data import DataLoader  # noqa: E402

from synthgen.detect import StreamDataset  # noqa: E402

pytestmark = linux
RANK = """
import json, sys
from torch import distributed
from torch.utils.data import DataLoader
from synthgen.detect import StreamDataset
if __name__ == "__main__":
    scenario, meeting, rank = sys.argv[1:]
    distributed.init_process_group("gloo", f"file://{meeting}", rank=int(rank), world_size=2)
    dataset = StreamDataset(scenario, count=11, split=None)
    loader = DataLoader(dataset, None, num_workers=2, multiprocessing_context="spawn")
    print(json.dumps([int(target["index"]) for _, target in loader]))
    distributed.destroy_process_group()
"""


def blenders():
    found = []
    for process in psutil.process_iter(["cmdline", "environ"]):
        if "server/main.py" in " ".join(process.info["cmdline"] or ()):
            found += [process] * ((process.info["environ"] or {}).get("STREAM_TEST") == str(psutil.Process().pid))
    return found


@pytest.fixture(autouse=True)
def marked(monkeypatch):
    monkeypatch.setenv("STREAM_TEST", str(psutil.Process().pid))


def test_a_stream_gives_the_images_named_and_stops_when_dropped(tiny, unbroken):
    on_disk = {sample.index: sample for sample in synthgen.Dataset(unbroken)}
    order = [31, *range(30), 2, 39]
    samples = synthgen.stream(tiny, indices=[*order, 5], workers=2)
    for index, sample in zip(order, samples):
        assert sample.index == index and (sample.image == on_disk[index].image).all()
    assert blenders()
    del samples
    assert not blenders()


def test_loader_workers_and_epochs_share_out_the_training_images(tiny, unbroken):
    train = [sample for sample in synthgen.Dataset(unbroken) if sample.split == "train"]
    dataset = StreamDataset(tiny, count=10, rank=1, world_size=2)
    loader = DataLoader(dataset, 2, collate_fn=dataset.collate, num_workers=2, persistent_workers=True)
    for epoch, expected in enumerate([train[1:10:2], train[11:20:2]]):
        dataset.set_epoch(epoch)
        pairs = sorted((pair for batch in loader for pair in zip(*batch)), key=lambda pair: pair[1]["index"])
        assert len(pairs) == len(dataset) == 5
        for (image, target), sample in zip(pairs, expected):
            assert (image.permute(1, 2, 0).numpy() == sample.image).all()
            assert target["boxes"].tolist() == sample.boxes.tolist()
            assert target["labels"].tolist() == sample.class_ids.tolist()
    assert not blenders()


@pytest.mark.parametrize("loader_workers", [0, 1])
def test_a_dropped_loader_closes_its_blenders(tiny, loader_workers):
    batches = iter(DataLoader(StreamDataset(tiny, count=10**6, workers=1), None, num_workers=loader_workers))
    next(batches)
    assert len(blenders()) == 1
    del batches
    gc.collect()
    wait_for(lambda: not blenders(), 30)


def test_a_forked_loader_leaves_the_parents_stream_alone(tiny):
    samples = synthgen.stream(tiny, workers=1)
    next(samples)
    before = blenders()
    forked = {"multiprocessing_context": "fork", "worker_init_fn": lambda _: samples.close()}
    assert list(DataLoader([1, 2], None, num_workers=1, **forked)) == [1, 2]
    assert blenders() == before and len(list(samples)) == 39


@pytest.mark.slow
def test_the_ranks_of_a_process_group_get_equal_and_separate_shares(tiny, jobs, tmp_path):
    script = put(tmp_path / "rank.py", RANK)
    ranks = [
        jobs.start(sys.executable, script, tiny, tmp_path / "meet", rank, GLOO_SOCKET_IFNAME="lo") for rank in "01"
    ]
    assert [json.loads(finish(rank)[0]) for rank in ranks] == [[0, 2, 4, 6, 8], [1, 3, 5, 7, 9]]
    wait_for(lambda: not jobs.processes(), 30)


@given(st.lists(st.integers(0, 50), min_size=3, max_size=3).filter(lambda weights: weights[1]), st.integers(0, 10**9))
def test_each_turn_is_the_next_image_of_the_split(weights, turn):
    splits = dict(zip(["train", "val", "test"], weights))
    dataset = StreamDataset(synthgen.Scenario(classes={"can": "builtin:aerosol"}, splits=splits), split="val")
    first, second = dataset._index(turn), dataset._index(turn + 1)
    found = [split_of(dataset.scenario, index)[0] == "val" for index in range(first, second + 1)]
    assert found[0] and found[-1] and sum(found) == 2


@pytest.mark.parametrize("option", [{"split": "dev"}, {"rank": 2, "world_size": 2}, {"count": 1, "world_size": 2}])
def test_bad_options_are_refused_at_once(tiny, option):
    with pytest.raises(synthgen.InputError):
        StreamDataset(tiny, **option)
