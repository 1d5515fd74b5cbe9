"""`synthgen evaluate`."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from tqdm import tqdm

from synthgen.dataset.reading import Dataset
from synthgen.detect import checkpoints, metrics, plan, sources
from synthgen.detect.checkpoints import Saved
from synthgen.detect.finding import SURE, Detector
from synthgen.detect.metrics import Found, Ranking
from synthgen.detect.mistakes import Mistake, worst
from synthgen.detect.pages import evaluation_page
from synthgen.detect.sources import Source
from synthgen.errors import InputError
from synthgen.files import write_whole

FORMAT = 1
# The least confidence that is scored, and the overlap of NMS; None is the model's own. De Schipper names no
# thresholds, so his are those of the YOLOv5 that he ran.
THRESHOLDS = {"coco": (0.001, None), "tilkin": (0.25, 0.6), "de-schipper": (0.001, 0.6)}


@dataclass
class ClassScore:
    """Counts are at the report's `conf` and an overlap of 0.5. What cannot be known is None."""

    name: str
    objects: int
    true_positives: int
    false_positives: int
    false_negatives: int
    precision: float | None
    recall: float | None
    f1: float | None
    ap50: float | None
    ap50_95: float | None
    pr_curve: list[float]  # the precision at a recall of 0, 0.01, ... 1


@dataclass
class Evaluation:
    map50: float
    map50_95: float
    map50_interval: list[float]  # 95%
    map50_95_interval: list[float]
    synthetic: bool
    trained_on: int  # how many of these images the model was trained on
    picked_on: int  # and how many picked its epoch
    caveats: list[str]
    model: str
    data: str
    split: str
    images: int
    sizes: list[int]
    thresholds: dict[str, float]
    classes: list[ClassScore] = field(repr=False)
    confusion: list[list[int]] = field(repr=False)  # rows are true classes; the last row and column are background
    misses: list[Mistake] = field(repr=False)
    false_alarms: list[Mistake] = field(repr=False)
    format: int = FORMAT

    def __str__(self) -> str:
        width = max(len(score.name) for score in self.classes) + 2
        lines = ["class".ljust(max(width, 7)) + "objects  precision  recall      F1    AP50  AP50-95"]
        for score in self.classes:
            values = zip((score.precision, score.recall, score.f1, score.ap50, score.ap50_95), (11, 8, 8, 8, 9))
            cells = "".join(("-" if value is None else f"{value:.3f}").rjust(room) for value, room in values)
            lines.append(f"{score.name:{max(width, 7)}}{score.objects:7}{cells}")
        kind = "synthetic" if self.synthetic else "real"
        lines += [
            f"\nOn {self.images} {kind} {self.split} images, with 95% intervals:",
            "mAP50     {:.3f}  ({:.3f} to {:.3f})".format(self.map50, *self.map50_interval),
            "mAP50-95  {:.3f}  ({:.3f} to {:.3f})".format(self.map50_95, *self.map50_95_interval),
        ]
        return "\n".join(lines + self.caveats)

    def write_json(self, path: str | os.PathLike[str]) -> None:
        _replace_report(Path(path), json.dumps(asdict(self), indent=1).encode(), b'"map50_interval"')

    def write_page(self, path: str | os.PathLike[str]) -> None:
        _replace_report(Path(path), evaluation_page(asdict(self)), b"Worst false alarms")


def _replace_report(path: Path, report: bytes, sign: bytes) -> None:
    if path.exists() and not (path.is_file() and sign in (path.read_bytes() or sign)):
        raise InputError(f"{path}: exists, and is not an earlier evaluation; choose another file")
    write_whole(path, report)


def evaluate(
    run: str | os.PathLike[str],
    data: str | os.PathLike[str] | Dataset,
    split: str | None = None,
    *,
    conf: float = SURE,
    imgsz: int | None = None,
    thresholds: str = "coco",
    device: str = "auto",
) -> Evaluation:
    """Score a model on a split, by default the first there is of test, val and train. Nothing is written."""
    plan.check(conf=(conf, 0, 1))
    if thresholds not in THRESHOLDS:
        raise InputError(f"there are no thresholds {thresholds!r}: choose {', '.join(THRESHOLDS)}")
    saved, dataset, (least, iou) = checkpoints.load(Path(run)), Dataset(data), THRESHOLDS[thresholds]
    split = split or next((each for each in ("test", "val") if each in dataset.splits), "train")
    names = list(dict.fromkeys(dataset.names))
    source = sources.read(dataset, split, names)
    if not set(names) & set(saved.names):
        raise InputError(f"{dataset.root}: none of its classes {names[:20]} is among the model's {saved.names[:20]}")
    if not source.counts().any():
        raise InputError(f"{dataset.root}: its {split} images have no labels to score against")
    detector = Detector.load(saved, imgsz, iou, device)
    found = _found(detector, source, names, least)
    sure = [each.where(each.scores >= conf) for each in found]
    rankings = metrics.rank(found, source.truths, len(names))
    confusion = metrics.confusion(sure, source.truths, len(names))
    seen = [sum(value in prints for value in source.prints) for prints in (saved.trained_on, saved.picked_on)]
    (map50, map50_95), intervals = metrics.mean_ap(rankings), metrics.intervals(rankings)
    misses, false_alarms = worst(source, found, names, conf)
    return Evaluation(
        map50=map50,
        map50_95=map50_95,
        map50_interval=intervals[0],
        map50_95_interval=intervals[1],
        synthetic=dataset.synthetic,
        trained_on=seen[0],
        picked_on=seen[1],
        caveats=_caveats(saved, source, names, *seen),
        model=os.fspath(run),
        data=str(dataset.root),
        split=split,
        images=len(source),
        sizes=detector.sizes,
        thresholds={"least_conf": least, "conf": conf, "nms_iou": detector.iou},
        classes=[_class_score(*each, confusion) for each in zip(range(len(names)), names, rankings)],
        confusion=confusion.tolist(),
        misses=misses,
        false_alarms=false_alarms,
    )


def write_reports(result: Evaluation, json_file: Path | None, page: Path | None) -> list[Path]:
    """Write the JSON and the page. Each goes into the run's folder, unless another place is given."""
    run, stem = Path(result.model), f"{Path(result.data).name}-{result.split}"
    if run.is_dir() and os.access(run, os.W_OK):
        # Two data sets can share a name, and one can be scored in several ways.
        stem += "-" + hashlib.sha256(repr((result.data, result.sizes, result.thresholds)).encode()).hexdigest()[:6]
        json_file, page = (
            json_file or run / "evaluations" / f"{stem}.json",
            page or run / "evaluations" / f"{stem}.html",
        )
    if json_file:
        result.write_json(json_file)
    if page:
        result.write_page(page)
    return [path for path in (json_file, page) if path]


def _found(detector: Detector, source: Source, names: list[str], conf: float) -> list[Found]:
    """In the data set's class ids. It cannot judge a class that it does not label."""
    new_ids = np.array([names.index(name) if name in names else -1 for name in detector.names])
    everything = tqdm(
        detector.find_all(source.images, conf), total=len(source), unit="image", disable=None, leave=False
    )
    renamed = (each._replace(class_ids=new_ids[each.class_ids]) for each in everything)
    return [each.where(each.class_ids >= 0) for each in renamed]


def _class_score(class_id: int, name: str, ranking: Ranking, confusion: np.ndarray) -> ClassScore:
    hits, objects = int(confusion[class_id, class_id]), int(confusion[class_id].sum())
    claimed, curves = int(confusion[:, class_id].sum()), ranking.precisions()
    return ClassScore(
        name=name,
        objects=objects,
        true_positives=hits,
        false_positives=claimed - hits,
        false_negatives=objects - hits,
        precision=hits / claimed if claimed else None,
        recall=hits / objects if objects else None,
        f1=2 * hits / (claimed + objects) if claimed + objects else None,
        ap50=float(curves[0].mean()) if objects else None,
        ap50_95=float(curves.mean()) if objects else None,
        pr_curve=curves[0].round(4).tolist() if objects else [],
    )


def _caveats(saved: Saved, source: Source, names: Sequence[str], trained_on: int, picked_on: int) -> list[str]:
    caveats = []
    if source.dataset.synthetic:
        caveats.append("This score is on synthetic images. It does not tell how the model does on photos.")
    if trained_on:
        caveats.append(f"{trained_on} of these {len(source)} images were used in training, so the score is too high.")
    if picked_on:
        caveats.append(
            f"{picked_on} of these {len(source)} images were used in picking the epoch, so the score is high."
        )
    if not saved.ours:
        caveats.append("This model was not trained by synthgen, so it is not known which images it has seen.")
    if unknown := [name for name, count in zip(names, source.counts()) if count and name not in saved.names]:
        caveats.append(f"The model has no class {', '.join(unknown)}; those objects count as missed.")
    return caveats
