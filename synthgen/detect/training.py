"""`synthgen train`."""

import logging
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import monotonic

import torch

from synthgen.assets.cache import digest
from synthgen.dataset.reading import Dataset
from synthgen.detect import anchors, checkpoints, devices, plan, pretrained, recipes, sources
from synthgen.detect.batches import Feed
from synthgen.detect.checkpoints import Saved
from synthgen.detect.lanes import sharing_cores, using_cores
from synthgen.detect.learning import Learner, lane_count
from synthgen.detect.loop import Loop
from synthgen.detect.network import Network, configuration
from synthgen.detect.pictures import Shelf
from synthgen.detect.plan import Plan
from synthgen.detect.runs import Run, RunFolder
from synthgen.detect.sources import Source
from synthgen.errors import InputError

log = logging.getLogger(__name__)

Data = str | os.PathLike[str] | Dataset


def train(
    data: Data | Sequence[Data],
    out: str | os.PathLike[str],
    *,
    model: str | None = None,
    weights: str | os.PathLike[str] | None = None,
    val: Data | Sequence[Data] = (),
    epochs: int | None = None,
    time: float | None = None,
    imgsz: int | None = None,
    batch: int | None = None,
    recipe: str | recipes.Recipe = "default",
    mix: Sequence[float] | None = None,
    freeze: bool = False,
    patience: int | None = None,
    seed: int = 0,
    device: str = "auto",
    began: float | None = None,
) -> Run:
    """Train a detector into the folder `out`. The same call again resumes a run that was stopped.

    `weights` is a checkpoint, an earlier run or "none"; by default they are the publisher's, from COCO. `time` is in
    minutes, counted from `began` on `time.monotonic`, or from now. `mix` has one number for each data set.
    """
    began = began or monotonic()
    plan.check(epochs=(epochs, 1, 10**6), time=(time, 0.001, 10**6), imgsz=(imgsz, 33, plan.MOST_SIDE))
    plan.check(batch=(batch, 1, 4096), patience=(patience, 0, 10**6), seed=(seed, 0, 2**63 - 1))
    recipe, chosen_device, datasets = recipes.named(recipe), devices.choose(device), _opened(data)
    if not datasets:
        raise InputError("there is no data set to train on")
    model, origin, start = _starting_point(model, weights, recipe)
    recipe = recipe if start else recipe.from_scratch()
    names = sources.united(start.names if start and start.ours else [], *(dataset.names for dataset in datasets))
    training = sources.for_training(datasets, names)
    validation = sources.for_validation(training, _opened(val), names)

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = Network(model, names, start.weights if start else None)
    if start and origin:
        pretrained.transfer(start, network, origin)
    elif freeze:
        raise InputError("a frozen backbone needs pretrained weights")
    box_sizes, longest = plan.box_sizes(training)
    side = imgsz or recipe.imgsz or plan.training_side(recipe, training, box_sizes, longest)
    side = plan.rounded(side, max(network.strides))
    if network.classic:
        network.head.set_anchors(anchors.fitted(box_sizes * side, network.head.anchor_pixels()))
    images = sum(map(len, training))
    settings = Plan(
        model=model,
        names=names,
        weights=digest(origin) if origin else None,
        recipe=recipe,
        jitter=plan.jitter_for(recipe, training, min(side, longest)),
        imgsz=side,
        sizes=plan.prediction_sizes(recipe, training, side),
        batch=batch or recipe.batch,
        epochs=epochs or (None if time else plan.epochs_for(recipe, images)),
        minutes=time,
        patience=patience if patience is not None else 0 if time else recipe.patience,
        frozen_layers=network.backbone_layers if freeze else recipe.frozen_layers if start and start.pretrained else 0,
        shares=plan.shares_for(recipe, training, mix),
        images=images,
        seed=seed,
    )
    folder = RunFolder(Path(out), settings, training, validation, _to_save(settings, start, training, validation))
    with folder.claimed():
        if folder.record["ended_by"]:
            log.info("%s already holds this run, finished", out)
        else:
            with sharing_cores(lane_count(settings, chosen_device)) as pool:
                _fit(Learner(network, settings, chosen_device, pool), training, validation, folder, began)
    return Run(folder.path, folder.record)


def _opened(data: Data | Sequence[Data] | None) -> list[Dataset]:
    return [Dataset(each) for each in ([data] if isinstance(data, str | os.PathLike | Dataset) else data or [])]


def _starting_point(
    model: str | None, weights: str | os.PathLike[str] | None, recipe: recipes.Recipe
) -> tuple[str, Path | None, Saved | None]:
    """The model's name, and the file and content of its first weights."""
    if model is not None:
        configuration(model)
    if str(weights).lower() == "none" and weights is not None:
        return model or recipe.model, None, None
    origin = pretrained.fetch(model or recipe.model) if weights is None else checkpoints.model_file(Path(weights))
    start = checkpoints.load(origin)
    return model or start.model, origin, start


def _to_save(settings: Plan, start: Saved | None, training: list[Source], validation: list[Source]) -> Saved:
    """The model remembers which images it has seen, in earlier runs too, so that a score on them can be marked."""
    trained_on = {value for source in training for value in source.prints} | (start.trained_on if start else set())
    picked_on = {value for source in validation for value in source.prints} | (start.picked_on if start else set())
    return Saved(
        settings.model,
        settings.names,
        {},
        settings.sizes,
        settings.recipe.iou,
        trained_on,
        picked_on,
        pretrained=bool(start and start.pretrained),
        mirror=settings.jitter.mirror > 0,
    )


def _fit(learner: Learner, training: list[Source], validation: list[Source], folder: RunFolder, began: float) -> None:
    settings, workers = folder.plan, torch.get_num_threads()
    folder.record["device"] = f"{learner.device}, {str(learner.dtype).removeprefix('torch.')}"
    log.info(
        "Training %s on %d images at %d px (%s)",
        settings.model,
        settings.images,
        settings.imgsz,
        folder.record["device"],
    )
    if held := [change for change in ("mirror", "zoom", "hue") if not getattr(settings.jitter, change)]:
        log.info("Not changed: %s. `augment` in data.yaml says what may be", ", ".join(held))
    if not validation:
        log.info("There are no validation images, so the last epoch is kept")
    # Where the lanes get nearly all the batches, what is left is too small to be worth spreading over the cores.
    own_cores = workers // learner.lanes.count if settings.recipe.full_steps else workers
    with ThreadPoolExecutor(workers) as pool, using_cores(own_cores):
        feed = Feed(
            training,
            settings.shares,
            settings.imgsz,
            settings.batch,
            settings.jitter,
            settings.seed,
            Shelf(),
            pool,
            workers,
        )
        Loop(learner, feed, validation, folder, began).run()
