"""From a study's file to its model: `extends`, `quick`, `--set`, `$values` and `for` loops."""

import difflib
import itertools
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from synthgen.errors import InputError
from synthgen.spec.text import Text, parse_yaml, read_yaml
from synthgen.studies.spec import Adapt, Data, Filter, Run, Study, Table, Test

SHIPPED = Path(__file__).parent / "shipped"
MOST_FILES = 64
MOST_VALUES = 200_000  # with loops written out
VALUE = re.compile(r"\$(\$|[A-Za-z_]\w*)")
REQUIRED = "required"


def shipped() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.yaml"))


def load(source: str | Path, overrides: Iterable[str] = (), quick: bool = False) -> tuple[Study, Path]:
    """Each override is `name=value`, for one of the study's `values` or a dotted path of keys."""
    path = _find(str(source), Path())
    tree = _read(path, [], [])
    for key in ("values", "quick"):
        if not isinstance(tree.setdefault(key, {}), dict):
            raise InputError(f"{path}: {key}: should be names with values")
    if not (settings := tree.pop("quick")) and quick:
        raise InputError(f"{path}: has no `quick` setting")
    for name, value in [*(settings.items() if quick else ()), *map(_parsed, overrides)]:
        keys = ["values", name] if name in tree["values"] else name.split(".")
        if keys[0] not in Study.model_fields and name not in tree["values"]:
            raise InputError(
                f"{path}: there is no {name!r} to set. Its values are {', '.join(tree['values']) or 'none'}"
            )
        tree = _merged(tree, _nested(keys, None))  # a setting replaces, and does not merge
        tree = _merged(tree, _nested(keys, value))
    values = tree.pop("values")
    if missing := [name for name, value in values.items() if value == REQUIRED]:
        raise InputError(f"{path}: needs {' '.join(f'--set {name}=...' for name in missing)}")
    tree = _Filler(path).fill(tree, values)
    try:
        return Study.model_validate(tree), path
    except ValidationError as error:
        raise InputError("\n".join(dict.fromkeys(_explain(one, tree, path) for one in error.errors()[:30]))) from None


def _find(name: str, folder: Path) -> Path:
    if (path := folder / Path(name).expanduser()).is_file():
        return path
    if name not in shipped():
        raise InputError(f"{path}: no such study file. The shipped studies are {', '.join(shipped())}")
    return SHIPPED / f"{name}.yaml"


def _read(path: Path, children: list[Path], read: list[Path]) -> dict[str, Any]:
    read.append(path)
    if path.resolve() in children or len(read) > MOST_FILES:
        raise InputError(f"{path}: extends goes round in a cycle, or through more than {MOST_FILES} files")
    if not isinstance(own := read_yaml(path), dict):
        raise InputError(f"{path}:1: a study is a set of keys with values, such as `data` and `tests`")
    parents = own.pop("extends", [])
    tree: dict[str, Any] = {}
    for parent in parents if isinstance(parents, list) else [parents]:
        tree = _merged(tree, _read(_find(str(parent), path.parent), [*children, path.resolve()], read))
    return _merged(tree, own)


def _merged(parent: Any, child: Any) -> Any:
    if not isinstance(parent, dict) or not isinstance(child, dict):
        return child
    return parent | {key: _merged(parent.get(key), value) for key, value in child.items()}


def _nested(keys: list[str], value: Any) -> Any:
    return {keys[0]: _nested(keys[1:], value)} if keys else value


def _parsed(override: str) -> tuple[str, Any]:
    name, equals, typed = override.partition("=")
    if not equals:
        raise InputError(f"--set {override}: expected name=value")
    return name.strip(), parse_yaml(typed, f"--set {name}", Path.cwd())


class _Filler:
    def __init__(self, path: Path) -> None:
        self.path, self.left = path, MOST_VALUES

    def fill(self, node: Any, values: dict[str, Any]) -> Any:
        self._spend(1)
        if isinstance(node, list):
            return [self.fill(each, values) for each in node]
        if not isinstance(node, dict):
            return self._text(node, values) if isinstance(node, Text) else node
        filled = {}
        for key, entry in node.items():
            loops = {}
            if isinstance(entry, dict) and "for" in entry:
                loops, entry = self.fill(entry["for"], values), {k: v for k, v in entry.items() if k != "for"}
                if not isinstance(loops, dict):
                    raise InputError(f"{self._origin(key)}: for: should be names with lists, such as {{n: [1, 2]}}")
            options = [each if isinstance(each, list) else [each] for each in loops.values()]
            self._spend(math.prod(map(len, options)))
            for chosen in itertools.product(*options):
                inner = values | dict(zip(loops, chosen))
                name = self._text(key, inner) if isinstance(key, Text) else key
                if not isinstance(name, str) or name in filled:
                    raise InputError(f"{self._origin(key)}: {key!r} must give a different name each time, not {name!r}")
                filled[name] = self.fill(entry, inner)
        return filled

    def _text(self, text: Text, values: dict[str, Any]) -> Any:
        """A value that stands alone may be of any kind, and as a path it is relative to where it was given."""

        def value(found: re.Match[str]) -> Any:
            if found[1] != "$" and found[1] not in values:
                raise InputError(f"{text.origin}: there is no value {found[0]}; write $$ for a dollar sign")
            given = values.get(found[1], "$")
            self._spend(len(str(given)) // 100)
            return given

        if whole := VALUE.fullmatch(text):
            return value(whole)
        filled = Text(VALUE.sub(lambda found: str(value(found)), text))
        filled.origin, filled.folder = text.origin, text.folder
        return filled

    def _origin(self, key: str) -> str:
        return getattr(key, "origin", str(self.path))

    def _spend(self, count: int) -> None:
        self.left -= count
        if self.left < 0:
            raise InputError(f"{self.path}: its loops make more than the limit of {MOST_VALUES:,} values")


def _explain(problem: Any, node: Any, path: Path) -> str:
    origin, keys = f"{path}:1", [str(step) for step in problem["loc"]]
    for step in problem["loc"]:
        if isinstance(node, dict) and step in node:
            origin, node = getattr(next(key for key in node if key == step), "origin", origin), node[step]
    cause = problem["msg"].removeprefix("Value error, ").replace("Input should", "should").replace("Field r", "r")
    if problem["type"] == "extra_forbidden":
        known = {key for model in (Study, Data, Filter, Adapt, Run, Test, Table) for key in model.model_fields}
        nearest = difflib.get_close_matches(keys[-1], sorted(known | {"extends", "values", "quick", "for"}), 1, 0)[0]
        cause = "this key belongs elsewhere" if nearest == keys[-1] else f"unknown key; the nearest is `{nearest}`"
    return f"{origin}: {'.'.join(keys)}: {cause}"
