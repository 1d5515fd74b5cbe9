"""Finding a scenario's assets, preparing the models that the cache lacks, and refusing those that would mislead."""

import logging
import math
from collections.abc import Iterable, Iterator
from os.path import commonprefix
from pathlib import Path
from typing import Any

from tqdm import tqdm

from synthgen.assets import cache, environments, images, mnist, pools
from synthgen.assets.library import ImageFiles, Library, model_files
from synthgen.assets.model import Model
from synthgen.errors import InputError
from synthgen.files import IMAGE_SUFFIXES
from synthgen.run import worker
from synthgen.run.pool import Pool, default_size
from synthgen.sampling.digits import DigitSampler
from synthgen.spec import Objects, Scenario, Setup
from synthgen.spec.base import BUILTIN, HDRI_SUFFIXES
from synthgen.spec.digits import DigitsScenario, PoolBackground
from synthgen.spec.objects import METRES

log = logging.getLogger("synthgen")
PREPARING_BYTES = 3 * 2**30  # what the largest models need
SAME_SHAPE = 5e-4
MOST_HDRIS = 4  # they have to be read whole
MOST_OPENED = 2000  # a larger folder's images are first opened when they are drawn
ONLY_SIZE = (
    "differ only in size, which a picture at image scale cannot show. Make them one class, or set "
    "`objects: {scale: physical}`"
)


def gather(
    scenario: Scenario,
    blender: str | None,
    workers: int | None = None,
    progress: bool = False,
    *,
    thorough: bool = False,
    strict: bool = True,
) -> Library:
    """Reports every problem at once. `thorough` opens all of a huge folder's images; `strict` checks the classes."""
    if isinstance(scenario, DigitsScenario):
        return _digits(scenario, thorough)
    setups = scenario.resolved().mix
    sources = [model_files(spec.models) for spec in scenario.classes.values()]
    others = {tuple(given): model_files(given) for setup in setups if (given := setup.occluders.models)}
    named = dict.fromkeys(name for names in (*sources, *others.values()) for name in names)
    models, problems = prepare([name for name in named if not name.startswith(BUILTIN)], blender, workers, progress)
    readable = [[path for path in names if path in models] for names in sources]
    problems += _incomplete(scenario, readable, models)
    problems += _labelled_distractors(sources, others.values(), models)
    same: set[str] = set()
    for objects in {repr(setup.objects): setup.objects for setup in setups if strict}.values():
        problems += _unitless(scenario, objects, readable, models)
        for pair, one_size, physical in _twins(scenario, objects, readable, models):
            if one_size:
                same.add(pair)
            elif not physical:
                problems.append(f"{pair} {ONLY_SIZE}")
    pictures, faults = _pictures(setups, thorough)
    problems += faults
    if problems:
        raise InputError("\n".join(dict.fromkeys(problems)))
    for pair in sorted(same):
        log.warning("warning: %s look the same, so no detector can tell these classes apart", pair)
    for path, model in models.items():
        for warning in [*model.facts.warnings, *(f"{name} is missing" for name in model.facts.missing)]:
            log.warning("warning: %s: %s", path, warning)

    def keys(names: list[str]) -> list[str]:
        return [_key(name, models) for name in names]

    files = _short_names({model.key: path for path, model in models.items()})
    return Library(list(map(keys, sources)), files, pictures, {given: keys(names) for given, names in others.items()})


def _key(name: str, models: dict[str, Model]) -> str:
    """A file's key in the cache. A built-in goes by its name."""
    return models[name].key if name in models else name


def _pictures(setups: list[Setup], thorough: bool) -> tuple[dict[tuple[str, ...], ImageFiles], list[str]]:
    """The photos, textures and HDRIs, and what is wrong with any."""
    wanted: dict[Any, bool] = {}
    for setup in setups:
        photos = getattr(setup.background, "images", getattr(setup.background, "textures", "none"))
        for sources, hdri in ((photos, False), (setup.occluders.textures, False), (setup.lighting.environment, True)):
            wanted |= {} if isinstance(sources, str) else {tuple(sources): hdri}
    found = {}
    problems: list[str] = []
    for sources, hdri in wanted.items():
        found[sources] = files = ImageFiles(list(sources), HDRI_SUFFIXES if hdri else IMAGE_SUFFIXES)
        if thorough or len(files) <= (MOST_HDRIS if hdri else MOST_OPENED):
            problems += filter(None, ((environments if hdri else images).problem(files[i]) for i in range(len(files))))
    return found, problems


def _labelled_distractors(
    sources: list[list[str]], others: Iterable[list[str]], models: dict[str, Model]
) -> Iterator[str]:
    labelled = {_key(name, models) for names in sources for name in names}
    for name in (name for names in others for name in names):
        if _key(name, models) in labelled:
            yield f"{name}: is both an occluder and a class's model, so it would be in the picture without a label"


def _digits(scenario: DigitsScenario, thorough: bool) -> mnist.DigitLibrary:
    pixels, labels, digest = mnist.read(scenario.mnist)
    files, photos = None, []
    if isinstance(scenario.background, PoolBackground):
        files = _images(scenario.background.images)
        photos = pools.choose(scenario.background, files, scenario.seed)
    opened = photos if files is not None and (thorough or len(photos) <= MOST_OPENED) else []
    if problems := list(filter(None, map(images.problem, opened))):
        raise InputError("\n".join(problems))
    assets = mnist.DigitLibrary([], {digest: "mnist"}, {(): files} if files else {}, {}, pixels, labels, photos)
    DigitSampler(scenario, assets)  # refuses a digit that cannot fit, before any Blender starts
    return assets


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
    shared = min(len(commonprefix(parts)), min(map(len, parts)) - 1)  # noqa: RUF071 - by steps, not letters
    return {key: "/".join(steps[shared:]) for key, steps in zip(paths, parts)}


def _incomplete(scenario: Scenario, sources: list[list[str]], models: dict[str, Model]) -> Iterator[str]:
    for (name, spec), paths in zip(scenario.classes.items(), sources):
        for path in paths:
            if (missing := models[path].facts.missing) and spec.material.color is None:
                yield (
                    f"{path}: it needs {', '.join(missing)}, which cannot be found. Put it beside the model, or give "
                    f"the class {name!r} a `material: {{color: ...}}` to draw it without"
                )


def _unitless(
    scenario: Scenario, objects: Objects, sources: list[list[str]], models: dict[str, Model]
) -> Iterator[str]:
    for (name, spec), paths in zip(scenario.classes.items(), sources):
        if spec.placement(objects).scale == "physical" and not spec.units:
            for path in (path for path in paths if not models[path].facts.metres):
                yield f"{path}: physical scale needs its unit; give the class {name!r} `units`, such as mm"


def _twins(
    scenario: Scenario, objects: Objects, sources: list[list[str]], models: dict[str, Model]
) -> Iterator[tuple[str, bool, bool]]:
    """Pairs of classes with one shape and look; whether they have one size too; and whether their size shows."""
    seen: dict[str, list[tuple[str, str, float]]] = {}
    for (name, spec), paths in zip(scenario.classes.items(), sources):
        rule = spec.placement(objects)
        for path in paths:
            facts = models[path].facts
            size = facts.radius * (METRES[spec.units] if spec.units else facts.metres or 1)
            own = None if spec.material.color is not None else (facts.materials, facts.texture_digest)
            alike = seen.setdefault(repr([spec.material, rule.rotation, rule.size, rule.scale, own]), [])
            for other, other_path, other_size in alike:
                if other != name and math.dist(models[other_path].facts.shape, facts.shape) < SAME_SHAPE:
                    pair = f"{path} ({name!r}) and {other_path} ({other!r})"
                    yield pair, math.isclose(size, other_size, rel_tol=1e-3), rule.scale == "physical"
                    break
            alike.append((name, path, size))
