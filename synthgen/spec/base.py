"""What the scenario's models share: strictness, and paths that are relative to the file that names them."""

import glob
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, PlainValidator, WithJsonSchema

from synthgen import files
from synthgen.spec.text import Text

BUILTIN = "builtin:"
BUILTIN_MODELS = ("plastic_bottle", "aerosol", "coloured_glass", "hard_plastic")
PATH_KEYS = ("models", "images", "textures", "environment", "mnist")  # the keys that may name files
HDRI_SUFFIXES = (".hdr", ".exr")
# Best first: of files that differ only in suffix, a folder gives the one that keeps most of the model's looks.
MODEL_SUFFIXES = (
    *(".glb", ".gltf", ".blend", ".usdz", ".usdc", ".usda", ".usd", ".obj", ".fbx", ".dae"),
    *(".ply", ".step", ".stp", ".stl"),
)


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", validate_assignment=True, validate_default=True, allow_inf_nan=False)


def matches(source: str, suffixes: Collection[str]) -> Iterator[str]:
    """The files that a checked file, folder or glob stands for, in a fixed order."""
    path = Path(source)
    if path.is_file():
        yield source
    elif path.is_dir():
        yield from (f"{source}/{name}" for name in files.walk(path, suffixes))
    else:
        for found in sorted(map(Path, glob.glob(source, recursive=True))):  # noqa: PTH207 - the pattern is absolute
            if found.is_dir() and "**" not in source:
                yield from matches(found.as_posix(), suffixes)
            elif found.is_file() and found.suffix.lower() in suffixes and not files.is_stray(found.name):
                yield found.as_posix()


def _source(value: Any, suffixes: Collection[str], what: str) -> str:
    if not isinstance(value, str | Path) or not str(value).strip():
        raise ValueError(f"expected the path of {what}: a file, a folder or a glob, or a list of them")
    folder = value.folder if isinstance(value, Text) else Path.cwd()
    typed = Path(str(value).replace("\\", "/")).expanduser()
    path = (folder / typed).resolve() if (folder / typed).is_dir() else folder / typed
    if not path.exists():
        if not glob.has_magic(str(value)):
            raise ValueError(f"no such file or folder: {path}")
        path = glob.escape(str(folder)) / typed
    elif path.is_file():
        path = path.parent.resolve() / path.name
        if path.suffix.lower() not in suffixes:
            raise ValueError(f"{path} is not of a kind that holds {what} ({' '.join(sorted(suffixes))})")
    if next(matches(path.as_posix(), suffixes), None) is None:
        raise ValueError(f"found no {what} in {path}")
    return path.as_posix()


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) and value else [value]


def _model(value: Any) -> str:
    if not isinstance(value, str) or not value.startswith(BUILTIN):
        return _source(value, MODEL_SUFFIXES, "3D models")
    name = value.removeprefix(BUILTIN).strip()
    if name not in BUILTIN_MODELS:
        raise ValueError(f"there is no built-in model {name!r}; there are {', '.join(BUILTIN_MODELS)}")
    return BUILTIN + name


def _images(value: Any) -> list[str]:
    return [_source(one, files.IMAGE_SUFFIXES, "images") for one in _several(value)]


def _optional(value: Any, suffixes: Collection[str], what: str) -> Any:
    if value in (None, False, "none"):
        return "none"
    return "builtin" if value == "builtin" else [_source(one, suffixes, what) for one in _several(value)]


_PATHS = WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]})
Models = Annotated[Any, PlainValidator(lambda value: [_model(one) for one in _several(value)]), _PATHS]
Images = Annotated[Any, PlainValidator(_images), _PATHS]
Textures = Annotated[Any, PlainValidator(lambda value: _optional(value, files.IMAGE_SUFFIXES, "images")), _PATHS]
Environments = Annotated[Any, PlainValidator(lambda value: _optional(value, HDRI_SUFFIXES, "HDRIs")), _PATHS]
