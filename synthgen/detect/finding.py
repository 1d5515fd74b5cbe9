"""From images to boxes. Validation, `evaluate` and `predict` all find them here."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
import torch

from synthgen.detect import checkpoints, devices, plan
from synthgen.detect.fusion import fuse
from synthgen.detect.lanes import sharing_cores
from synthgen.detect.metrics import Found, corners
from synthgen.detect.network import Network
from synthgen.detect.pictures import fit, letterbox, read_for
from synthgen.errors import InputError

SURE = 0.25  # the limits below never cut a detection with this confidence
FAINT = 0.004  # the least confidence of a candidate that is fused with those at other sizes
MOST_ENLARGED = 1.25  # an image is looked at at its first size, and at those that enlarge it no more than this
MOST_CANDIDATES = 2000
MOST_FOUND = 300
MOST_WORKERS = 16
BATCH_PIXELS = {"cpu": 2**19, "mps": 2**22, "cuda": 2**23}


class Detector:
    """A trained network, ready to find objects. Its boxes are left, top, right and bottom, from 0 to 1."""

    def __init__(
        self,
        network: Network,
        sizes: list[int],
        iou: float,
        device: torch.device,
        dtype: torch.dtype = torch.float32,
        mirror: bool = False,
    ) -> None:
        self.network = network.fused()
        devices.place(self.network, device)
        for parameter in self.network.parameters():
            parameter.data = parameter.data.to(dtype)
        self.names, self.sizes, self.iou, self.device, self.dtype = network.names, sizes, iou, device, dtype
        self.mirror = mirror
        self.turn = nullcontext() if device.type == "cpu" else threading.Lock()  # one batch at a time on a GPU

    @classmethod
    def load(
        cls,
        run: str | Path | checkpoints.Saved,
        imgsz: int | None = None,
        iou: float | None = None,
        device: str = "auto",
    ) -> Detector:
        """Open a run's folder or a model's file."""
        plan.check(imgsz=(imgsz, 32, plan.MOST_SIDE), iou=(iou, 0, 1))
        saved = run if isinstance(run, checkpoints.Saved) else checkpoints.load(run)
        sizes, iou = saved.sizes if imgsz is None else [imgsz], saved.iou if iou is None else iou
        return cls(saved.network(), sizes, iou, devices.choose(device), mirror=saved.mirror)

    def find(self, pixels: np.ndarray, conf: float = SURE) -> Found:
        """The objects in one image of RGB bytes."""
        if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,) or not pixels.size:
            raise InputError(f"an image must be RGB bytes (rows, columns, 3), not {pixels.dtype} {pixels.shape}")
        return self._find([self._views(pixels)], conf)[0]

    def find_all(
        self, paths: Sequence[Path], conf: float = SURE, read: Callable[[Path, int], np.ndarray] = read_for
    ) -> Iterator[Found]:
        """The objects in each file, in order. Each core takes a batch of its own from reading to NMS."""
        side, workers = max(self.sizes), min(torch.get_num_threads(), MOST_WORKERS, len(paths) or 1)
        count = max(min(BATCH_PIXELS[self.device.type] // side**2, len(paths) // (4 * workers)), 1)

        def find_batch(start: int) -> list[Found]:
            return self._find([self._views(read(path, side)) for path in paths[start : start + count]], conf)

        with sharing_cores(workers) as pool:
            yield from chain.from_iterable(pool.map(find_batch, range(0, len(paths), count)))

    def _views(self, pixels: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """The image framed at each size, with its left, top, width and height there. A mirrored width is negative."""
        views: list[tuple[np.ndarray, np.ndarray]] = []
        for side in self.sizes:
            if views and side > MOST_ENLARGED * max(pixels.shape):
                break
            fitted = fit(pixels, side)
            framed, corner = letterbox(fitted, max(self.network.strides))
            place = np.array([*corner, *fitted.shape[1::-1]])
            if self.mirror and len(views) % 2:  # its mistakes are less like the others'
                framed, place = cv2.flip(framed, 1), place * (-1, 1, -1, 1) + (framed.shape[1], 0, 0, 0)
            views.append((framed, place))
        return views

    def _find(self, images: Sequence[list[tuple[np.ndarray, np.ndarray]]], conf: float) -> list[Found]:
        alike, candidates = defaultdict(list), {}
        for index, views in enumerate(images):
            for view, (framed, place) in enumerate(views):
                alike[framed.shape].append(((index, view), framed, place))
        for group in alike.values():
            keys, frames, places = zip(*group)
            for key, place, boxes, scores in zip(keys, places, *self.run(np.stack(frames))):
                candidates[key] = _above(boxes, scores, conf if len(images[key[0]]) == 1 else FAINT, place)
        results = []
        for index, views in enumerate(images):
            each, sides = [candidates[index, view] for view in range(len(views))], [abs(at[2:]) for _, at in views]
            found = fuse(each, sides, self.sizes[0], self._suppress) if len(each) > 1 else self._suppress(each[0])
            results.append(found.where(found.scores >= conf))
        return results

    @torch.inference_mode()
    def run(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every candidate's centre and size in pixels, and its score for each class."""
        with self.turn:
            levels = self.network(devices.as_input(torch.from_numpy(frames), self.device, self.dtype))
            boxes, scores = self.network.decode(levels)
            return boxes.cpu().numpy(), scores.cpu().numpy()

    def _suppress(self, found: Found) -> Found:
        found = found.where(np.argsort(-found.scores, kind="stable"))
        sized = np.concatenate((found.boxes[:, :2], found.boxes[:, 2:] - found.boxes[:, :2]), 1)
        kept = np.zeros(len(sized), bool)
        for class_id in np.unique(found.class_ids):
            rows = np.flatnonzero(found.class_ids == class_id)
            kept[rows[np.array(cv2.dnn.NMSBoxes(sized[rows], found.scores[rows], 0, self.iou), int)]] = True
        return found.where(kept & ((kept.cumsum() <= MOST_FOUND) | (found.scores >= SURE)))


def _above(boxes: np.ndarray, scores: np.ndarray, conf: float, place: np.ndarray) -> Found:
    flat = scores.ravel()
    chosen = np.flatnonzero(flat >= conf)
    if len(chosen) > MOST_CANDIDATES:
        most = max(MOST_CANDIDATES, np.count_nonzero(flat[chosen] >= SURE))
        chosen = np.sort(chosen[np.argpartition(-flat[chosen], most - 1)[:most]])
    rows, class_ids = np.divmod(chosen, scores.shape[1])
    shares = np.sort((corners(boxes[rows]).reshape(-1, 2, 2) - place[:2]) / place[2:], 1).clip(0, 1)
    return Found(shares.reshape(-1, 4), class_ids, flat[chosen]).where((shares[:, 1] - shares[:, 0]).min(1) > 1e-5)
