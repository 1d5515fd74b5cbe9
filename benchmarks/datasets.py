"""Show that export, verify and report cost no more an image as a data set grows.

    python benchmarks/datasets.py [--counts 1000,10000,100000] [--jobs coco,report] [--size 128]

A few images are generated, then repeated under new numbers. Each job is the real command in a process of its own, so
the times include starting Python. POSIX only.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from synthgen.dataset import layout

JOBS = ("verify", "report", "coco", "voc", "yolo-seg", "yolo-obb")
RENDERED = 20


def run(*arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes of a command."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "synthgen", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {process.args}")
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def grow(root: Path, count: int) -> None:
    manifest = json.loads((root / layout.MANIFEST).read_bytes())
    for index in range(manifest["count"], count):
        record = json.loads((root / layout.record_path(index % RENDERED)).read_bytes())
        for stored in record["files"].values():
            original = Path(stored["path"])
            stored["path"] = original.with_stem(layout.stem(index)).as_posix()
            (root / stored["path"]).hardlink_to(root / original)
        (root / layout.record_path(index)).write_text(json.dumps(record | {"index": index}, separators=(",", ":")))
    (root / layout.MANIFEST).write_text(json.dumps(manifest | {"count": max(count, manifest["count"])}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--counts", default="1000,10000")
    parser.add_argument("--jobs", default=",".join(JOBS))
    parser.add_argument("--size", type=int, default=128, help="the images' side in pixels")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root, page, out = (Path(scratch, name) for name in ("set", "report.html", "out"))
        size = [f"--set=image.{side}={options.size}" for side in ("width", "height")]
        run("generate", "waste", "--count", RENDERED, *size, "-o", root)
        print("| Job | Images | Seconds | ms an image | Peak MB |\n|---|---|---|---|---|")
        for count in sorted(map(int, options.counts.split(","))):
            grow(root, count)
            for job in options.jobs.split(","):
                commands = {"verify": ["verify", root], "report": ["report", root, "-o", page]}
                seconds, peak = run(*commands.get(job, ["export", root, "--format", job, "-o", out]))
                name = f"report ({page.stat().st_size / 1e6:.1f} MB page)" if job == "report" else job
                print(f"| {name} | {count:,} | {seconds:.1f} | {seconds / count * 1000:.2f} | {peak:.0f} |", flush=True)
                shutil.rmtree(out, ignore_errors=True)


if __name__ == "__main__":
    main()
