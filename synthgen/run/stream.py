"""A scenario rendered into memory."""

import itertools
from collections.abc import Generator
from pathlib import Path

from synthgen.blender import client
from synthgen.dataset.sample import Sample
from synthgen.run import crew, worker
from synthgen.run.gather import gather


def stream(
    scenario: crew.Source,
    *,
    count: int | None = None,
    endless: bool = False,
    seed: int | None = None,
    workers: int | None = None,
    engine: str | None = None,
    blender: str | Path | None = None,
) -> Generator[Sample, None, None]:
    """The samples that `generate` would write, in order, before compression. Leaving the loop stops the workers."""
    settled, executable = crew.settle(scenario, count, seed, engine), client.find(blender)
    size = crew.size(workers, crew.MOST_WORKERS if endless else settled.count)
    assets = gather(settled, executable, workers)

    def samples() -> Generator[Sample, None, None]:  # apart, so that bad input is refused by the call itself
        with crew.hire(settled, assets, executable, size, workers) as hired:
            yield from hired.pool.map(worker.sample, itertools.count() if endless else range(settled.count))

    return samples()
