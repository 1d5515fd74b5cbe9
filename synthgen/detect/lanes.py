"""Several batches at once on a CPU, each on its own cores.

Dividing each small operation among all the cores leaves them waiting for one another, the more so on a busy machine.
The batches whose gradients add up to one step are independent, so they can run side by side with the same result.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from synthgen.detect.batches import Batch
from synthgen.detect.network import Network

Work = Callable[[Network, Sequence[Batch]], Tensor]


@contextmanager
def using_cores(count: int) -> Iterator[None]:
    """How many cores this thread's own operations are spread over."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def sharing_cores(workers: int) -> Iterator[Executor]:
    """A pool whose threads divide torch's cores among them."""
    cores = torch.get_num_threads()

    def take_share() -> None:
        torch.get_num_threads()  # a thread's first call to torch would undo the setting
        torch.set_num_threads(max(cores // workers, 1))

    pool = ThreadPoolExecutor(workers, initializer=take_share)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)  # the last setting is what new threads get


class _NormApart(nn.BatchNorm2d):
    """Normalises each of several batches that pass through together by its own statistics."""

    counts: list[int]  # their images; the layers of a network share the list

    def forward(self, images: Tensor) -> Tensor:
        if len(self.counts) < 2 or not self.training:
            return super().forward(images)
        return torch.cat([nn.BatchNorm2d.forward(self, batch) for batch in images.split(self.counts)])


class Lanes:
    """Copies of a network that share its weights and keep their own gradients."""

    def __init__(self, network: Network, count: int, pool: Executor) -> None:
        self.count, self.pool = count, pool
        self.networks = [network, *(copy.deepcopy(network) for _ in range(count - 1))]
        for twin in self.networks[1:]:
            for theirs, ours in zip(twin.parameters(), network.parameters()):
                theirs.data = ours.data
        self.trained = [[each for each in one.parameters() if each.requires_grad] for one in self.networks]
        self.norms = [layer for layer in network.modules() if isinstance(layer, nn.BatchNorm2d)]
        self.momentum = self.norms[0].momentum or 0.0
        self.counts: list[list[int]] = [[] for _ in self.networks]
        for one, counts in zip(self.networks, self.counts):
            for layer in one.modules():
                if isinstance(layer, nn.BatchNorm2d):
                    layer.__class__ = _NormApart
                    vars(layer)["counts"] = counts

    def run(self, work: Work, batches: Sequence[Batch]) -> list[Tensor]:
        """Deal the batches among the lanes. If there are too few, they go one after another in this thread."""
        together = 1 < self.count <= len(batches)
        # Only the first lane's batch statistics are kept, so they stand for the other lanes' too.
        momentum = 1 - (1 - self.momentum) ** (self.count if together else 1)
        if self.norms[0].momentum != momentum:
            for layer in self.norms:
                layer.momentum = momentum

        def run_lane(lane: int, group: Sequence[Batch]) -> Tensor:
            self.counts[lane][:] = [len(batch.pixels) for batch in group]
            return work(self.networks[lane], group)

        if together:
            return list(self.pool.map(lambda lane: run_lane(lane, batches[lane :: self.count]), range(self.count)))
        return [run_lane(0, [batch]) for batch in batches]

    def gather(self) -> None:
        """Move all the gradients to the first network."""
        for parameters in self.trained[1:]:
            for ours, theirs in zip(self.trained[0], parameters):
                if theirs.grad is not None:
                    ours.grad, theirs.grad = theirs.grad if ours.grad is None else ours.grad.add_(theirs.grad), None
