"""Images a second, beside BlenderProc at its fastest and a plain Workbench script, on the same scenes.

    python3.11 -m venv bp && bp/bin/pip install blenderproc==2.8.0 'bpy==4.2.*' 'numpy<2' trimesh scipy h5py \\
        'opencv-python-headless<4.12' scikit-image scikit-learn imageio matplotlib rich gitpython pypng pyrender
    python benchmarks/generation.py speed.yaml --blenderproc bp/bin/python

synthgen is timed as a whole command, start-up and all. A peer is timed without its start-up, both as one process on
all cores and as one process a core, and the faster counts. They need a scenario of two OBJ classes before textured
clutter of a fixed count. Without `--blenderproc`, any scenario is timed alone.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import SYNTHGEN, watch
from PIL import Image

from synthgen import Scenario, generate, stream
from synthgen.assets import library
from synthgen.assets.builtin.shapes import shape
from synthgen.blender import wheel
from synthgen.render.soup import SIDES
from synthgen.run.gather import gather
from synthgen.run.pool import cores
from synthgen.sampling.sampler import Sampler

CONVERGED = 64  # samples, denoised


def matrix(linear: np.ndarray, position: np.ndarray) -> list:
    return [*np.column_stack([linear, position]).tolist(), [0, 0, 0, 1]]


def scenes(path: str, count: int) -> dict:
    """Our sampler's scenes as plain numbers. BlenderProc keeps the first one's meshes and textures throughout."""
    scenario = Scenario.load(path).resolved()
    assets = gather(scenario, None)
    made = [Sampler(scenario, assets).plan(index).scene() for index in range(count)]
    facts, first = [library.model(keys[0]).facts for keys in assets.models], made[0].clutter
    meshes = [shape(kind, SIDES[0]) for kind in first.kinds]
    return {
        "size": [scenario.image.width, scenario.image.height],
        "textures": first.palette,
        "models": [library.model_files(spec.models)[0] for spec in scenario.classes.values()],
        "shapes": [
            {name: getattr(mesh, name).tolist() for name in ("positions", "triangles", "uvs")} | {"texture": texture}
            for mesh, texture in zip(meshes, first.textures.tolist())
        ],
        "scenes": [
            {
                "focal": scene.camera.focal,
                "light": scene.lighting.lights[0].direction.tolist(),
                "hues": (scene.clutter.hues / 360).tolist(),
                "matrices": [
                    *map(matrix, scene.clutter.rotations * scene.clutter.scales[:, None], scene.clutter.positions),
                    *(
                        matrix(one.rotation * one.radius / fact.radius, one.place(-np.array(fact.centre) / fact.radius))
                        for one, fact in zip(scene.objects, facts)
                    ),
                ],
            }
            for scene in made
        ],
    }


def peer(python: str, name: str, job: Path, out: Path, processes: int, *more: object) -> float:
    """Its images a second."""
    command, count = (
        [python, Path(__file__).with_name(f"{name}_side.py"), job, out],
        len(json.loads(job.read_text())["scenes"]),
    )
    logs = [out.with_suffix(f".{part}.log") for part in range(processes)]
    running = [
        subprocess.Popen(list(map(str, [*command, part, processes, cores() // processes, *more])), stdout=log.open("w"))
        for part, log in enumerate(logs)
    ]
    if any([process.wait() for process in running]) or len(list(out.glob("*.jpg"))) != count:  # noqa: C419
        sys.exit(f"{name} failed")
    return count / max(float(re.findall(r"seconds ([\d.]+)", log.read_text())[-1]) for log in logs)


def raster(options: argparse.Namespace, folder: Path) -> None:
    command = [*SYNTHGEN, "generate", options.scenario]
    watch([*command, "--count", "4", "-o", folder / "warm"])
    started = time.time()
    seconds, worker = watch([*command, "--count", options.count, "-o", folder / "ours"])
    first = min(path.stat().st_mtime for path in (folder / "ours/images").rglob("*.*")) - started
    ours = options.count / seconds
    print(f"synthgen: {ours:.1f} images/s on {cores()} cores; first image at {first:.1f} s; {worker:.0f} MB a worker")
    if options.blenderproc:
        (job := folder / "scenes.json").write_text(json.dumps(scenes(options.scenario, options.peer_count)))
        for name, python in (("blenderproc", options.blenderproc), ("workbench", str(wheel.python()))):
            rate = max(peer(python, name, job, folder / f"{name}{processes}", processes) for processes in {1, cores()})
            print(f"{name}: {rate:.2f} images/s; ours is {ours / rate:.1f} times that", flush=True)


def error(folder: Path, converged: Path) -> float:
    """Root mean square, in levels of 255."""
    images = [
        [np.asarray(Image.open(path), float) for path in sorted(each.rglob("*.jpg"))] for each in (folder, converged)
    ]
    return float(np.sqrt(np.mean(np.subtract(*images) ** 2)))


def cycles(options: argparse.Namespace, folder: Path) -> None:
    """Each side's error is against its own converged render of the same scenes. Neither's start-up counts."""
    (job := folder / "few.json").write_text(json.dumps(scenes(options.scenario, cores())))
    rates = {}
    for samples in (CONVERGED, 4):
        scenario = Scenario.load(options.scenario, ["engine=cycles", f"cycles.samples={samples}"])
        generate(scenario, folder / f"ours{samples}", count=cores())
    times = [time.perf_counter() for _ in stream(scenario, count=4 * cores())]
    ours, wanted = 3 * cores() / (times[-1] - times[cores() - 1]), error(folder / "ours4", folder / f"ours{CONVERGED}")
    print(f"synthgen, Cycles, 4 samples: {ours:.2f} images/s, error {wanted:.2f}", flush=True)
    for samples in (CONVERGED, 1, 2, 4, 8, 16):
        rate = peer(options.blenderproc, "blenderproc", job, folder / f"theirs{samples}", cores(), samples)
        if found := error(folder / f"theirs{samples}", folder / f"theirs{CONVERGED}"):
            rates[found] = rate
            print(f"blenderproc, {samples} samples: {rate:.2f} images/s, error {found:.2f}", flush=True)
            if found <= wanted:
                break
    print(f"at equal error, ours is {ours / np.interp(wanted, *zip(*sorted(rates.items()))):.1f} times that")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenario")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--blenderproc", metavar="PYTHON")
    parser.add_argument("--peer-count", type=int, default=20)
    parser.add_argument("--cycles", action="store_true", help="compare the path tracers too")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave every side's images")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        raster(options, options.keep or Path(temporary))
        if options.cycles and options.blenderproc:
            cycles(options, options.keep or Path(temporary))


if __name__ == "__main__":
    main()
