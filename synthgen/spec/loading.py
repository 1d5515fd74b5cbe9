"""From files to one tree of keys: shipped names, `extends` and `--set`."""

import copy
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from synthgen.errors import InputError
from synthgen.spec.distributions import KINDS
from synthgen.spec.surroundings import background_kind
from synthgen.spec.text import Text, parse_yaml, read_yaml

SHIPPED = Path(__file__).parents[1] / "scenarios"
MAX_EXTENDS = 32
WHOLE = ("classes", "splits")  # replaced whole: a child's classes are its own, and shares make sense only together


def shipped() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.yaml"))


def load(source: str | Path, overrides: Iterable[str]) -> tuple[dict[str, Any], tuple[Path, ...]]:
    """The merged keys, and the files that they came from."""
    paths = [_find(str(source), Path(), "")]
    layers = [_read(paths[0])]
    while (parent := layers[-1].pop("extends", None)) is not None:
        if not isinstance(parent, Text):
            raise InputError(f"{paths[-1]}: extends takes one scenario: a path or a shipped name")
        path = _find(parent, paths[-1].parent, f"{parent.origin}: extends: ")
        if any(path.samefile(seen) for seen in paths):
            raise InputError(f"{parent.origin}: extends goes round in a cycle: {' -> '.join(map(str, [*paths, path]))}")
        if len(paths) > MAX_EXTENDS:
            raise InputError(f"{parent.origin}: extends is nested deeper than the limit of {MAX_EXTENDS}")
        paths.append(path)
        layers.append(_read(path))
    data: dict[str, Any] = {}
    for layer in reversed(layers):
        data = _merge({key: value for key, value in data.items() if key not in WHOLE or key not in layer}, layer)
    for override in overrides:
        data = _override(data, override)
    return data, tuple(paths)


def _find(name: str, folder: Path, context: str) -> Path:
    path = folder / Path(name.replace("\\", "/")).expanduser()
    if path.is_file():
        return path
    if name in shipped():
        return SHIPPED / f"{name}.yaml"
    raise InputError(f"{context}{path}: no such scenario file. The shipped scenarios are {', '.join(shipped())}")


def _read(path: Path) -> dict[str, Any]:
    data = read_yaml(path)
    if data is not None and not isinstance(data, dict):
        raise InputError(f"{path}:1: a scenario is a set of keys with values, such as `classes: {{name: model.obj}}`")
    return dict(data or {})


def _merge(parent: Any, child: Any) -> Any:
    if not isinstance(parent, dict) or not isinstance(child, dict) or any(kind in child for kind in KINDS):
        return child
    if "kind" in child and child["kind"] != background_kind(parent):  # another kind has other keys
        return child
    # The child's own key objects are kept, as they know their file and line.
    merged = {key: value for key, value in parent.items() if key not in child}
    return merged | {key: _merge(parent.get(key), value) for key, value in child.items()}


def _override(data: dict[str, Any], override: str) -> dict[str, Any]:
    path, equals, typed = override.partition("=")
    name = f"--set {path}"
    if not equals or not path.strip():
        raise InputError(f"--set {override}: expected key.path=value")
    # Nobody means a comment here, so a bare #rrggbb is a colour.
    value = parse_yaml(f"'{typed}'" if typed.startswith("#") else typed, name, Path.cwd())
    return _replace(data, path.strip().split("."), value, name, ())


def _replace(node: Any, parts: list[str], value: Any, name: str, above: tuple[str, ...]) -> Any:
    if not parts:
        return value
    if isinstance(node, list) and parts[0].isdecimal():
        if int(parts[0]) >= len(node):
            raise InputError(f"{name}: the list has only {len(node)} items, counted from 0")
        node = copy.copy(node)
        node[int(parts[0])] = _replace(node[int(parts[0])], parts[1:], value, name, (*above, parts[0]))
        return node
    if not isinstance(node, dict):
        short = "models" if above[:-1] == ("classes",) else "kind" if above[0] in ("background", "effects") else None
        node = {short: node} if short and isinstance(node, str | list) and len(above) <= 2 else {}
    # A class's name may hold dots, so the longest run of parts that is a key wins.
    taken = next((n for n in range(len(parts), 1, -1) if ".".join(parts[:n]) in node), 1)
    key = Text(".".join(parts[:taken]))
    key.origin, key.folder = name, Path.cwd()
    if key == "kind" and value != background_kind(node):
        node = {}
    return node | {key: _replace(node.get(key), parts[taken:], value, name, (*above, key))}
