"""A first scenario for a folder of models."""

import json
import math
import os
from pathlib import Path

from synthgen import files
from synthgen.assets.library import best_formats
from synthgen.errors import InputError
from synthgen.spec import Scenario, schema
from synthgen.spec.base import MODEL_SUFFIXES
from synthgen.tools.check import TRIALS, instances

WANTED = 2000  # instances of each class to train on
TEMPLATE = """\
# yaml-language-server: $schema={schema}
# Paths are relative to this file. `synthgen check` and `synthgen preview` show what it will give.
classes:
{classes}
count: {count}  # images: about {wanted:,} instances of each class to train on

# If your objects stand upright, say so. Give a class `up: z` or `up: y` if `preview --models` shows it lying down.
# objects: {{rotation: upright}}

# If you have photos of the place, without your objects in them:
# background: {{kind: images, images: photos/}}
"""


def init(models: str | Path, out: str | Path = "scenario.yaml") -> Path:
    """Write a scenario with a class for each model file in the folder, and one for each subfolder with models."""
    folder, path = Path(models).expanduser().resolve(), Path(out).expanduser()
    if not folder.is_dir():
        raise InputError(f"{models}: no such folder")
    if path.exists():
        raise InputError(f"{path}: is already there; remove it, or choose another name with -o")
    classes: dict[str, list[str]] = {}
    for name in best_formats(list(files.walk(folder, MODEL_SUFFIXES))):
        top, below, _ = name.partition("/")
        sources = classes.setdefault(top if below else Path(top).stem, [])
        sources += [] if str(folder / top) in sources else [str(folder / top)]
    if not classes:
        raise InputError(f"{models}: holds no 3D models ({' '.join(MODEL_SUFFIXES)})")
    scenario = Scenario.model_validate({"classes": dict(sorted(classes.items()))})
    each = instances(scenario, TRIALS).mean() / TRIALS * scenario.splits.train
    lines = []
    for name in scenario.classes:
        paths = [_quoted(relative(source, path.resolve().parent)) for source in classes[name]]
        lines.append(f"  {_quoted(name)}: {{models: {paths[0] if len(paths) == 1 else '[' + ', '.join(paths) + ']'}}}")
    count = math.ceil(WANTED / each / 100) * 100
    text = TEMPLATE.format(schema=schema.PATH.as_uri(), classes="\n".join(lines), count=count, wanted=WANTED)
    files.write_whole(path, text.encode())
    return path


def relative(source: str, folder: Path) -> str:
    same_drive = Path(source).anchor == folder.anchor
    return Path(os.path.relpath(source, folder) if same_drive else source).as_posix()


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
