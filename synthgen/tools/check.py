"""Validating a scenario without rendering it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from synthgen.blender import client
from synthgen.errors import BlenderError
from synthgen.run import crew
from synthgen.run.gather import gather
from synthgen.sampling.cast import Cast, choose_setup
from synthgen.sampling.sampler import Sampler, split_counts
from synthgen.sampling.streams import Streams
from synthgen.spec import Scenario
from synthgen.spec.base import BUILTIN
from synthgen.spec.digits import DigitsScenario

TRIALS = 2000  # images whose classes are drawn, for each split
SCENES = 20  # images that are placed in full


@dataclass(frozen=True)
class Checked:
    """A scenario that can be rendered, and what it will give."""

    images: dict[str, int]  # by split
    instances: dict[str, dict[str, int]]  # by class, then by split
    models: dict[str, int | None]  # by class; None for a built-in's endless variety

    def __str__(self) -> str:
        rows = [["class", "models", *self.images]]
        for name, counts in self.instances.items():
            models = "endless" if self.models[name] is None else str(self.models[name])
            rows.append([name, models, *(f"{counts[split]:,}" for split in self.images)])
        rows.append(["(images)", "", *(f"{count:,}" for count in self.images.values())])
        width = max(len(row[0]) for row in rows)
        lines = [row[0].ljust(width) + "".join(cell.rjust(12) for cell in row[1:]) for row in rows]
        return "\n".join(["The scenario is valid. Expect about this many instances:", *lines])


def check(scenario: crew.Source, *, blender: str | Path | None = None, progress: bool = False) -> Checked:
    """Read every model and image that the scenario names. One `InputError` lists all that is wrong."""
    settled = crew.settle(scenario, None, None, None)
    try:
        executable = client.find(blender)
    except BlenderError:
        executable = None  # most formats need none
    assets = gather(settled, executable, progress=progress, thorough=True)
    images = {split: count for split, count in split_counts(settled).items() if count}
    if isinstance(settled, DigitsScenario):  # one digit an image, with the classes in turn
        classes = len(settled.classes)
        turns = [
            {split: len(range(turn, count, classes)) for split, count in images.items()} for turn in range(classes)
        ]
        return Checked(images, dict(zip(settled.classes, turns)), dict.fromkeys(settled.classes, 0))
    sampler = Sampler(settled, assets)
    for index in range(min(settled.count, SCENES)):
        sampler.plan(index).scene()
    counts = {split: instances(settled, count) for split, count in images.items()}
    return Checked(
        images,
        {name: {split: round(counts[split][i]) for split in images} for i, name in enumerate(settled.classes)},
        {
            name: None if any(key.startswith(BUILTIN) for key in keys) else len(keys)
            for name, keys in zip(settled.classes, assets.models)
        },
    )


def instances(scenario: Scenario, images: int) -> np.ndarray:
    """How many objects of each class a split of so many images is planned to have."""
    scenario, trials, drawn = scenario.resolved(), min(images, TRIALS), []
    casts = [Cast(scenario, setup) for setup in scenario.mix]
    for rank in range(trials):
        streams = Streams(scenario.seed, rank)
        drawn += [slot.class_id for slot in casts[choose_setup(scenario, streams)].slots(streams, rank)]
    return np.bincount(np.array(drawn, int), minlength=len(scenario.classes)) * images / trials
