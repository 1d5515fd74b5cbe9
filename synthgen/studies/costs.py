"""How long a study will take: rough counts of work, this machine's speed, and what finished jobs really took."""

import time
from collections.abc import Sequence
from functools import cached_property

import torch

from synthgen.adapt.settings import Settings
from synthgen.detect import devices
from synthgen.run.pool import cores
from synthgen.spec import Scenario
from synthgen.spec.digits import DigitsScenario
from synthgen.studies.jobs import Cost, Job

GFLOPS = {"n": 4.5, "s": 16.5, "m": 49, "l": 109, "x": 206}  # of YOLOv5 for an image of 640 px, by its publisher
WASTE = 3  # a network of small layers reaches about this much less than the one large convolution that is timed


def rendering(scenario: Scenario) -> Cost:
    each = (
        0.004
        if isinstance(scenario, DigitsScenario)
        else 0.02 + 0.1 * scenario.image.width * scenario.image.height / 640**2
    )
    slower = 5 + 7 * scenario.cycles.samples if scenario.engine == "cycles" else 1
    return Cost(4 + scenario.count * each * slower)


def copying(images: int, side: int) -> Cost:
    return Cost(images * 0.06 * (side / 640) ** 2)


def fitting(settings: Settings, steps: int) -> Cost:
    passes = 20 if settings.method == "cyclegan" else 12  # of a generator, with the backward ones counted twice
    return Cost(steps * 0.02, steps * passes * _generator(settings, settings.crop))


def translating(settings: Settings, images: int) -> Cost:
    return Cost(2 + images * 0.06, images * _generator(settings, settings.side))


def training(model: str, side: int, shown: int, minutes: float | None) -> Cost:
    return Cost(2 + shown * 0.004, 3 * shown * _detector(model, side), minutes and minutes * 60)


def testing(model: str, side: int, images: int) -> Cost:
    return Cost(2 + images * 0.015, images * _detector(model, side))


def _generator(settings: Settings, side: int) -> float:
    return 2 * side**2 * settings.width * (settings.width * (18 + 18 * settings.blocks) + 294)


def _detector(model: str, side: int) -> float:
    return GFLOPS.get(model.removesuffix("u")[-1:], GFLOPS["s"]) * 1e9 * (side / 640) ** 2


class Forecast:
    def __init__(self, jobs: Sequence[Job], device: str) -> None:
        self.jobs, self.device = jobs, devices.choose(device)

    def seconds_left(self) -> float:
        """Each kind of job is scaled by how its finished ones compared with their guesses."""
        total, results = 0.0, {job: job.result() for job in self.jobs}
        for kind in {job.kind for job, result in results.items() if result is None}:
            alike = {job: result for job, result in results.items() if job.kind == kind}
            past = [(job, result) for job, result in alike.items() if result and "skipped" not in result]
            scale = sum(r["seconds"] for _, r in past) / sum(self._guess(job.cost) for job, _ in past) if past else 1
            total += scale * sum(self._guess(job.cost) for job, result in alike.items() if result is None)
        return total

    def _guess(self, cost: Cost) -> float:
        seconds = cost.seconds / cores() + (cost.flops and cost.flops * WASTE / self._flops_a_second)
        return min(seconds, cost.limit or seconds)

    @cached_property
    def _flops_a_second(self) -> float:
        images = torch.ones(4 if self.device.type == "cpu" else 256, 64, 64, 64, device=self.device)
        weights, times = torch.ones(64, 64, 3, 3, device=self.device), []
        for _ in range(4):
            began = time.perf_counter()
            torch.nn.functional.conv2d(images, weights, padding=1)[0, 0, 0, 0].item()
            times.append(time.perf_counter() - began)
        return 2 * images.numel() * 64 * 9 / min(times)


def in_words(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 1.5 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} seconds"
