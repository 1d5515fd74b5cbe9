"""Images a second, beside BlenderProc at its fastest, on the same scenes and cores.

    python3.11 -m venv bp && bp/bin/pip install blenderproc==2.8.0 'bpy==4.2.*' 'numpy<2'
    python benchmarks/generation.py speed.yaml --blenderproc bp/bin/python

synthgen is timed as a whole command, start-up and all. BlenderProc is timed without its start-up, both as one process
on all cores and as one process a core, and the faster counts. It needs a scenario of two OBJ classes before textured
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

from synthgen import Scenario
from synthgen.assets import library
from synthgen.assets.builtin.shapes import shape
from synthgen.render.soup import SIDES
from synthgen.run.gather import gather
from synthgen.run.pool import cores
from synthgen.sampling.sampler import Sampler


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


def blenderproc(python: str, job: Path, out: Path, count: int, processes: int) -> float:
    command = [python, Path(__file__).with_name("blenderproc_side.py"), job, out]
    logs = [out.with_suffix(f".{part}.log") for part in range(processes)]
    running = [
        subprocess.Popen([*command, str(part), str(processes), str(cores() // processes)], stdout=log.open("w"))
        for part, log in enumerate(logs)
    ]
    if any([process.wait() for process in running]) or len(list(out.glob("*.txt"))) != count:  # noqa: C419
        sys.exit("BlenderProc failed")
    return count / max(float(re.findall(r"seconds ([\d.]+)", log.read_text())[-1]) for log in logs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenario")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--blenderproc", metavar="PYTHON")
    parser.add_argument("--blenderproc-count", type=int, default=40)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave both sides' images")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder, command = options.keep or Path(temporary), [*SYNTHGEN, "generate", options.scenario]
        watch([*command, "--count", "4", "-o", folder / "warm"])
        started = time.time()
        seconds, worker = watch([*command, "--count", options.count, "-o", folder / "ours"])
        first = min(path.stat().st_mtime for path in (folder / "ours/images").rglob("*.*")) - started
        ours = options.count / seconds
        print(f"synthgen: {ours:.1f} images/s on {cores()} cores; first image at {first:.1f} s; {worker:.0f} MB a worker")
        if options.blenderproc:
            (job := folder / "scenes.json").write_text(json.dumps(scenes(options.scenario, options.blenderproc_count)))
            rates = {
                processes: blenderproc(options.blenderproc, job, folder / f"theirs{processes}", options.blenderproc_count, processes)
                for processes in {1, cores()}
            }
            for processes, rate in rates.items():
                print(f"BlenderProc in {processes} process(es): {rate:.2f} images/s")
            print(f"ratio: {ours / max(rates.values()):.1f}")


if __name__ == "__main__":
    main()
