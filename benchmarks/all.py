"""Every table of docs/speed.md, with each peer run beside us. It takes about a quarter of an hour on two cores.

SYNTHGEN_TEST_DATA=... python benchmarks/all.py SPEED_SCENARIO BLENDERPROC_PYTHON
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import SYNTHGEN, watch


def script(name: str, *arguments: object) -> None:
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py"), *map(str, arguments)], check=True)


def after_generating(made: Path, scratch: Path) -> None:
    jobs = {"verify": ["verify", made], "report": ["report", made, "-o", scratch / "report.html"]}
    for kind in ("coco", "voc", "yolo-seg", "yolo-obb"):
        jobs[kind] = ["export", made, "--format", kind, "-o", scratch / kind]
    for name, arguments in jobs.items():
        print(f"{name} of that set: {watch([*SYNTHGEN, *arguments])[0]:.1f} s", flush=True)


if __name__ == "__main__":
    scenario, python = sys.argv[1:]
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        script("generation", scenario, "--blenderproc", python, "--cycles", "--keep", folder)
        after_generating(folder / "ours", folder)
        script("sweep")
        script("training", "--work", folder / "training")
        script("prediction", folder / "training/640/stock/run/weights/best.pt", folder / "ours/images/val")
