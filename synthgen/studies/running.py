"""`synthgen study`."""

import logging
import os
import time
from collections.abc import Iterable
from pathlib import Path

import synthgen.detect  # noqa: F401 - first, as it says what to install if torch is missing

# isort: split
import filelock

from synthgen.adapt import folders
from synthgen.errors import InputError
from synthgen.studies import loading, reporting
from synthgen.studies.costs import Forecast, in_words
from synthgen.studies.jobs import Job, with_needs
from synthgen.studies.planning import Planner
from synthgen.studies.results import Results, collect

log = logging.getLogger(__name__)
REPORT_SECONDS = 300


def study(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    overrides: Iterable[str] = (),
    quick: bool = False,
    shard: tuple[int, int] | None = None,
    dry_run: bool = False,
    device: str = "auto",
    workers: int | None = None,
    blender: str | None = None,
) -> Results:
    """Generate, train and evaluate what a study still lacks, in `out` (by default `studies/<name>`), and report.

    `source` is a file or a shipped name. `shard=(i, n)` takes every n-th training from the i-th. `dry_run` checks the
    study and logs how long it will take, and writes nothing.
    """
    part, parts = shard or (0, 1)
    if not 0 <= part < parts:
        raise InputError(f"shard {part}/{parts}: shards count from 0, so the last of {parts} is {parts - 1}")
    loaded, path = loading.load(Path(source), overrides, quick)
    folder = Path(out or Path("studies") / path.stem).expanduser().absolute()
    cells = Planner(loaded, path, folder, device, workers, blender).cells()
    page = folder / f"{path.stem}{'-quick' * quick}.html"
    _check_layout(collect(loaded, page, cells), path)
    mine = set(list(dict.fromkeys(cell.training.folder for cell in cells))[part::parts])
    scorings = [cell.scoring for cell in cells if cell.training.folder in mine]
    forecast = Forecast(jobs := with_needs(scorings), device)
    left = [job for job in jobs if job.result() is None]
    trainings = sum(job.kind == "train" for job in left)
    log.info(
        "%d of %d jobs are left, %d of them trainings. Expect about %s, or less if training stops early",
        *(len(left), len(jobs), trainings, in_words(forecast.seconds_left())),
    )
    if dry_run:
        return collect(loaded, page, cells)

    def announce(job: Job) -> None:
        log.info("%s: %s", job.kind, job.title)
        if job.kind in ("train", "fit"):
            log.info("About %s to go", in_words(forecast.seconds_left()))

    def report() -> Results:
        with filelock.FileLock(folder / ".lock"):  # so that the last shard to end writes the whole table
            reporting.write(results := collect(loaded, page, cells))
        return results

    folders.claim(folder, {"holds": "a study"})
    reported = time.monotonic()
    for scoring in scorings:
        scoring.do(announce)
        if time.monotonic() - reported > REPORT_SECONDS:
            report()
            reported = time.monotonic()
    return report()


def _check_layout(results: Results, path: Path) -> None:
    for title, table in results.study.tables.items():
        if not all(results.layout(table)):
            raise InputError(f"{path}: tables.{title}: matches no run and test of the study")
    groups = {cell.group for cell in results.cells if cell.x is not None}
    for title, wanted in results.study.curves.items():
        if not groups.intersection(wanted):
            raise InputError(f"{path}: curves.{title}: no run with an `x` has a test in {', '.join(wanted)}")
