"""The rows of a YOLO label file."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from synthgen.errors import InputError

MAX_BYTES = 64 * 2**20
SLACK = 0.01  # labelling tools round, and let a box poke over the edge


class Labels(NamedTuple):
    class_ids: np.ndarray  # (n,)
    boxes: np.ndarray  # (n, 4) centre x, centre y, width, height, from 0 to 1


def read_lines(path: Path) -> list[str]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 2**20} MB")
        return path.read_text("utf-8-sig").split("\n")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def read_rows(path: Path, classes: int, keypoints: bool = False) -> tuple[Labels, list[str]]:
    """The good rows, and a message for each bad one. As in every YOLO trainer, no file means no objects."""
    rows, problems = [], []
    try:
        lines = read_lines(path) if path.exists() or path.is_symlink() else []
    except InputError as error:
        lines, problems = [], [str(error)]
    for number, line in enumerate(lines, 1):
        if fields := line.split():
            try:
                rows.append(_row(fields[:5] if keypoints else fields, classes))
            except ValueError as error:
                problems.append(f"{path}:{number}: {error}")
    table = np.array(rows, float).reshape(-1, 5)
    return Labels(table[:, 0].astype(np.int64), table[:, 1:]), problems


def _row(fields: list[str], classes: int) -> tuple[float, ...]:
    class_id, *values = map(_number, fields)
    if len(values) == 4:
        x, y, width, height = values
    elif len(values) >= 6 and len(values) % 2 == 0:
        xs, ys = values[::2], values[1::2]
        x, y, width, height = (min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2, max(xs) - min(xs), max(ys) - min(ys)
    else:
        hint = "; remove the last column if it is a confidence or a track id" if len(fields) == 6 else ""
        raise ValueError(f"{len(fields)} values, where a row is 'class x y width height' or a polygon{hint}")
    if not (class_id.is_integer() and 0 <= class_id < classes):
        raise ValueError(f"class {fields[0]} is not one of the data set's, 0 to {classes - 1}")
    if min(x, y) < -SLACK or max(x, y, width, height) > 1 + SLACK:
        hint = "; divide pixels by the image's width and height" if max(values) > 2 else ""
        raise ValueError(f"coordinates must lie between 0 and 1{hint}")
    (x, width), (y, height) = _clip(x, width), _clip(y, height)
    if width <= 0 or height <= 0:
        raise ValueError("the box has no area inside the image")
    return class_id, x, y, width, height


def _number(field: str) -> float:
    try:
        value = float(field)
    except ValueError:
        hint = "; use spaces between values and a point for decimals" if "," in field or ";" in field else ""
        raise ValueError(f"{field[:40]!r} is not a number{hint}") from None
    if value - value != 0:
        raise ValueError(f"{field[:40]!r} is not a finite number")
    return value


def _clip(centre: float, size: float) -> tuple[float, float]:
    low, high = centre - size / 2, centre + size / 2
    if low >= 0 and high <= 1:
        return centre, size
    low, high = max(low, 0), min(high, 1)
    return (low + high) / 2, high - low


def to_pixels(boxes: np.ndarray, width: int, height: int) -> np.ndarray:
    """Rows' boxes as left, top, right, bottom in pixels."""
    return np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2]) * (
        width,
        height,
        width,
        height,
    )
