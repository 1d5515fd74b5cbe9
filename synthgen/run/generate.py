"""A scenario rendered into a data set on disk."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from synthgen import __version__
from synthgen.assets.library import Library
from synthgen.dataset import frames as numbers
from synthgen.dataset import layout, writing
from synthgen.dataset.description import Augment, data_yaml
from synthgen.dataset.layout import Manifest
from synthgen.dataset.reading import Dataset
from synthgen.errors import FramesError, InputError, SynthgenError
from synthgen.run import crew, worker
from synthgen.run.gather import gather
from synthgen.sampling import sampler
from synthgen.spec import Scenario

log = logging.getLogger("synthgen")
MOST_IN_A_ROW = 10  # failed frames, after which the machine or the scenario is taken to be at fault


def generate(
    scenario: crew.Source,
    out: str | Path | None = None,
    *,
    count: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    engine: str | None = None,
    blender: str | Path | None = None,
    shard: tuple[int, int] | None = None,
    frames: tuple[int, int] | str | None = None,
    ray: str | None = None,
    overwrite: bool = False,
    timeout: float | None = None,
    progress: bool = False,
    on_image: Callable[[Path, int, int], None] | None = None,
) -> Dataset:
    """Render a scenario, or the file or shipped name of one, into `out` (by default `datasets/<name>`).

    A folder that holds the same scenario is completed or extended. `shard=(i, n)` takes every n-th image from the
    i-th, and `frames=(a, b)` or `"a-b,c"` those named. `progress` shows a bar. `on_image` gets each new image's path,
    how many of this job's images are done, and how many it has.
    """
    scenario = crew.settle(scenario, count, seed, engine)
    folder = Path(out or Path("datasets") / scenario.name).expanduser().absolute()
    wanted, executable = numbers.select(scenario.count, shard, frames), crew.find_blender(blender, ray)
    if timeout is not None and not timeout > 0:
        raise InputError(f"timeout: should be above 0 seconds, but found {timeout}")
    size = crew.size(workers, len(wanted), ray)
    old = writing.existing(folder)
    assets = gather(scenario, executable, workers, progress)
    done: set[int] = set()
    with closing(writing.Writer(folder, partial(_data_yaml, scenario))) as writer:
        if old and not overwrite:
            if scenario.engine == "auto":  # the first job fixed the engine
                scenario = scenario.changed(engine=old["engine"])
            writer.begin(_manifest(scenario, assets, scenario.engine, old["blender"]))
            done = writer.finished(wanted, old["count"])
        if not (left := len(wanted) - len(done)):
            crew.sweep()
            return _Unread(folder)
        with crew.hire(
            scenario, assets, blender if ray else executable, min(size, left), workers, ray=ray, timeout=timeout
        ) as hired:
            manifest = _manifest(scenario, assets, hired.engine, hired.blender)
            if overwrite or not old:
                writer.begin(manifest, wanted if overwrite else None)
            todo = (index for index in wanted if index not in done)
            outcomes = hired.pool.outcomes(partial(worker.pack, manifest["fingerprint"]), todo, writer.write)
            with tqdm(None, "Rendering", len(wanted), initial=len(done), unit=" images", disable=not progress) as bar:
                for number, path in enumerate(_tolerate(outcomes, proven=bool(done)), len(done) + 1):
                    bar.update()
                    if on_image:
                        on_image(path, number, len(wanted))
    return _Unread(folder)


class _Unread(Dataset):
    """Listed on first use, so that a job of a hundred images does not pay for the million beside them."""

    def __init__(self, folder: Path) -> None:
        self.root = self.path = folder

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "description" in vars(self):
            raise AttributeError(name)
        vars(self).update(vars(Dataset(self.root)))
        return getattr(self, name)


def _tolerate(outcomes: Iterable[tuple[int, Any]], proven: bool) -> Iterator[Path]:
    """The images that were written. The frames that failed are raised at the end."""
    failed: dict[int, SynthgenError] = {}
    in_a_row, rest = 0, "the others are written"
    for index, outcome in outcomes:
        if not isinstance(outcome, SynthgenError):
            proven, in_a_row = True, 0
            yield outcome
            continue
        if isinstance(outcome, InputError) and not proven:
            raise outcome
        log.warning("warning: frame %d failed: %s", index, outcome)
        failed[index], in_a_row = outcome, in_a_row + 1
        if in_a_row == MOST_IN_A_ROW:
            rest = f"the job stopped, as {in_a_row} did in a row"
            break
    if failed:
        message = f"frames {numbers.describe(sorted(failed))} failed; {rest}. The first: {failed[min(failed)]}"
        if all(isinstance(error, InputError) for error in failed.values()):
            raise InputError(message)
        error = FramesError(message)
        error.frames = tuple(sorted(failed))
        raise error


def _data_yaml(scenario: Scenario, count: int) -> bytes:
    splits = [split for split, images in sampler.split_counts(scenario.changed(count=count)).items() if images]
    return data_yaml(list(scenario.classes), splits, True, Augment(**scenario.augment.model_dump()))


def _manifest(scenario: Scenario, assets: Library, engine: str, blender: str) -> Manifest:
    resolved = scenario.model_dump(mode="json", exclude={"count", "engine"})
    hashes = {name: key for key, name in assets.files.items()}
    hashes |= {f"image set {number}": digest for number, digest in enumerate(assets.digests, 1)}
    # Files count by their content, so that a scenario and its models may move, or be mounted elsewhere on a farm.
    decisive = [sampler.VERSION, engine, writing.without_paths(resolved), assets.models, sorted(hashes.values())]
    return Manifest(
        format=layout.FORMAT,
        sampler=sampler.VERSION,
        synthgen=__version__,
        fingerprint=hashlib.sha256(json.dumps(decisive).encode()).hexdigest()[:16],
        count=scenario.count,
        seed=scenario.seed,
        names=list(scenario.classes),
        engine=engine,
        blender=blender,
        scenario=resolved,
        assets=hashes,
    )
