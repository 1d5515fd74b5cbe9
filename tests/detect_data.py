"""Small data sets of coloured shapes, and one model trained on them, for the detector's tests."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
import yaml
from click.testing import CliRunner

from synthgen.cli import main
from synthgen.detect import train

COLOURS = {"red": (230, 30, 30), "green": (30, 220, 40), "blue": (40, 60, 240)}
QUICK = {"weights": "none", "epochs": 1, "imgsz": 64, "batch": 4}


def scene(random, drawn, size=(64, 64)):
    """Rectangles, in the left and the right half, on grey noise; and each one's name and box."""
    width, height = size
    pixels = random.integers(70, 130, (height, width, 1), np.uint8).repeat(3, 2)
    objects = []
    for half in random.permutation(2)[: random.integers(1, 3)]:
        name = drawn[random.integers(len(drawn))]
        w, h = (random.uniform(0.25, 0.45, 2) * size).astype(int)
        x, y = half * width // 2 + random.integers(width // 2 - w), random.integers(height - h)
        pixels[y : y + h, x : x + w] = COLOURS[name]
        objects.append((name, (x + w / 2) / width, (y + h / 2) / height, w / width, h / height))
    return pixels, objects


def shapes(folder, names=("red", "blue"), drawn=None, labelled=None, seed=0, size=(64, 64), keys=None, **counts):
    """A data set with that many images in each split. It may draw classes that it does not label."""
    random, counts = np.random.default_rng(seed), counts or {"train": 4}
    for split, count in counts.items():
        for kind in ("images", "labels"):
            (folder / kind / split).mkdir(parents=True)
        for index in range(count):
            pixels, objects = scene(random, drawn or names, size)
            cv2.imwrite(str(folder / f"images/{split}/{index}.png"), pixels[..., ::-1])
            rows = [(names.index(name), *box) for name, *box in objects if name in (labelled or names)]
            (folder / f"labels/{split}/{index}.txt").write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
    described = {split: f"images/{split}" for split in counts} | {"names": list(names)} | (keys or {})
    (folder / "data.yaml").write_text(yaml.safe_dump(described))
    return folder


@cache
def _trained(root: Path):
    data = shapes(root / "shapes", train=128, val=16, test=40)
    return train(data, root / "shapes-run", weights="none", epochs=24), data


def trained(tmp_path_factory):
    """A YOLOv5n trained from scratch, once for all the tests, and its data."""
    return _trained(tmp_path_factory.getbasetemp())


def command(*words):
    return CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
