"""Each interface, and small and large inputs, under the default recipe. Times include starting up.

python benchmarks/sweep.py
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import trimesh
from measuring import SYNTHGEN, watch

RUN = Path(__file__).parents[1] / "run.py"


def row(title: str, command: list, count: int = 0) -> None:
    seconds, held = watch(command)
    rate = f"{count / seconds:.1f} | {held:.0f}" if count else " | "
    print(f"| {title} | {seconds:.2f} | {rate} |", flush=True)


def many_models(folder: Path, count: int) -> str:
    folder.mkdir()
    for number in range(count):
        ball = trimesh.creation.icosphere(2)
        ball.vertices *= np.random.default_rng(number).uniform(0.6, 1, (len(ball.vertices), 1))
        ball.export(folder / f"{number}.stl")
    return json.dumps({"stone": str(folder)})


def main(scratch: Path) -> None:
    os.environ |= {
        "SYNTHGEN_CACHE": str(scratch / "cache"),
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    }

    def generate(title: str, count: int, *sets: str, start: tuple = (*SYNTHGEN, "generate")) -> None:
        out = scratch / str(time.monotonic_ns())
        row(
            f"{title}, {count} images",
            [*start, "waste", "--count", count, "-o", out, *(f"--set={each}" for each in sets)],
            count,
        )

    print("| Job | Seconds | Images a second | Worker, MB |\n|---|---|---|---|")
    row("`import numpy`", [sys.executable, "-c", "import numpy"])
    row("`--help`", [*SYNTHGEN, "--help"])
    row("`check`", [*SYNTHGEN, "check", "waste"])
    row("`preview`", [*SYNTHGEN, "preview", "waste", "-o", scratch / "preview.png"])
    generate("Command", 10)
    generate("Command", 60)
    generate("`run.py` in the PATH's Blender", 60, start=("blender", "-b", "-P", RUN, "--"))
    calls = {"Library": f"generate('waste', '{scratch}/call', count=60)", "Stream": "list(stream('waste', count=60))"}
    for name, call in calls.items():
        row(f"{name}, 60 images", [sys.executable, "-c", f"from synthgen import generate, stream; {call}"], 60)
    generate("64 px", 200, "image={width: 64, height: 64}")
    generate("2048 px", 10, "image={width: 2048, height: 2048}")
    generate("1 object", 60, "objects.count=1")
    generate("200 objects", 6, "objects.count=200")
    models = many_models(scratch / "models", 1000)
    for cache in ("cold", "warm"):
        generate(f"1,000 models, {cache} cache", 60, f"classes={models}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
