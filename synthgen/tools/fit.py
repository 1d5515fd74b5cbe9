"""A scenario whose class shares, objects an image and box sizes are those of a labelled real set."""

import logging
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from pydantic import BaseModel

from synthgen import files
from synthgen.dataset.photos import read_header
from synthgen.dataset.reading import Dataset
from synthgen.errors import InputError
from synthgen.run import crew
from synthgen.run.stream import stream
from synthgen.spec import Scenario
from synthgen.spec.base import PATH_KEYS
from synthgen.spec.digits import DigitsScenario
from synthgen.spec.distributions import draws
from synthgen.spec.objects import MAX_OBJECTS
from synthgen.tools.init import relative

log = logging.getLogger("synthgen")

TRIAL_OBJECTS = 300  # rendered to learn how large a box a size gives
FILL = 0.55  # a first guess at that
QUANTILES = (np.arange(15) + 0.5) / 15
FEW = 5  # a class with so many trial objects trusts them as much as it does all the classes'

Keys = dict[str, Any]


def fit(
    scenario: crew.Source, real: str | Path | Dataset, out: str | Path = "fitted.yaml", *, blender: str | None = None
) -> Path:
    """Write a copy of the scenario that matches the real set's training images. Classes are matched by name."""
    given = scenario if isinstance(scenario, Scenario) else Scenario.load(scenario)
    dataset, path = Dataset(real), Path(out).expanduser()
    if isinstance(given, DigitsScenario):
        raise InputError(f"{given.name}: a digits scenario has one digit of one size in each image, so nothing to fit")
    if path.exists():
        raise InputError(f"{path}: is already there; remove it, or choose another name with -o")
    shown, sizes, frame = _measure(dataset, list(given.classes))
    keys = _typed(given)
    if not {"width", "height"} & given.image.model_fields_set and not given.camera.intrinsics:
        width, height = np.maximum(frame * given.image.width / frame.max(), 16).round().astype(int).tolist()
        keys["image"] = keys.get("image", {}) | {"width": width, "height": height}
    _match_counts(keys, shown, sizes)
    _match_sizes(keys, sizes, round(TRIAL_OBJECTS * len(shown) / sum(map(len, shown))), blender)
    text = yaml.safe_dump(
        _moved(keys, path.resolve().parent), allow_unicode=True, sort_keys=False, default_flow_style=None
    )
    files.write_whole(path, f"# Fitted to {len(shown)} labelled images.\n{text}".encode())
    return path


def _measure(dataset: Dataset, names: list[str]) -> tuple[list[list[str]], dict[str, np.ndarray], np.ndarray]:
    """Each image's classes; each class's log box sizes, against the shorter side; and the usual frame."""
    items = dataset.items("train")
    if not items:
        raise InputError(f"{dataset.root}: has no train images, and those that score a detector must not shape it")
    shown, frames = [], []
    sizes: dict[str, list[float]] = {name: [] for name in dataset.names if name in names}
    for item, (class_ids, boxes) in zip(items, dataset.all_labels(items)):
        frames.append(frame := read_header(item.image)[:2])
        rows = [(dataset.names[i], box) for i, box in zip(class_ids, boxes) if dataset.names[i] in sizes]
        shown.append([name for name, _ in rows][:MAX_OBJECTS])
        for name, box in rows:
            sizes[name].append(_log_size(box[2:] * frame, min(frame)))
    if not any(shown):
        raise InputError(
            f"{dataset.root}: no training image has a label of {', '.join(names[:20])}; "
            f"its classes are {', '.join(dataset.names[:20])}"
        )
    if absent := [name for name in names if not sizes.get(name)]:
        log.warning("warning: the photos show no %s, which gets the rarest class's share", ", ".join(absent))
    if extra := [name for name in dataset.names if name not in names]:
        log.warning("warning: the scenario has no %s, so those labels are not counted", ", ".join(extra))
    return (
        shown,
        {name: np.array(each) for name, each in sizes.items() if each},
        np.array(Counter(frames).most_common()[0][0]),
    )


def _log_size(sides: np.ndarray, shorter: int) -> float:
    return float(np.log(np.sqrt(max(sides.prod(), 1)) / shorter))


def _match_counts(keys: Keys, shown: list[list[str]], sizes: dict[str, np.ndarray]) -> None:
    for name, spec in keys["classes"].items():
        spec["share"] = len(sizes[name]) if name in sizes else min(map(len, sizes.values()))
        spec.pop("count", None)
    counts, images = np.unique(list(map(len, shown)), return_counts=True)
    several = [len(set(names)) == 1 for names in shown if len(names) > 1]
    count = {"choice": counts.tolist(), "weights": images.tolist()}
    _set_everywhere(keys, "objects", count=count, empty=0, classes="one" if several and all(several) else "many")


def _match_sizes(keys: Keys, real: dict[str, np.ndarray], images: int, blender: str | None) -> None:
    """Pose, depth and occlusion all change a box, so a trial at one size a class measures their effect."""
    first = Scenario.model_validate(keys).resolved().mix[0]
    specs = {name: keys["classes"][name] for name in real}
    free = {name for name, spec in specs.items() if spec.get("scale", first.objects.scale) == "image"}
    for name in free:
        specs[name]["size"] = _sizes(real[name].mean() - np.log(FILL))
    distance = float(np.median(draws(first.camera.distance, np.random.default_rng(0), 99)))
    if fixed := real.keys() - free:
        _set_everywhere(keys, "camera", distance=distance)
    errors: dict[str, list[float]] = {name: [] for name in real}
    trial = Scenario.model_validate(keys | {"effects": []})
    for sample in stream(trial, count=int(np.clip(images, 10, 500)), blender=blender):
        for name, box in zip(np.array(sample.names)[sample.class_ids], sample.boxes):
            if name in real:
                errors[name].append(_log_size(box[2:] - box[:2], min(sample.image.shape[:2])) - real[name].mean())
    pooled = [error for name in free for error in errors[name]] or [0]
    noise = np.mean([(error - sum(each) / len(each)) ** 2 for each in errors.values() for error in each] or [0])
    for name in free:
        bias = (sum(errors[name]) + FEW * np.mean(pooled)) / (len(errors[name]) + FEW)
        spread = np.sqrt(max(1 - noise / max(real[name].var(), 1e-9), 0))
        around = (np.quantile(real[name], QUANTILES) - real[name].mean()) * spread
        specs[name]["size"] = {"choice": _sizes(np.log(specs[name]["size"]) - bias + around)}
    if fixed:  # real dimensions stay, and the camera moves
        bias = np.mean([error for name in fixed for error in errors[name]] or [0])
        reach = np.sqrt(3 * max(np.mean([real[name].var() for name in fixed]) - noise, 0))
        ends = distance * np.exp(bias + np.array([-reach, reach]))
        _set_everywhere(keys, "camera", distance={"log_uniform": ends.clip(0.001, 10_000).round(4).tolist()})


def _sizes(logarithms: Any) -> Any:
    return np.exp(logarithms).clip(0.001, 4).round(4).tolist()


def _set_everywhere(keys: Keys, part: str, **values: Any) -> None:
    keys[part] = keys.get(part, {}) | values
    for setup in (setup for setup in keys.get("mix", []) if part in setup):
        setup[part] = {key: value for key, value in setup[part].items() if key not in values}


def _typed(value: Any) -> Any:
    """Only the keys that were given, so that the default recipe still fills in the rest."""
    if isinstance(value, BaseModel):
        return {key: _typed(one) for key, one in value if key in value.model_fields_set or key == "kind"}
    if isinstance(value, dict):
        return {str(key): _typed(one) for key, one in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_typed, value))
    return "".join(value) if isinstance(value, str) else value


def _moved(value: Any, folder: Path, key: str = "") -> Any:
    """With paths relative to the folder."""
    if isinstance(value, dict):
        return {name: _moved(one, folder, name) for name, one in value.items()}
    if isinstance(value, list):
        return [_moved(one, folder, key) for one in value]
    return relative(value, folder) if key in PATH_KEYS and Path(value).is_absolute() else value
