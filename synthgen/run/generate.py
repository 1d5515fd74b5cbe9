"""A scenario rendered into a data set on disk."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tqdm import tqdm

from synthgen import __version__
from synthgen.assets.library import Library
from synthgen.blender import client
from synthgen.dataset import layout, writing
from synthgen.dataset.layout import Manifest
from synthgen.dataset.reading import Dataset
from synthgen.errors import InputError
from synthgen.run import crew, worker
from synthgen.run.gather import gather
from synthgen.sampling import sampler
from synthgen.spec import Scenario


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
    frames: tuple[int, int] | None = None,
    progress: bool = True,
    on_image: Callable[[Path], None] | None = None,
) -> Dataset:
    """Render a scenario, or the file or shipped name of one, into `out` (by default `datasets/<name>`).

    A folder that holds the same scenario is completed or extended. `shard=(i, n)` takes every n-th image from the
    i-th, and `frames=(a, b)` those from a to b.
    """
    scenario = crew.settle(scenario, count, seed, engine)
    folder = Path(out or Path("datasets") / scenario.name).expanduser().absolute()
    wanted, executable = _indices(scenario.count, shard, frames), client.find(blender)
    if (old := writing.existing(folder)) and scenario.engine == "auto":  # the first job fixed the engine
        scenario = scenario.changed(engine=old["engine"])
    done = writing.done(folder)
    left = len(wanted) - sum(index in wanted for index in done)
    size = crew.size(workers, left)
    assets = gather(scenario, executable, workers, progress)
    with crew.hire(scenario, assets, executable, size, workers) as hired:
        manifest = _manifest(scenario, assets, hired)
        writing.begin(folder, manifest, _splits(scenario), scenario.augment.model_dump())
        tasks = ((folder, manifest["fingerprint"], index) for index in wanted if index not in done)
        images = hired.pool.map(worker.save, tasks)
        start = len(wanted) - left
        for path in tqdm(
            images, "Rendering", len(wanted), initial=start, unit=" images", disable=not progress, smoothing=0.05
        ):
            if on_image:
                on_image(path)
    writing.finish(folder)
    return Dataset(folder)


def _indices(count: int, shard: tuple[int, int] | None, frames: tuple[int, int] | None) -> range:
    (first, last), (part, parts) = frames or (0, count - 1), shard or (0, 1)
    if not 0 <= part < parts:
        raise InputError(f"shard {part}/{parts}: shards count from 0, so the last of {parts} is {parts - 1}")
    if not 0 <= first <= last < count:
        raise InputError(f"frames {first}-{last}: should rise, within the scenario's 0-{count - 1}")
    return range(first + (part - first) % parts, last + 1, parts)


def _splits(scenario: Scenario) -> list[str]:
    """Those that get an image."""
    return [split for split, count in sampler.split_counts(scenario).items() if count]


def _manifest(scenario: Scenario, assets: Library, hired: crew.Crew) -> Manifest:
    resolved = scenario.model_dump(mode="json", exclude={"count", "engine"})
    hashes = {name: key for key, name in assets.files.items()}
    hashes |= {role: files.digest for role in ("background", "occluders") if (files := getattr(assets, role))}
    # Files count by their content, so that a scenario and its models may move, or be mounted elsewhere on a farm.
    decisive = [sampler.VERSION, hired.engine, _without_paths(resolved), assets.models, sorted(hashes.values())]
    return Manifest(
        format=layout.FORMAT,
        sampler=sampler.VERSION,
        synthgen=__version__,
        fingerprint=hashlib.sha256(json.dumps(decisive).encode()).hexdigest()[:16],
        count=scenario.count,
        seed=scenario.seed,
        names=list(scenario.classes),
        engine=hired.engine,
        blender=hired.blender,
        scenario=resolved,
        assets=hashes,
    )


def _without_paths(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    paths = {key for key in ("models", "images", "textures") if isinstance(value.get(key), list)}
    return {key: _without_paths(inner) for key, inner in value.items() if key not in paths}
