"""One reader a format. Each takes the model's `References` and returns a `RawModel`."""

import importlib
from collections.abc import Callable
from pathlib import Path

from synthgen.assets import cache
from synthgen.assets.parts import RawModel
from synthgen.assets.prepare import prepare
from synthgen.assets.references import References
from synthgen.errors import BlenderError, InputError, OutputError

MAX_BYTES = 2 * 2**30

# Readers are imported when needed, as some of their libraries are slow to load.
READERS = {
    **dict.fromkeys([".glb", ".gltf"], "gltf.read"),
    **dict.fromkeys([".blend", ".fbx", ".usd", ".usda", ".usdc", ".usdz"], "through_blender.read"),
    **dict.fromkeys([".step", ".stp"], "step.read"),
    ".obj": "obj.read",
    ".dae": "dae.read",
    ".ply": "scans.read_ply",
    ".stl": "scans.read_stl",
}


def prepare_file(path: Path, blender: str | None) -> str:
    """Read a model into the cache, and return its key."""
    module, function = READERS[path.suffix.lower()].split(".")
    read: Callable[..., RawModel] = getattr(importlib.import_module(f"{__name__}.{module}"), function)
    references = References(path, blender)
    try:
        _check_file(path)
        return cache.store(references, *prepare(read(references)))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except BlenderError, OutputError, MemoryError:
        raise
    except Exception as error:  # a damaged file can trip a parser in any way
        kind = path.suffix[1:].upper()
        raise InputError(f"{path}: damaged, or not {kind} ({type(error).__name__}: {error})") from error


def _check_file(path: Path) -> None:
    size = path.stat().st_size
    if size > MAX_BYTES:
        raise InputError(f"larger than the limit of {MAX_BYTES // 2**30} GB")
    if not size:
        raise InputError("the file is empty")
    if size < 300 and path.read_bytes().startswith(b"version https://git-lfs"):
        raise InputError("a Git LFS pointer, not the model; run `git lfs pull`")
