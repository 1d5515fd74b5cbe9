"""The epochs of a run: learn, validate, keep the best, and save enough to go on after a kill."""

import copy
import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from torch import Tensor
from tqdm import tqdm

from synthgen.detect.batches import Feed
from synthgen.detect.finding import Detector
from synthgen.detect.lanes import using_cores
from synthgen.detect.learning import Learner
from synthgen.detect.metrics import mean_ap, rank
from synthgen.detect.runs import RunFolder
from synthgen.detect.schedule import Position, Schedule
from synthgen.detect.sources import Source
from synthgen.errors import SynthgenError

log = logging.getLogger(__name__)

EXIT_SECONDS = 1.5  # to write the model and the page, and for Python to end
SAVING_SHARE = 0.02  # of the time; short epochs are not each saved


@dataclass
class Loop:
    learner: Learner
    feed: Feed
    validation: Sequence[Source]
    folder: RunFolder
    began: float

    def __post_init__(self) -> None:
        self.plan, self.at = self.folder.plan, Position()
        self.best: dict[str, Tensor] = {}
        if state := self.folder.state():
            self.learner.restore(state["learner"])
            self.at, self.best = Position(**state["position"]), state["best"]
            log.info("Resuming after epoch %d", self.at.epoch)
        self.schedule = Schedule(self.plan, len(self.feed), self.at, self.began)
        self.validated = sum(map(len, self.validation))
        self.next_save, self.validation_seconds = 0.0, 0.0

    def run(self) -> None:
        shape = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        with tqdm(total=1.0, initial=self.schedule.progress(), bar_format=shape, disable=None, smoothing=0) as bar:
            while not (ending := self._epoch(bar)):
                if self.schedule.seconds() >= self.next_save:
                    self._save()
        self.folder.finish(self.best, self.at, ending)

    def _epoch(self, bar: tqdm) -> str | None:
        """Returns why the run ends, if it does."""
        at, plan = self.at, self.plan
        bar.set_description_str(f"Epoch {at.epoch + 1}" + (f"/{plan.epochs}" if plan.epochs else ""), refresh=False)
        row, over = self._learn(bar)
        at.epoch += 1
        if self.validation and (over or at.unchecked >= plan.recipe.validate_after * self.validated):
            row |= self._validate()
        at.seconds = self.schedule.seconds()
        at.history.append({"epoch": at.epoch, "seconds": round(at.seconds, 2)} | row)
        score = row.get(plan.recipe.pick_by)
        if (score is not None and score >= at.best_score) or not self.validation or not self.best:
            at.best_epoch, at.best_score = at.epoch, at.best_score if score is None else score
            self.best = copy.deepcopy(self.learner.average.state_dict())
        self._show(bar, row)
        if over:
            return "epochs" if at.step == (plan.epochs or 0) * len(self.feed) else "time"
        return "patience" if score is not None and 0 < plan.patience <= at.epoch - at.best_epoch else None

    def _learn(self, bar: tqdm) -> tuple[dict[str, Any], bool]:
        at, schedule, learner = self.at, self.schedule, self.learner
        began, images = schedule.seconds(), 0
        # Making batches in the background would hold up an operation that is spread over all the cores.
        ahead = 1 if learner.device.type != "cpu" else learner.lanes.count * (learner.lanes.count > 1)
        for batch in self.feed.epoch(at.epoch, schedule.mosaic, ahead):
            learner.learn(batch, *schedule.rates())
            at.step, images = at.step + 1, images + len(batch.pixels)
            # Until one has been timed, a validation image is taken to cost half of what a training image does.
            guess = (schedule.seconds() - began) / images * self.validated / 2
            schedule.reserve = EXIT_SECONDS + (self.validation_seconds or min(guess, (self.plan.minutes or 0) * 30))
            bar.update((progress := schedule.progress()) - bar.n)
            if progress >= 1:
                break
        at.unchecked += images
        means = learner.end_epoch(progress >= 1)
        if not means.isfinite().all():
            raise SynthgenError(f"the loss stopped being a number in epoch {at.epoch + 1}; try a lower learning rate")
        row = {f"{part}_loss": round(value, 6) for part, value in zip(learner.loss.parts, means.tolist())}
        return row | {"rate": learner.optimizer.param_groups[0]["lr"]}, progress >= 1

    def _validate(self) -> dict[str, float]:
        began, recipe, learner = self.schedule.seconds(), self.plan.recipe, self.learner
        # Renders have the scale that is being trained on, so other sizes would only cost time.
        sizes = self.plan.sizes[:1] if all(each.dataset.synthetic for each in self.validation) else self.plan.sizes
        detector = Detector(learner.average, sizes, recipe.iou, learner.device, learner.dtype)
        read = partial(self.feed.shelf.get, enlarge=False)
        with using_cores(self.feed.workers):
            found = [
                each.where(source.known[each.class_ids])
                for source in self.validation
                for each in detector.find_all(source.images, recipe.conf, read)
            ]
        truths = [truth for source in self.validation for truth in source.truths]
        scores = mean_ap(rank(found, truths, len(self.plan.names)))
        self.at.unchecked, self.validation_seconds = 0, self.schedule.seconds() - began
        return {"map50": round(scores[0], 5), "map50_95": round(scores[1], 5)}

    def _show(self, bar: tqdm, row: dict[str, Any]) -> None:
        text = f"loss {sum(value for key, value in row.items() if key.endswith('_loss')):.4f}"
        if "map50" in row:
            kind = " on synthetic images" * any(source.dataset.synthetic for source in self.validation)
            text += f", mAP50 {row['map50']:.3f}, mAP50-95 {row['map50_95']:.3f}{kind}"
        if bar.disable:  # not a terminal
            log.info("Epoch %d (%.0f%%): %s", self.at.epoch, 100 * self.schedule.progress(), text)
        elif "map50" in row or not self.validation:
            bar.set_postfix_str(text, refresh=False)

    def _save(self) -> None:
        began = self.schedule.seconds()
        self.folder.save(
            self.best, self.at, {"learner": self.learner.state(), "position": asdict(self.at), "best": self.best}
        )
        self.next_save = began + (self.schedule.seconds() - began) / SAVING_SHARE
