"""Training batches. Each is a function of the seed, the epoch and its place, so a resumed run sees the same ones."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from synthgen.detect import stencils
from synthgen.detect.augment import STRETCH, Tile, compose
from synthgen.detect.metrics import Truth
from synthgen.detect.pictures import Shelf
from synthgen.detect.recipes import Jitter
from synthgen.detect.sources import Source


class Batch(NamedTuple):
    pixels: np.ndarray  # image, row, column, RGB
    images: np.ndarray  # which image each box is in
    boxes: np.ndarray  # left, top, right, bottom in pixels
    class_ids: np.ndarray
    known: np.ndarray  # image, class: whether it is labelled there

    def split(self, count: int) -> list[Batch]:
        """Up to that many batches, of nearly one size."""
        parts = []
        for images in np.array_split(np.arange(len(self.pixels)), min(count, len(self.pixels))):
            span, rows = slice(images[0], images[-1] + 1), np.isin(self.images, images)
            labels = self.images[rows] - images[0], self.boxes[rows], self.class_ids[rows]
            parts.append(Batch(self.pixels[span], *labels, self.known[span]))
        return parts


@dataclass
class Feed:
    sources: Sequence[Source]
    shares: Sequence[float]
    side: int
    batch: int
    jitter: Jitter
    seed: int
    shelf: Shelf
    pool: Executor
    workers: int

    def __post_init__(self) -> None:
        total = sum(map(len, self.sources))
        self.quotas = [max(round(total * share), 1) for share in self.shares]
        self.images = sum(self.quotas)  # in an epoch

    def __len__(self) -> int:
        return -(-self.images // self.batch)

    def order(self, epoch: int) -> np.ndarray:
        """Rows of source and image. A source shows all its images before it repeats one."""
        rows = []
        for index, (source, quota) in enumerate(zip(self.sources, self.quotas)):
            turn, start = divmod(epoch * quota, len(source))
            turns = range(turn, turn + (start + quota - 1) // len(source) + 1)
            dealt = np.concatenate([self._random(0, index, each).permutation(len(source)) for each in turns])
            rows.append(np.stack((np.full(quota, index), dealt[start : start + quota]), 1))
        return self._random(1, epoch, 0).permutation(np.concatenate(rows))

    def epoch(self, epoch: int, mosaic: Callable[[], bool], ahead: int = 0) -> Iterator[Batch]:
        """The epoch's batches, with `ahead` more being made while one is in use."""
        order = self.order(epoch)
        waiting: list[Callable[[], Batch]] = []
        for step in range(len(self)):
            waiting.append(self._start(order[step * self.batch : (step + 1) * self.batch], epoch, step, mosaic()))
            if len(waiting) > ahead:
                yield waiting.pop(0)()
        yield from (finish() for finish in waiting)

    def _start(self, rows: np.ndarray, epoch: int, step: int, mosaic: bool) -> Callable[[], Batch]:
        pixels = np.empty((len(rows), self.side, self.side, 3), np.uint8)

        def fill(places: np.ndarray) -> list[Truth]:
            first = step * self.batch
            return [self._draw(pixels[at], rows[at], mosaic, self._random(2, epoch, first + at)) for at in places]

        def finish() -> Batch:
            truths = [truth for job in jobs for truth in job.result()]
            images = np.repeat(np.arange(len(rows)), [len(truth.boxes) for truth in truths])
            boxes, class_ids = (np.concatenate(parts) for parts in zip(*truths))
            known = np.stack([self.sources[source].known for source in rows[:, 0]])
            return Batch(pixels, images, boxes.astype(np.float32), class_ids, known)

        parts = np.array_split(np.arange(len(rows)), self.workers)
        jobs: list[Future[list[Truth]]] = [self.pool.submit(fill, places) for places in parts]
        return finish

    def _draw(self, out: np.ndarray, row: np.ndarray, mosaic: bool, random: np.random.Generator) -> Truth:
        source, images = self.sources[row[0]], [row[1]]
        if mosaic and random.random() < self.jitter.mosaic:
            # The tiles come from one source, so that the same classes are labelled all over.
            images = random.permutation([row[1], *random.integers(len(source), size=3)]).tolist()
        return compose(out, [self._tile(source, each) for each in images], self.jitter, random)

    def _tile(self, source: Source, index: int) -> Tile:
        image, truth, closer = source.images[index], source.truths[index], self.jitter.closer
        pixels = self.shelf.get(image, round(self.side * closer / STRETCH) if closer else self.side, not closer)
        if not self.jitter.trims:
            return Tile(pixels, truth)
        masks = self.shelf.keep(image, lambda: stencils.from_record(source.record(index), truth.boxes))
        return Tile(pixels, truth, masks)

    def _random(self, *key: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *key])
