"""What heavy files cost: one dense scan, many textured scans, and a huge folder of photos.

    python benchmarks/assets.py [scan] [scans] [photos] [--folder DIR]

The files are made first, in DIR if they are to be kept for another run. Each run is the real command with one worker
and the default recipe at 640 px. Times are CPU seconds, over all processes. POSIX only.
"""

import argparse
import json
import os
import shutil
import tempfile
from pathlib import Path

import cv2
import numpy as np
from measuring import SYNTHGEN, watch


def write_scan(path: Path, triangles: int, texture: int, seed: int) -> None:
    """A lumpy, slightly rough ball as a photogrammetry tool writes it: an OBJ with a JPEG."""
    rng, side = np.random.default_rng(seed), round((triangles / 2) ** 0.5) + 1
    u, v = (axis.ravel() for axis in np.meshgrid(*[np.linspace(0, 1, side)] * 2))
    ring, turn = np.sin(np.pi * (0.001 + 0.998 * v)), 2 * np.pi * u
    points = np.stack([ring * np.cos(turn), -np.cos(np.pi * v), -ring * np.sin(turn)], 1)
    lumps = sum(
        np.sin(points @ rng.normal(0, pitch, 3) + rng.uniform(0, 6)) * 0.15 / pitch for pitch in 2 ** np.arange(1, 8)
    )
    points *= 1 + lumps[:, None]
    corner = (np.arange(side - 1)[:, None] * side + np.arange(1, side)).reshape(-1, 1)
    faces = (corner + [0, 1, side + 1, 0, side + 1, side]).reshape(-1, 3)
    with path.open("w") as file:
        file.write(f"mtllib {path.stem}.mtl\nusemtl scan\n")
        rows = {"v %.6f %.6f %.6f\n": points, "vt %.6f %.6f\n": np.stack([u, v], 1)}
        for line, table in (rows | {"f %d/%d %d/%d %d/%d\n": np.repeat(faces, 2, 1)}).items():
            file.write(line * len(table) % tuple(table.ravel().tolist()))
    path.with_suffix(".mtl").write_text(f"newmtl scan\nmap_Kd {path.stem}.jpg\n")
    cv2.imwrite(str(path.with_suffix(".jpg")), blotches(rng, texture, texture))


def blotches(rng: np.random.Generator, width: int, height: int) -> np.ndarray:
    coarse, fine = (rng.integers(0, top, (n, n, 3), np.uint8) for top, n in ((200, 8), (56, max(width // 8, 8))))
    return cv2.resize(coarse, (width, height)) + cv2.resize(fine, (width, height))


def scans(folder: Path, count: int, triangles: int, texture: int) -> dict:
    if not folder.exists():
        folder.mkdir()
        for number in range(count):
            write_scan(folder / f"{number}.obj", triangles, texture, number)
    return {"classes": {"scan": str(folder)}}


def photos(folder: Path, count: int) -> dict:
    """Hard links to 100 photos, which is all the same to a reader."""
    if not folder.exists():
        folder.mkdir()
        for number in range(count):
            path = folder / f"IMG_{number:06d}.jpg"
            if number < 100:
                cv2.imwrite(str(path), blotches(np.random.default_rng(number), 1280, 960))
            else:
                path.hardlink_to(folder / f"IMG_{number % 100:06d}.jpg")
    return {"classes": {"can": "builtin:aerosol"}, "background": {"kind": "images", "images": str(folder)}}


def run(*arguments: object) -> tuple[float, float]:
    """A command's CPU seconds, and the megabytes that a worker held."""
    before = sum(os.times()[2:4])
    _, held = watch([*SYNTHGEN, *arguments])
    return sum(os.times()[2:4]) - before, held


def measure(folder: Path, name: str, keys: dict, count: int) -> None:
    scenario, out = folder / "scenario.yaml", folder / "out"
    scenario.write_text(json.dumps(keys))
    shutil.rmtree(out, ignore_errors=True)
    checked, preparing = run("check", scenario)
    start, _ = run("generate", scenario, "-o", out, "--count", 1, "--workers", 1)
    seconds, held = run("generate", scenario, "-o", out, "--count", 1 + count, "--workers", 1)
    each = (seconds - start) / (count - 1) * 1000
    print(f"| {name} | {checked:.1f} | {preparing:.0f} | {start:.1f} | {each:.0f} | {held:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", default=["scan", "scans", "photos"])
    parser.add_argument("--folder", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.folder or Path(scratch)).absolute()
        folder.mkdir(exist_ok=True)
        os.environ["SYNTHGEN_CACHE"] = str(folder / "cache")
        print("| Files | check, s | Preparing, MB | First image, s | ms an image | Worker, MB |\n" + "|---" * 6 + "|")
        if "scan" in options.cases:
            measure(folder, "5,000 triangles, 512 px texture", scans(folder / "light", 1, 5000, 512), 60)
            measure(folder, "2,000,000 triangles, 8K texture", scans(folder / "dense", 1, 2_000_000, 8192), 60)
        if "scans" in options.cases:
            measure(
                folder, "300 scans of 16,000 triangles, 2K textures", scans(folder / "many", 300, 16_000, 2048), 400
            )
        if "photos" in options.cases:
            for count in (100, 100_000):
                measure(folder, f"{count:,} photos", photos(folder / f"photos{count}", count), 40)


if __name__ == "__main__":
    main()
