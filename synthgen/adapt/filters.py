"""Low-pass filters (Tilkin, section 5.3): for training images, or for photos before inference."""

import os
from pathlib import Path

import cv2
import numpy as np

from synthgen.adapt import folders
from synthgen.dataset.copies import named
from synthgen.dataset.photos import read_pixels
from synthgen.dataset.reading import Item
from synthgen.errors import InputError

MOST_SIGMA = 50


def low_pass(pixels: np.ndarray, sigma: float | None = None) -> np.ndarray:
    """A Gaussian blur of `sigma` pixels. By default, the thesis's 3×3 kernel: 1, 2, 1 each way, over 16."""
    _check(sigma)
    return cv2.GaussianBlur(pixels, (3, 3), 0) if sigma is None else cv2.GaussianBlur(pixels, (0, 0), sigma)


def filter_images(source: folders.Data, out: str | os.PathLike[str], sigma: float | None = None) -> Path:
    """Write a filtered copy of a data set, with its labels, or of a plain folder of photos."""
    _check(sigma)
    out, dataset = Path(out), folders.as_dataset(source)
    items = [Item(path, path, "") for path in folders.images_of(source)] if dataset is None else dataset.items()
    if not items:
        raise InputError(f"{folders.location(source)}: has no finished images")
    content = folders.digest(item.image for item in items) if dataset is None else folders.dataset_digest(dataset)
    folders.claim(out, {"holds": "filtered images", "images": content, "sigma": sigma}, folders.image_folders(source))
    for item, stem in named(items):
        pixels = low_pass(read_pixels(item.image), sigma)
        if dataset is None:
            folders.write_png(out / f"{stem}.png", pixels)
        else:
            folders.write_changed(out, dataset, item, stem, pixels)
    if dataset is not None:
        folders.describe(out, dataset, dataset.splits)
    return out


def _check(sigma: float | None) -> None:
    if sigma is not None and not 0 < sigma <= MOST_SIGMA:
        raise InputError(f"sigma must be above 0 and at most {MOST_SIGMA}, not {sigma}")
