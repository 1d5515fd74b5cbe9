"""Workers, each with a Blender, ready to render a scenario."""

import logging
import os
import pickle
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from synthgen import files
from synthgen.assets import cache
from synthgen.assets.library import Library, model_files
from synthgen.blender import client
from synthgen.blender.client import INSTALL_GL, Launch, NoContext
from synthgen.errors import InputError, SynthgenError
from synthgen.run import machine, worker
from synthgen.run.gather import prepare
from synthgen.run.pool import Patience, Pool, Worker, start_here
from synthgen.spec import Scenario
from synthgen.spec.base import BUILTIN

log = logging.getLogger("synthgen")
MOST_WORKERS = 4096
FIRST_FRAME = {"raster": 120, "cycles": 3600}  # seconds allowed before any frame has shown how long one takes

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


def find_blender(named: str | Path | None, ray: str | None) -> str | None:
    """This machine's. With Ray it need have none, unless a model's format takes Blender to read."""
    with suppress(*[SynthgenError] if ray else []):
        return client.find(named, install=not ray)
    return None


def size(workers: int | None, images: int, ray: str | None = None) -> int:
    if workers is not None and not 1 <= workers <= MOST_WORKERS:
        raise InputError(f"workers: should be from 1 to {MOST_WORKERS}, but found {workers}")
    return max(min(workers or (MOST_WORKERS if ray else machine.default_size()), images), 1)


@contextmanager
def hire(
    scenario: Scenario,
    assets: Library,
    blender: str | Path | None,
    workers: int,
    given: int | None,
    *,
    ray: str | None = None,
    timeout: float | None = None,
) -> Iterator[Crew]:
    """`given` is the number of workers that the user asked for, which is then also the number of cores."""
    mend = partial(_mend, scenario, assets, find_blender(blender, ray), threading.Lock())
    with ExitStack() as stack:
        stack.callback(sweep)
        start: Callable[[int], Worker]
        if ray:
            from synthgen.run.cluster import connect

            cluster = stack.enter_context(connect(ray, assets))
            start, assets, workers, threads = cluster.start, cluster.assets, min(workers, len(cluster.places)), 1
        else:
            start = partial(start_here, gpus=machine.gpus())
            threads = max(min(given or MOST_WORKERS, machine.cores()) // workers, 1)
        job = pickle.dumps((scenario, assets))

        def ready(engine: str) -> Crew:
            launch = Launch(engine, str(blender) if blender else None, threads if engine == "cycles" else 1)
            patience = Patience(timeout or FIRST_FRAME[engine], learns=timeout is None)
            with ExitStack() as attempt:
                pool = attempt.enter_context(Pool(workers, start, (worker.start, launch, job), patience, mend))
                greeting = pool.greeting()
                stack.enter_context(attempt.pop_all())
            _check_card(greeting.get("device", ""))
            return Crew(pool, engine, greeting["blender"])

        try:
            crew = ready("cycles" if scenario.engine == "cycles" else "raster")
        except NoContext:
            if scenario.engine != "auto":
                raise
            log.warning("warning: there is no OpenGL here, so Cycles renders, which is far slower. %s", INSTALL_GL)
            crew = ready("cycles")
        yield crew


def _check_card(device: str) -> None:
    if "nvidia" in device.lower() and "CUDA_VISIBLE_DEVICES" in os.environ:
        log.warning(
            "warning: OpenGL ignores CUDA_VISIBLE_DEVICES, so the raster engine draws on the first card that this job "
            "can open (%s). Slurm's ConstrainDevices, or a container, hides the others",
            device,
        )


def _mend(scenario: Scenario, assets: Library, blender: str | None, lock: threading.Lock) -> None:
    """Prepare again the models whose cache entries were found damaged, or were removed, during the run."""
    if assets.models and assets.files:
        sources = [spec.models for spec in scenario.classes.values()] + list(map(list, assets.distractors))
        paths = {path for each in sources for path in model_files(each)}
        with lock:
            prepare([path for path in paths if not path.startswith(BUILTIN)], blender)


def sweep() -> None:
    """Remove what killed runs and workers left on this machine."""
    for folder in (Path(tempfile.gettempdir()), *cache.folder().glob("v*/*")):
        files.sweep(folder)
