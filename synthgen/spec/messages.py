"""Pydantic's errors retold for the person who typed the file: where, which key, why."""

import difflib
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from synthgen.spec.text import Text

MAX_SHOWN = 30


def explain(error: ValidationError, data: dict[str, Any], root: type[BaseModel], path: Path) -> str:
    problems = error.errors(include_url=False)
    lines = [_line(problem, data, root, path) for problem in problems[:MAX_SHOWN]]
    if len(problems) > MAX_SHOWN:
        lines.append(f"and {len(problems) - MAX_SHOWN} more")
    return "\n".join(lines)


def _line(problem: Any, data: Any, root: type[BaseModel], path: Path) -> str:
    keys: list[str] = []
    origin, node = f"{path}:1", data
    models = [root]  # those that may own the key in hand
    owner = root
    for place, step in enumerate(problem["loc"]):
        tagged = [model for model in models if "kind" in model.model_fields and step in _kinds(model)]
        if tagged and len(models) > 1:  # pydantic names the member of a union that it tried
            models = tagged
            continue
        if models and not (place == 1 and keys == ["classes"]) and not isinstance(step, int):
            owner = models[0]
            field = owner.model_fields.get(step)
            models = list(_models_in(field.annotation)) if field else []
        if isinstance(node, dict) and step in node:
            origin = getattr(next(key for key in node if key == step), "origin", origin)
            node = node[step]
        elif isinstance(node, list) and isinstance(step, int):
            node = node[step]
        keys.append(str(step))
    if isinstance(node, Text) and problem["type"] != "extra_forbidden":
        origin = node.origin
    where = origin.rsplit(":", 1)[0] if origin.startswith("--set") and origin.endswith(":1") else origin
    return f"{where}: {'.'.join(keys)}: {_cause(problem, keys, owner, root)}"


def _cause(problem: Any, keys: list[str], owner: type[BaseModel], root: type[BaseModel]) -> str:
    found = problem["input"]
    if problem["type"] == "extra_forbidden":
        return _unknown(keys[-1], owner, root)
    if (
        keys == ["classes"]
        and problem["type"] != "value_error"
        and not (isinstance(found, dict) and "too_long" in problem["type"])
    ):
        return "required: a name and its models for each class, such as `classes: {bottle: builtin:plastic_bottle}`"
    if problem["type"] == "missing":
        return "required"
    if problem["type"] == "union_tag_not_found":
        return "needs a `kind`"
    if problem["type"] == "union_tag_invalid":
        return f"kind is one of {problem['ctx']['expected_tags']}, but found {problem['ctx']['tag']!r}"
    if problem["type"] == "value_error":
        cause = str(problem["ctx"]["error"])
    else:
        expected = "Input should be keys with values" if problem["type"].startswith("model_") else problem["msg"]
        cause = expected.replace("Input should", "should")
        cause += f", but found {found!r}" if isinstance(found, str) else ""
    return cause + ("; it has no value (an unquoted # starts a comment)" if found is None else "")


def _unknown(key: str, owner: type[BaseModel], root: type[BaseModel]) -> str:
    valid = [*owner.model_fields, *(["extends"] if owner is root else [])]
    nearest = difflib.get_close_matches(key.lower(), valid, 1, 0)[0]
    cause = f"unknown key; the nearest is `{nearest}`"
    homes = [
        f"`{name}.{key}`" + (f" with `kind: {_kinds(model)[0]}`" if "kind" in model.model_fields else "")
        for name, field in root.model_fields.items()
        for model in _models_in(field.annotation)
        if key in model.model_fields and name != "classes"
    ]
    return cause + (f". There is {' and '.join(homes)}" if homes else "") + f". The keys here are {', '.join(valid)}"


def _kinds(model: type[BaseModel]) -> tuple[str, ...]:
    return typing.get_args(model.model_fields["kind"].annotation)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if typing.get_origin(annotation) is None and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in typing.get_args(annotation):
        yield from _models_in(inner)
