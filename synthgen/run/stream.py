"""A scenario rendered into memory."""

import itertools
from collections.abc import Generator, Iterable
from pathlib import Path

from synthgen.dataset.sample import Sample
from synthgen.run import crew, worker
from synthgen.run.gather import gather


def stream(
    scenario: crew.Source,
    *,
    count: int | None = None,
    endless: bool = False,
    indices: Iterable[int] | None = None,
    seed: int | None = None,
    workers: int | None = None,
    engine: str | None = None,
    blender: str | Path | None = None,
    ray: str | None = None,
) -> Generator[Sample]:
    """The samples that `generate` would write, in order, before compression. Leaving the loop stops the workers.

    `indices` names the images to make, in place of the first `count`.
    """
    settled, executable = crew.settle(scenario, count, seed, engine), crew.find_blender(blender, ray)
    size = crew.size(workers, crew.MOST_WORKERS if endless or indices is not None else settled.count, ray)
    assets = gather(settled, executable, workers)
    if indices is None:
        indices = itertools.count() if endless else range(settled.count)

    def samples() -> Generator[Sample]:  # apart, so that bad input is refused by the call itself
        with crew.hire(settled, assets, blender if ray else executable, size, workers, ray=ray) as hired:
            yield from hired.pool.map(worker.sample, indices)

    return samples()
