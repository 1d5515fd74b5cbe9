"""`synthgen predict`."""

import io
import json
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from synthgen.dataset.photos import read_pixels
from synthgen.detect import plan
from synthgen.detect.finding import SURE, Detector
from synthgen.detect.metrics import Found, centred
from synthgen.detect.pictures import read_for
from synthgen.errors import InputError
from synthgen.files import IMAGE_SUFFIXES, is_stray, walk, write_whole
from synthgen.labels.overlay import draw_boxes

RECORD = "predictions.json"
PICTURE_SIDE = 1600
Paths = str | os.PathLike[str]


def predict(
    run: Paths,
    images: Paths | Sequence[Paths],
    out: Paths | None = None,
    *,
    conf: float = SURE,
    imgsz: int | None = None,
    iou: float | None = None,
    draw: bool = False,
    device: str = "auto",
) -> dict[Path, Found]:
    """Find the objects in images, or in folders of them.

    With `out`, each image gets `labels/<stem>.txt` there, with rows of class, centre x, centre y, width, height and
    confidence; with `draw` also `pictures/<stem>.jpg`. An unreadable image is reported after the others are done.
    """
    plan.check(conf=(conf, 0, 1))
    files = _listed([images] if isinstance(images, str | os.PathLike) else images)
    detector = Detector.load(Path(run), imgsz, iou, device)
    if out is not None:
        _claim(Path(out), files, draw)
        record = {
            "model": str(run),
            "names": detector.names,
            "conf": conf,
            "iou": detector.iou,
            "sizes": detector.sizes,
        }
        write_whole(Path(out) / RECORD, json.dumps(record, indent=1).encode())
    failed: dict[Path, str] = {}

    def read(path: Path, side: int) -> np.ndarray:
        try:
            return read_for(path, side)
        except InputError as error:
            failed[path] = str(error)
            return np.zeros((1, 1, 3), np.uint8)

    results = {}
    everything = detector.find_all(list(files.values()), conf, read)
    for found, (stem, path) in zip(tqdm(everything, total=len(files), unit="image", disable=None), files.items()):
        if path not in failed:
            results[path] = found
            if out is not None:
                write_whole(Path(out, "labels", f"{stem}.txt"), rows(found).encode())
            if out is not None and draw:
                write_whole(Path(out, "pictures", f"{stem}.jpg"), _drawn(path, found, detector.names))
    if failed:
        raise InputError("\n  ".join([f"{len(results)} images are done, and {len(failed)} are not:", *failed.values()]))
    return results


def rows(found: Found) -> str:
    table = zip(found.class_ids.tolist(), centred(found.boxes).tolist(), found.scores.tolist())
    return "".join(f"{kind} {x:.6f} {y:.6f} {w:.6f} {h:.6f} {score:.6f}\n" for kind, (x, y, w, h), score in table)


def _drawn(path: Path, found: Found, names: list[str]) -> bytes:
    pixels = read_pixels(path, PICTURE_SIDE)
    captions = [f"{names[class_id]} {score:.2f}" for class_id, score in zip(found.class_ids, found.scores)]
    side = int(np.clip(max(pixels.shape), PICTURE_SIDE // 4, PICTURE_SIDE))
    picture = draw_boxes(pixels, found.boxes * (pixels.shape[1::-1] * 2), found.class_ids, captions, side)
    picture.save(data := io.BytesIO(), "JPEG", quality=90)
    return data.getvalue()


def _listed(given: Sequence[Paths]) -> dict[str, Path]:
    """Each image under the name of its labels. An image in a subfolder keeps that subfolder."""
    files: dict[str, Path] = {}
    taken: dict[str, Path] = {}
    for path in map(Path, given):
        if not path.exists():
            raise InputError(f"{path}: no such folder or file")
        below = {name: path / name for name in walk(path, IMAGE_SUFFIXES)} if path.is_dir() else {path.name: path}
        if not below:
            raise InputError(f"{path}: holds no images")
        for name, file in below.items():
            stem = Path(name).with_suffix("").as_posix()
            if taken.setdefault(stem.casefold(), file) != file:  # some file systems ignore the case
                raise InputError(
                    f"{taken[stem.casefold()]} and {file} would share the label file {stem}.txt; rename one"
                )
            files[stem] = file
    return files


def _claim(out: Path, files: dict[str, Path], draw: bool) -> None:
    """Only our own earlier predictions may be replaced. Labels that a person made or corrected have no confidence."""
    if not (out / RECORD).exists():
        for folder in (out / "labels", *([out / "pictures"] if draw else [])):
            if folder.is_dir() and not all(is_stray(file.name) for file in folder.iterdir()):
                raise InputError(f"{folder}: holds files that `predict` did not write; choose another folder")
        return
    for label in (out / "labels" / f"{stem}.txt" for stem in files):
        if label.is_file() and any(len(row.split()) not in (0, 6) for row in label.read_bytes().splitlines()):
            raise InputError(f"{label}: was edited since it was predicted; choose another folder")
