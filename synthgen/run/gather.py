"""Finding a scenario's assets, preparing the models that the cache lacks, and refusing those that would mislead."""

import logging
from collections.abc import Iterator
from os.path import commonprefix
from pathlib import Path

import numpy as np
from tqdm import tqdm

from synthgen.assets import cache
from synthgen.assets.library import ImageFiles, Library, model_files
from synthgen.assets.model import Model
from synthgen.errors import InputError
from synthgen.run import worker
from synthgen.run.pool import Pool, default_size
from synthgen.spec import ClutterBackground, ImagesBackground, Scenario
from synthgen.spec.base import BUILTIN

log = logging.getLogger("synthgen")
PREPARING_BYTES = 3 * 2**30  # what the largest models need
SAME_SHAPE = 2e-4


def gather(scenario: Scenario, blender: str | None, workers: int | None = None, progress: bool = False) -> Library:
    """Every problem with the models is reported at once."""
    sources = [model_files(spec.models) for spec in scenario.classes.values()]
    paths = list(dict.fromkeys(name for names in sources for name in names if not name.startswith(BUILTIN)))
    models, problems = prepare(paths, blender, workers, progress)
    for (name, spec), names in zip(scenario.classes.items(), sources):
        for path in filter(models.__contains__, names):
            facts = models[path].facts
            if facts.missing and spec.material.color is None:
                problems.append(
                    f"{path}: it needs {', '.join(facts.missing)}, which cannot be found. Put it beside the model, or "
                    f"give the class {name!r} a `material: {{color: ...}}` to draw it without"
                )
            if spec.placement(scenario.objects).scale == "physical" and not (spec.units or facts.metres):
                problems.append(f"{path}: physical scale needs its unit; give the class {name!r} `units`, such as mm")
    problems += _twins(scenario, [[path for path in names if path in models] for names in sources], models)
    if problems:
        raise InputError("\n".join(dict.fromkeys(problems)))
    for path, model in models.items():
        for warning in [*model.facts.warnings, *(f"{name} is missing" for name in model.facts.missing)]:
            log.warning("warning: %s: %s", path, warning)
    background = scenario.background
    textures = background.textures if isinstance(background, ClutterBackground) else None
    return Library(
        models=[[models[name].key if name in models else name for name in names] for names in sources],
        files=_short_names({model.key: path for path, model in models.items()}),
        background=_images(background.images if isinstance(background, ImagesBackground) else textures),
        occluders=_images(scenario.occluders.textures),
    )


def prepare(
    paths: list[str], blender: str | None, workers: int | None = None, progress: bool = False
) -> tuple[dict[str, Model], list[str]]:
    """The models that can be read, and what is wrong with the others."""
    found: dict[str, Model | InputError | None] = {}
    for path in paths:
        try:
            found[path] = cache.lookup(Path(path))
        except InputError as error:
            found[path] = error
    if new := [path for path in paths if found[path] is None]:
        # These workers end before rendering starts, and take with them the memory that a large scan needed.
        with Pool(min(len(new), workers or len(new), default_size(PREPARING_BYTES))) as pool:
            results = pool.map(worker.prepare, ((path, blender) for path in new))
            bar = tqdm(
                results, "Preparing models", len(new), leave=False, unit=" models", disable=None if progress else True
            )
            for result, path in zip(bar, new):
                found[path] = cache.load(result) if isinstance(result, str) else result
    models = {path: model for path, model in found.items() if isinstance(model, Model)}
    return models, [str(error) for error in found.values() if isinstance(error, InputError)]


def _images(sources: list[str] | str | None) -> ImageFiles | None:
    return ImageFiles(sources) if isinstance(sources, list) else None


def _short_names(paths: dict[str, str]) -> dict[str, str]:
    """Without the folders that all share, which belong to one machine."""
    if not paths:
        return {}
    parts = [Path(path).parts for path in paths.values()]
    shared = min(len(commonprefix(parts)), min(map(len, parts)) - 1)
    return {key: "/".join(steps[shared:]) for key, steps in zip(paths, parts)}


def _twins(scenario: Scenario, sources: list[list[str]], models: dict[str, Model]) -> Iterator[str]:
    """Classes whose models differ only in size look the same once each is scaled to a share of the image."""
    seen: dict[str, list[tuple[str, str, bool, np.ndarray]]] = {}
    for (name, spec), paths in zip(scenario.classes.items(), sources):
        physical = spec.placement(scenario.objects).scale == "physical"
        for path in paths:
            facts = models[path].facts
            own = [] if spec.material.color is not None else [facts.materials, facts.texture_digest]
            alike, shape = seen.setdefault(repr([spec.material, own]), []), np.array(facts.shape)
            close = np.abs(np.array([row[3] for row in alike]) - shape).max(1) < SAME_SHAPE if alike else []
            for other, other_path, both, _ in (alike[row] for row in np.flatnonzero(close)):
                if other != name and not (both and physical) and other_path != path:
                    yield (
                        f"{path} ({name!r}) and {other_path} ({other!r}) differ at most in size, which a picture at "
                        "image scale cannot show. Make them one class, or set `objects: {scale: physical}`"
                    )
                    break
            alike.append((name, path, physical, shape))
