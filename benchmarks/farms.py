"""Memory and speed over a long run, the gain from a second worker, and what a large folder costs each job.

    python benchmarks/farms.py soak [--count 50000] [--engine raster] [--out DIR]
    python benchmarks/farms.py costs DIR [--counts 10000,100000]      # DIR is a soak's --out
    python benchmarks/farms.py workers SCENARIO [--count 200] [--rounds 3]

`soak` and `costs` use 64-pixel images of one built-in object before a plain colour. POSIX only.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
from measuring import SYNTHGEN

from synthgen.dataset import layout
from synthgen.run.machine import cores

SMALL = """
classes: {aerosol: "builtin:aerosol", tub: "builtin:hard_plastic"}
image: {width: 64, height: 64}
objects: {count: 1, size: [0.4, 0.7]}
background: {kind: color, color: "#506070"}
occluders: {count: 0}
effects: []
cycles: {samples: 1, denoise: false}
"""


def saved(*arguments: object):
    """Runs `generate`, and yields its process for each image that it writes."""
    with subprocess.Popen([*SYNTHGEN, "generate", *map(str, arguments)], stdout=subprocess.PIPE) as process:
        yield from (process for line in process.stdout if line.startswith(b"Saved"))
    if process.returncode:
        raise SystemExit(process.returncode)


def timed(*arguments: object) -> float:
    began = time.perf_counter()
    subprocess.run([*SYNTHGEN, *map(str, arguments)], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


def soak(options: argparse.Namespace, scratch: Path) -> None:
    print("| Images | Images a second | CPU ms an image | Main MB | Worker MB | Blender MB | Open files |")
    print("|---" * 7 + "|")
    step, last = options.count // 10, None
    arguments = ["-o", options.out or scratch / "out", "--count", options.count + step // 10]
    for number, process in enumerate(saved(scratch / "small.yaml", *arguments, "--engine", options.engine)):
        if number % step == 0:
            main = psutil.Process(process.pid)
            levels = [[main], main.children(), [one for worker in main.children() for one in worker.children()]]
            everyone = [one for level in levels for one in level]
            now = time.perf_counter(), sum(sum(one.cpu_times()[:2]) for one in everyone)
            if last:
                memory = " | ".join(f"{max(one.memory_info().rss for one in level) / 2**20:.0f}" for level in levels)
                speed = f"{step / (now[0] - last[0]):.1f} | {(now[1] - last[1]) / step * 1000:.2f}"
                print(f"| {number:,} | {speed} | {memory} | {sum(one.num_fds() for one in everyone)} |", flush=True)
            last = now


def workers(options: argparse.Namespace, scratch: Path) -> None:
    """From the first image to the last. One worker is held to one core, so that it gains nothing from the other."""
    rates: dict[int, list[float]] = {1: [], 2: []}
    allowed = (me := psutil.Process()).cpu_affinity()
    for size in [1, 2] * options.rounds:
        me.cpu_affinity(allowed[:size])
        times = [time.perf_counter() for _ in saved(options.scenario, "-o", scratch / "out", "--count", options.count)]
        rates[size].append((len(times) - 1) / (times[-1] - times[0]))
        shutil.rmtree(scratch / "out")
    for size, found in rates.items():
        print(f"{size} workers: {', '.join(f'{rate:.1f}' for rate in found)} images a second")
    print(f"ratio of the medians: {statistics.median(rates[2]) / statistics.median(rates[1]):.2f}")


def costs(options: argparse.Namespace, scratch: Path) -> None:
    """The soak's images are linked into a new folder, and repeated under new numbers where it has too few."""
    manifest, root, have = json.loads((options.data / layout.MANIFEST).read_bytes()), scratch / "set", 0
    shutil.copytree(options.data, root, ignore=shutil.ignore_patterns("[0-9]*"))
    print("| Images | Shard of 10 new images | Resume a 1/100 shard | Resume all | verify | export (COCO) |")
    print("|---" * 6 + "|")
    for count in sorted(map(int, options.counts.split(","))):
        for index in range(have, count):
            record = json.loads((options.data / layout.record_path(index % manifest["count"])).read_bytes())
            for stored in record["files"].values():
                original = Path(stored["path"])
                stored["path"] = original.with_stem(layout.stem(index)).as_posix()
                (root / stored["path"]).hardlink_to(options.data / original)
            (root / layout.record_path(index)).write_text(json.dumps(record | {"index": index}))
        (root / layout.MANIFEST).write_text(json.dumps(manifest | {"count": count}))
        again, have = ["generate", scratch / "small.yaml", "-o", root, "--count"], count + 10
        seconds = [timed(*again, have, "--frames", f"{count}-{have - 1}"), timed(*again, have, "--shard", "0/100")]
        seconds += [timed(*again, have), timed("verify", root)]
        seconds += [timed("export", root, "--format", "coco", "-o", scratch / f"coco-{count}")]
        print(f"| {count:,} | {' | '.join(f'{value:.2f} s' for value in seconds)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    jobs = parser.add_subparsers(required=True)
    sub = {job: jobs.add_parser(job.__name__) for job in (soak, costs, workers)}
    for job, its in sub.items():
        its.set_defaults(job=job)
    sub[soak].add_argument("--count", type=int, default=50_000)
    sub[soak].add_argument("--engine", default="raster")
    sub[soak].add_argument("--out", type=Path)
    sub[costs].add_argument("data", type=Path)
    sub[costs].add_argument("--counts", default="10000,100000")
    sub[workers].add_argument("scenario")
    sub[workers].add_argument("--count", type=int, default=200)
    sub[workers].add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(f"{cores()} cores")
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "small.yaml").write_text(SMALL)
        options.job(options, Path(scratch))


if __name__ == "__main__":
    main()
