"""How far a run has come, by its batches or by the clock, whichever is further."""

from dataclasses import dataclass, field
from time import monotonic
from typing import Any

from synthgen.detect.plan import Plan


@dataclass
class Position:
    """What a resumed run needs to know of the past."""

    epoch: int = 0  # finished ones
    step: int = 0
    seconds: float = 0.0
    warm_until: float = 0.0  # the progress at which the warm-up ended
    unchecked: int = 0  # images since the last validation
    best_epoch: int = 0
    best_score: float = -1.0
    history: list[dict[str, Any]] = field(default_factory=list)


class Schedule:
    def __init__(self, plan: Plan, batches: int, position: Position, began: float) -> None:
        self.plan, self.batches, self.at = plan, batches, position
        self.began = began - position.seconds
        self.lead = 0.0 if position.step else self.seconds()  # spent before the first batch
        self.reserve = 0.0  # for the last validation and saving
        epochs = min(plan.recipe.warmup_epochs, (plan.epochs or 100) - 1)
        self.warmup = max(round(epochs * batches), plan.recipe.warmup_batches)

    def seconds(self) -> float:
        return monotonic() - self.began

    def progress(self) -> float:
        """From 0 to 1."""
        by_steps = self.at.step / (self.plan.epochs * self.batches) if self.plan.epochs else 0.0
        return min(max(by_steps, self._by_clock()), 1.0)

    def _by_clock(self) -> float:
        if not self.plan.minutes or not self.at.step:
            return 0.0
        return (self.seconds() - self.lead) / max(self.plan.minutes * 60 - self.lead - self.reserve, 1e-3)

    def rates(self) -> tuple[float, float]:
        """How far the warm-up has come, and the fall of the learning rate."""
        progress, recipe = self.progress(), self.plan.recipe
        warm = min(max(self.at.step / self.warmup if self.warmup else 1.0, 3 * self._by_clock()), 1.0)
        if recipe.falls_by_epoch:
            return warm, progress if self.plan.minutes or not self.plan.epochs else self.at.epoch / self.plan.epochs
        if warm < 1:
            self.at.warm_until = progress
        return warm, max(progress - self.at.warm_until, 0) / max(1 - self.at.warm_until, 1e-9)

    def mosaic(self) -> bool:
        progress, recipe = self.progress(), self.plan.recipe
        if self.plan.minutes or not self.plan.epochs:
            left = self.at.step / self.batches * (1 / progress - 1) if progress else float("inf")
        else:
            left = self.plan.epochs - self.at.epoch
        return left > recipe.calm_epochs and progress < 1 - recipe.calm_share
