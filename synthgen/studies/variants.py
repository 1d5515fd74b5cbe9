"""The scenario that an entry of a study's `data` stands for."""

import json
import logging
from pathlib import Path
from typing import Any

import numpy as np

from synthgen.dataset.reading import Dataset
from synthgen.errors import InputError
from synthgen.spec import Scenario, Splits
from synthgen.spec.base import PATH_KEYS
from synthgen.spec.text import Text
from synthgen.studies.spec import Data

log = logging.getLogger(__name__)


def scenario_of(data: Data, default: str | None, real: Dataset | None) -> Scenario:
    if not (source := data.scenario or default):
        raise InputError("needs a `path`, a `source` or a `scenario`")
    overrides = [f"{key}={json.dumps(_anchored(value, key), ensure_ascii=False)}" for key, value in data.set.items()]
    scenario = Scenario.load(source, overrides)
    if data.classes:
        scenario = scenario.changed(classes=Scenario.load(data.classes).classes)
    if real is not None:
        scenario = matched(scenario, real)
    return scenario.changed(count=min(scenario.count, data.most or scenario.count))


def matched(scenario: Scenario, real: Dataset) -> Scenario:
    """As many training images as the real set has, with its classes in its proportions (Tilkin, section 5.2.2)."""
    items = real.items("train")
    class_ids = [class_id for labels in real.all_labels(items) for class_id in labels.class_ids]
    counts = dict(zip(real.names, np.bincount(np.array(class_ids, int), minlength=len(real.names)).tolist()))
    shared = {name: spec for name, spec in scenario.classes.items() if counts.get(name)}
    if not shared:
        raise InputError(f"{real.root}: no training label is of the scenario's {', '.join(scenario.classes)}")
    if lacking := [name for name, count in counts.items() if count and name not in shared]:
        log.warning("warning: %s has no models of %s, which %s has", scenario.name, ", ".join(lacking), real.root)
    classes = {name: spec.model_copy(update={"share": counts[name]}) for name, spec in shared.items()}
    return scenario.changed(classes=classes, count=len(items), splits=Splits(train=1))


def _anchored(value: Any, key: str) -> Any:
    """An override's paths count from the working folder, and a study's from the file that names them."""
    if isinstance(value, dict):
        return {name: _anchored(inner, f"{key}.{name}") for name, inner in value.items()}
    if isinstance(value, list):
        return [_anchored(inner, key) for inner in value]
    steps = key.split(".")
    if isinstance(value, Text) and (steps[-1] in PATH_KEYS or steps[:-1] == ["classes"]):
        path = value.folder / Path(value).expanduser()
        return path.as_posix() if path.exists() or any(char in value for char in "/.*") else value
    return value
