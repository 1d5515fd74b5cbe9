"""`synthgen predict` against ultralytics' own, from start to exit, with the same checkpoint and images.

    python benchmarks/prediction.py WEIGHTS IMAGES [--sizes 320 640]

WEIGHTS is a checkpoint that ultralytics can open, such as WORK/640/stock/run/weights/best.pt from `training.py --work
WORK`. Both write a label file for each image. A run on one image shows the cost of starting.
"""

import argparse
import tempfile
from pathlib import Path

from detect_stock import timed

from synthgen.files import IMAGE_SUFFIXES, walk

STOCK = """
import sys
from ultralytics import YOLO
weights, images, out, size = sys.argv[1:]
settings = {"imgsz": int(size), "conf": 0.25, "iou": 0.7, "device": "cpu", "verbose": False}
for _ in YOLO(weights).predict(images, stream=True, save_txt=True, save_conf=True, project=out, **settings):
    pass
"""


def compare(weights: Path, images: Path, size: int, title: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        options = f"--imgsz {size} --conf 0.25 --iou 0.7 --device cpu".split()
        commands = {
            "stock": ["-c", STOCK, weights, images, work / "stock", str(size)],
            "ours": ["-m", "synthgen", "predict", weights, images, "-o", work / "ours", *options],
        }
        seconds = {}
        for who, command in commands.items():
            seconds[who] = timed(command, work)
            boxes = sum(len(file.read_bytes().splitlines()) for file in (work / who).rglob("*.txt"))
            speed = seconds["stock"] / seconds[who]
            print(f"{size} px, {title}, {who:5}: {seconds[who]:5.1f} s, {speed:.2f}x, {boxes} boxes", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("weights", type=Path)
    parser.add_argument("images", type=Path, help="a folder")
    parser.add_argument("--sizes", nargs="+", type=int, default=[320, 640])
    arguments = parser.parse_args()
    weights, folder = arguments.weights.absolute(), arguments.images.absolute()
    names = list(walk(folder, IMAGE_SUFFIXES))
    compare(weights, folder / names[0], max(arguments.sizes), "one image")
    for size in arguments.sizes:
        compare(weights, folder, size, f"{len(names)} images")


if __name__ == "__main__":
    main()
