"""Workers, each with a Blender, ready to render a scenario."""

import logging
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from synthgen.assets.library import Library
from synthgen.blender.client import INSTALL_GL, Launch, NoContext
from synthgen.errors import InputError
from synthgen.run import worker
from synthgen.run.pool import Pool, cores, default_size
from synthgen.spec import Scenario

log = logging.getLogger("synthgen")
MOST_WORKERS = 1024

Source = Scenario | str | Path


@dataclass(frozen=True)
class Crew:
    pool: Pool
    engine: str
    blender: str  # its version


def settle(source: Source, count: int | None, seed: int | None, engine: str | None) -> Scenario:
    """The scenario that a call's arguments stand for."""
    scenario = source if isinstance(source, Scenario) else Scenario.load(source)
    return scenario.changed(count=count, seed=seed, engine=engine).resolved()


def size(workers: int | None, images: int) -> int:
    if workers is not None and not 1 <= workers <= MOST_WORKERS:
        raise InputError(f"workers: should be from 1 to {MOST_WORKERS}, but found {workers}")
    return max(min(workers or default_size(), images), 1)


@contextmanager
def hire(scenario: Scenario, assets: Library, blender: str | None, workers: int, given: int | None) -> Iterator[Crew]:
    """`given` is the number of workers that the user asked for, which is then also the number of cores."""
    job, threads = pickle.dumps((scenario, assets)), max((given or cores()) // workers, 1)
    with Pool(workers) as pool:
        engine = "cycles" if scenario.engine == "cycles" else "raster"
        try:
            greetings = pool.set_up(worker.start, Launch(engine, blender, threads if engine == "cycles" else 1), job)
        except NoContext:
            if scenario.engine != "auto":
                raise
            log.warning("warning: there is no OpenGL here, so Cycles renders, which is far slower. %s", INSTALL_GL)
            engine = "cycles"
            greetings = pool.set_up(worker.start, Launch(engine, blender, threads), job)
        yield Crew(pool, engine, greetings[0]["blender"])
