"""Images at the size that a network takes them."""

from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import psutil

from synthgen.dataset.photos import read_header, read_pixels

PAD = 114  # the grey around an image, as in the pretrained weights' own training


def read_for(path: Path, side: int) -> np.ndarray:
    """RGB. A JPEG is decoded no larger than it takes for its longer side to reach `side`."""
    short, long = sorted(read_header(path)[:2])
    return read_pixels(path, -(-side * short // long))


def fit(pixels: np.ndarray, side: int) -> np.ndarray:
    """The image with `side` as its longer side."""
    while max(pixels.shape[:2]) > 2 * side and min(pixels.shape[:2]) > 1:  # one long step would alias
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_LINEAR)
    zoom = side / max(pixels.shape[:2])
    size = [max(round(length * zoom), 1) for length in pixels.shape[1::-1]]
    return pixels if zoom == 1 else cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)


def letterbox(pixels: np.ndarray, stride: int) -> tuple[np.ndarray, tuple[int, int]]:
    """The image in the middle of a frame whose sides are multiples of the stride, and its left and top there."""
    rows, columns = (-length % stride for length in pixels.shape[:2])
    top, left = rows // 2, columns // 2
    framed = cv2.copyMakeBorder(pixels, top, rows - top, left, columns - left, cv2.BORDER_CONSTANT, value=(PAD,) * 3)
    return framed, (left, top)


class Shelf:
    """Decoded images and masks, kept while they fit in a quarter of the free memory, up to 8 GB."""

    def __init__(self) -> None:
        self.room = min(psutil.virtual_memory().available // 4, 8 * 2**30)
        self.kept: dict[Hashable, Any] = {}

    def get(self, path: Path, side: int, enlarge: bool = True) -> np.ndarray:
        def read() -> np.ndarray:
            pixels = read_for(path, side)
            return fit(pixels, side) if enlarge or max(pixels.shape[:2]) > side else pixels

        return self.keep((path, side, enlarge), read)

    def keep[T: np.ndarray | None](self, key: Hashable, make: Callable[[], T]) -> T:
        if key in self.kept:
            return self.kept[key]
        made = make()
        if (size := 0 if made is None else made.nbytes) <= self.room:
            self.room -= size
            self.kept[key] = made
        return made
