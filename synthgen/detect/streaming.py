"""A scenario as a PyTorch data set that renders as it is read."""

import itertools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import distributed
from torch.utils.data import IterableDataset, get_worker_info

from synthgen.blender import client
from synthgen.dataset.sample import Sample
from synthgen.errors import InputError
from synthgen.run import crew, machine, worker
from synthgen.run.gather import gather
from synthgen.sampling import sampler

Pair = tuple[torch.Tensor, dict[str, torch.Tensor]]


def to_tensors(sample: Sample) -> Pair:
    """As torchvision's detectors take them, but for the image, which is bytes: (3, height, width)."""
    target = {
        "boxes": torch.tensor(sample.boxes, dtype=torch.float32),
        "labels": torch.tensor(sample.class_ids, dtype=torch.int64),
        "index": torch.tensor(sample.index),
    }
    return torch.tensor(sample.image).permute(2, 0, 1).contiguous(), target


class StreamDataset(IterableDataset[Any]):
    """Each epoch has `count` new images, shared out so that no two ranks or loader workers make the same one.

    They are those of one `split`, so that the validation images of a set generated from the same scenario are never
    trained on. `workers` is the number of Blenders in each loader worker; by default all share the machine's cores.
    """

    def __init__(
        self,
        scenario: crew.Source,
        *,
        count: int | None = None,
        split: str | None = "train",
        transform: Callable[[Sample], Any] = to_tensors,
        seed: int | None = None,
        workers: int | None = None,
        engine: str | None = None,
        blender: str | Path | None = None,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        self.scenario, self.blender = crew.settle(scenario, count, seed, engine), client.find(blender)
        self.names = list(self.scenario.classes)
        self.split, self.transform, self.workers = split, transform, workers and crew.size(workers, workers)
        # Asked here, as a loader worker that is spawned is in no process group.
        joined = distributed.is_available() and distributed.is_initialized()
        if rank is None:
            rank = distributed.get_rank() if joined else int(os.environ.get("RANK", 0))
        if world_size is None:
            world_size = distributed.get_world_size() if joined else int(os.environ.get("WORLD_SIZE", 1))
        self.rank, self.world_size = rank, world_size
        if not 0 <= rank < world_size <= self.scenario.count:
            raise InputError(f"rank {rank} of {world_size}: ranks count from 0, and each needs at least one image")
        if split is not None and not dict(self.scenario.splits).get(split):
            raise InputError(f"split: the scenario gives no images to {split!r}")
        self.assets = gather(self.scenario, self.blender)
        self._epoch = torch.zeros((), dtype=torch.int64).share_memory_()  # so that persistent workers see it change

    def set_epoch(self, epoch: int) -> None:
        """Call it before each epoch, as with `DistributedSampler`, or the same images come again."""
        self._epoch.fill_(epoch)

    def __len__(self) -> int:
        """This rank's images in an epoch. All have as many, or one would wait for ever for the others' gradients."""
        return self.scenario.count // self.world_size

    def __iter__(self) -> Iterator[Any]:
        loader = get_worker_info()
        part, parts = (loader.id, loader.num_workers) if loader else (0, 1)
        first = int(self._epoch) * self.scenario.count + self.rank
        if not (turns := range(first, first + len(self) * self.world_size, self.world_size)[part::parts]):
            return
        neighbours = parts * int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        size = min(self.workers or max(machine.default_size() // neighbours, 1), len(turns))
        with crew.hire(self.scenario, self.assets, self.blender, size, size) as hired:
            yield from map(self.transform, hired.pool.map(worker.sample, map(self._index, turns)))

    def _index(self, turn: int) -> int:
        """Of the split's image with this rank in it. Splits are dealt evenly, so it lies near where its share says."""
        if self.split is None:
            return turn
        weights = dict(self.scenario.splits)
        near = int((turn + 0.5) * sum(weights.values()) / weights[self.split])
        candidates = itertools.count(max(near - len(weights), 0))
        return next(index for index in candidates if sampler.split_of(self.scenario, index) == (self.split, turn))

    @staticmethod
    def collate(pairs: list[Pair]) -> tuple[torch.Tensor, list[dict[str, torch.Tensor]]]:
        """A loader's `collate_fn`: the images stacked, and their targets, which differ in length, in a list."""
        return torch.stack([image for image, _ in pairs]), [target for _, target in pairs]
