"""`synthgen dependence`: what a detector finds when the same objects stand before other backgrounds."""

import json
import logging
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

import synthgen.detect  # noqa: F401 - first, as it says what to install if torch is missing
from synthgen.adapt import folders
from synthgen.blender import client
from synthgen.dataset import pages
from synthgen.dataset.pages import pictures
from synthgen.dataset.photos import read_pixels
from synthgen.dataset.reading import spread
from synthgen.detect import metrics, plan, sources
from synthgen.detect.finding import SURE, Detector
from synthgen.detect.metrics import Found
from synthgen.detect.sources import Source
from synthgen.errors import InputError
from synthgen.files import write_whole
from synthgen.run import crew
from synthgen.run.gather import gather
from synthgen.run.generate import generate
from synthgen.spec import Scenario, Setup, Splits
from synthgen.spec.digits import DigitsScenario
from synthgen.studies.jobs import folder_for

log = logging.getLogger(__name__)

OWN = "the scenario's"
PLAIN = {name: {"kind": "color", "color": name} for name in ("black", "grey", "white")}
SOLID = {
    "sky": {"kind": "sky"},
    "plain shapes": {"kind": "clutter", "count": 200, "textures": "none"},
    "textured shapes": {"kind": "clutter", "count": 200, "textures": "builtin"},
}
FLAT = {name: {"kind": "images", "images": name} for name in ("builtin", "strata")}
BEHIND = ("clutter", "color", "sky", "images")  # the kinds that move no object
UNUSED_SEED = 2**40  # added to the scenario's, so that these are not the images that the detector was trained on
PAGE = "dependence.html"


@dataclass(frozen=True)
class Score:
    background: str
    map50: float
    map50_95: float
    recall: float
    false_alarms: float  # an image
    lost: float  # the share of the objects found before the scenario's background that are missed before this one


@dataclass(frozen=True)
class Dependence:
    scores: list[Score]
    drop: float  # in mAP50, from the scenario's background to the worst
    fickle: float  # of the objects that are found at all, the share that is missed before some background
    images: int
    conf: float
    synthetic: bool = True

    def __str__(self) -> str:
        width = max(len(score.background) for score in self.scores)
        lines = [f"{'background':{width}}   mAP50  mAP50-95  recall   lost  false alarms an image"]
        lines += [
            f"{s.background:{width}}{s.map50:8.3f}{s.map50_95:10.3f}{s.recall:8.1%}{s.lost:7.1%}{s.false_alarms:23.2f}"
            for s in self.scores
        ]
        return "\n".join([*lines, self.verdict])

    @property
    def verdict(self) -> str:
        if not any(score.recall for score in self.scores):
            return f"No object is found at a confidence of {self.conf}, so there is no dependence to measure."
        return (
            f"On {self.images} synthetic images, the worst background costs {self.drop:.3f} of mAP50, and "
            f"{self.fickle:.1%} of the objects that are found at all are missed before some background."
        )


def dependence(
    run: str | os.PathLike[str],
    scenario: crew.Source,
    out: str | os.PathLike[str] = "dependence",
    *,
    photos: Sequence[str | os.PathLike[str]] = (),
    count: int = 200,
    conf: float = SURE,
    imgsz: int | None = None,
    device: str = "auto",
    workers: int | None = None,
    blender: str | None = None,
) -> Dependence:
    """Score a detector on `count` scenes before each background. Each folder in `photos` is one more."""
    plan.check(count=(count, 1, 10**6), conf=(conf, 0, 1))
    out, detector = Path(out), Detector.load(Path(run), imgsz, device=device)
    scenarios = variants(crew.settle(scenario, None, None, None), photos, count)
    names = list(scenarios[OWN].classes)
    if not set(names) & set(detector.names):
        raise InputError(f"{run}: knows none of the scenario's classes {names[:20]}; it has {detector.names[:20]}")
    for variant in scenarios.values():
        gather(variant, client.find(blender), workers)
    folders.claim(out, {"holds": "a measure of dependence"})
    sets = {}
    for name, variant in scenarios.items():
        log.info("Background: %s", name)
        folder = folder_for(out, "render", variant.model_dump(mode="json"))
        dataset = generate(variant, folder, workers=workers, blender=blender, progress=False)
        sets[name] = sources.read(dataset, "test", detector.names)
    same = _same_scenes(list(sets.values()))
    truths, known = [sets[OWN].truths[place] for place in same], sets[OWN].known
    images = {name: [source.images[place] for place in same] for name, source in sets.items()}
    found = {
        name: [each.where(known[each.class_ids]) for each in detector.find_all(paths, 0.001)]
        for name, paths in images.items()
    }
    result = measure(found, truths, len(detector.names), conf)
    galleries = [
        [_picture(images[name][place], found[name][place], detector.names, conf, name) for name in sets]
        for place in spread(len(same), 4)
    ]
    write_whole(out / "dependence.json", json.dumps(asdict(result), indent=1).encode())
    write_whole(out / PAGE, pages.render(Path(__file__).with_name(PAGE), result=result, galleries=galleries))
    return result


def variants(own: Scenario, photos: Sequence[str | os.PathLike[str]], count: int) -> dict[str, Scenario]:
    """`own` is resolved, so its occluders and effects stay before a plain colour, which would turn them off."""
    others: dict[str, Any] = {f"photos in {folder}": {"kind": "images", "images": Path(folder)} for folder in photos}
    own = own.changed(image=own.image.model_copy(update={"format": own.image.format}), effects=own.effects)
    if isinstance(own, DigitsScenario):  # its seed and splits say which digits and backgrounds were trained on
        if not own.splits.test:
            raise InputError(f"{own.name}: needs a test split, whose digits the detector has not seen")
        own = own.changed(count=round(count * sum(dict(own.splits).values()) / own.splits.test))
        others = PLAIN | FLAT | others
    else:
        own = own.changed(count=count, seed=(own.seed + UNUSED_SEED) % 2**63, splits=Splits(test=1))
        # A surface or a shelf decides where the objects go, so clutter stands in for it, and they keep their poses.
        own.mix = [one if one.background.kind in BEHIND else _before(one, {"kind": "clutter"}) for one in own.mix]
        others = PLAIN | SOLID | others
        return {OWN: own} | {
            name: own.changed(mix=[_before(one, each) for one in own.mix]) for name, each in others.items()
        }
    return {OWN: own} | {name: own.changed(background=background) for name, background in others.items()}


def _before(setup: Setup, background: object) -> Setup:
    return Setup.model_validate(dict(setup) | {"background": background})


def measure(found: dict[str, list[Found]], truths: Sequence[metrics.Truth], classes: int, conf: float) -> Dependence:
    """`found` has each background's detections for the same scenes, the scenario's own first."""
    scores, hits = [], []
    for name, detections in found.items():
        pairs = zip((each.where(each.scores >= conf) for each in detections), truths)
        taken = [metrics.match_classes(sure, truth, metrics.OVERLAPS[:1])[:, 0] for sure, truth in pairs]
        hits.append(np.concatenate([np.isin(np.arange(len(truth.boxes)), rows) for truth, rows in zip(truths, taken)]))
        alarms, lost = sum(int((rows < 0).sum()) for rows in taken), (hits[0] & ~hits[-1]).sum() / max(hits[0].sum(), 1)
        means = metrics.mean_ap(metrics.rank(detections, truths, classes))
        scores.append(Score(name, *means, float(hits[-1].mean()), alarms / len(truths), float(lost)))
    ever, always = int(np.any(hits, 0).sum()), int(np.all(hits, 0).sum())
    drop = scores[0].map50 - min(score.map50 for score in scores)
    return Dependence(scores, drop, (ever - always) / max(ever, 1), len(truths), conf)


def _same_scenes(sets: list[Source]) -> list[int]:
    """A background that is a floor can move what lies on it, and then the scenes cannot be compared."""
    scenes = list(zip(*(source.truths for source in sets)))
    same = [
        place
        for place, (own, *others) in enumerate(scenes)
        if all(all(map(np.array_equal, own, other)) for other in others)
    ]
    if not any(len(scenes[place][0].boxes) for place in same):
        raise InputError("no scene shows the same objects of the detector's classes before every background")
    if len(same) < len(scenes):
        log.warning("warning: %d scenes are left out, as the background changed their labels", len(scenes) - len(same))
    return same


def _picture(path: Path, found: Found, names: list[str], conf: float, caption: str) -> str:
    marks = [
        pictures.Mark(box.tolist(), f"{names[class_id]} {score:.2f}", pictures.css_color(class_id))
        for box, class_id, score in zip(*found.where(found.scores >= conf))
    ]
    return pictures.picture(read_pixels(path), marks, caption)
