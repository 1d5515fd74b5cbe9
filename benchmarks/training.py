"""Whole training runs of YOLOv5nu, ours against stock ultralytics, with start-up, loading and validation.

    SYNTHGEN_TEST_DATA=... python benchmarks/training.py [64] [320] [640] [--work DIR] [--seed N] [--device cuda]

Both get the same weights, data, size, epochs and ultralytics' default settings, but it draws no plots. One scorer,
`synthgen.detect.evaluate`, gives the mAP of both on the test split. Ours also runs in float32, as it would on a CPU
without bfloat16.
"""

import argparse
import gzip
import os
import shutil
import tempfile
from pathlib import Path

import cv2
import numpy as np
from detect_stock import anchor_free, timed

from synthgen.detect import devices, evaluate

# Each size's data and epochs. ultralytics turns mosaic off for the last ten.
RUNS = {64: ("digits", 14), 320: ("bottles", 12), 640: ("bottles", 2)}
STOCK_MODEL = "stock/run/weights/best.pt"
STOCK = """
import sys
from ultralytics import YOLO
from ultralytics.engine import trainer
trainer.check_amp = lambda model: True  # on a GPU it would download a model for this check
weights, data, out, size, epochs, seed, device = sys.argv[1:]
YOLO(weights).train(
    data=data, project=out, name="run", imgsz=int(size), epochs=int(epochs), seed=int(seed), device=device, plots=False
)
"""
IN_FLOAT32 = """
from synthgen.cli import main
from synthgen.detect import devices
devices.has_bfloat16 = lambda device: False
main()
"""


def write_digits(data: Path, folder: Path) -> None:
    """64 px images with one MNIST digit on a photo."""
    digits, labels = (gzip.decompress(next(data.glob(f"mnist/*{kind}*")).read_bytes()) for kind in ("images", "labels"))
    shapes = np.frombuffer(digits, np.uint8, offset=16).reshape(-1, 28, 28)
    photos = [cv2.resize(cv2.imread(str(path)), (64, 64)) for path in sorted(data.glob("backgrounds/*.jpg"))]
    random = np.random.default_rng(0)
    for index, split in enumerate(["train"] * 1000 + ["val"] * 200 + ["test"] * 500):
        ink = np.zeros((64, 64), np.uint8)
        x, y = random.integers(37, size=2)
        ink[y : y + 28, x : x + 28] = shapes[index]
        left, top, width, height = np.array(cv2.boundingRect(ink)) / 64
        photo = photos[random.integers(len(photos))]
        for kind in ("images", "labels"):
            (folder / kind / split).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(
            str(folder / f"images/{split}/{index}.png"),
            (photo * (1 - ink[..., None] / 255) + ink[..., None]).astype(np.uint8),
        )
        row = f"{labels[8 + index]} {left + width / 2} {top + height / 2} {width} {height}\n"
        (folder / f"labels/{split}/{index}.txt").write_text(row)
    splits = "".join(f"{split}: images/{split}\n" for split in ("train", "val", "test"))
    (folder / "data.yaml").write_text(f"{splits}names: {list('0123456789')}\nsynthetic: true\n")


def compare(size: int, seed: int, device: str, data: Path, work: Path) -> None:
    name, epochs = RUNS[size]
    folder, runs = work / name, work / str(size)
    for path in (folder, runs):
        shutil.rmtree(path, ignore_errors=True)
    if name == "digits":
        write_digits(data, folder)
    else:  # ultralytics writes into a data set
        for file in filter(Path.is_file, (data / name).rglob("*")):
            (copy := folder / file.relative_to(data / name)).parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(file.read_bytes())
    # So few epochs would teach a new head nothing, so the largest size goes on from the one before.
    start = work / "320" / STOCK_MODEL if size == 640 else anchor_free(data / "weights/yolov5n.pt", work)
    if not start.exists():
        raise SystemExit("640 goes on from 320: run that first, with the same --work")
    options = f"--recipe ultralytics --imgsz {size} --epochs {epochs} --seed {seed} --device {device}".split()
    ours = ["train", folder, "--weights", start, *options, "-o"]
    commands = {
        "stock": ["-c", STOCK, start, folder / "data.yaml", runs / "stock", *map(str, (size, epochs, seed, device))],
        "ours": ["-m", "synthgen", *ours, runs / "ours"],
        "float32": ["-c", IN_FLOAT32, *ours, runs / "float32"],
    }
    seconds = {}
    for who, command in commands.items():
        seconds[who] = timed(command, work)
        score = evaluate(runs / (STOCK_MODEL if who == "stock" else who), folder, "test", device=device)
        low, high = score.map50_95_interval
        print(
            f"{size} px, {name}, {epochs} epochs, {who:7}: {seconds[who]:5.1f} s, "
            f"{seconds['stock'] / seconds[who]:.2f}x, "
            f"mAP50 {score.map50:.3f}, mAP50-95 {score.map50_95:.3f} ({low:.3f} to {high:.3f})",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sizes", nargs="*", type=int, default=list(RUNS))
    parser.add_argument("--work", type=Path, help="keep the runs here")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    if not (data := os.environ.get("SYNTHGEN_TEST_DATA")):
        print("Skipped: SYNTHGEN_TEST_DATA is not set")
        return
    device = devices.choose(arguments.device)
    print(f"{os.cpu_count()} cores, on {device}, {'with' if devices.has_bfloat16(device) else 'no'} bfloat16")
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(tempfile.mkdtemp(dir=scratch) if arguments.work is None else arguments.work).absolute()
        for size in arguments.sizes:
            compare(size, arguments.seed, arguments.device, Path(data).absolute(), work)


if __name__ == "__main__":
    main()
