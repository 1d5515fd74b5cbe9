"""YAML read as plain text, with each key and value knowing where it was typed.

YAML's own guesses would turn the class `no` into False and `010` into 8. Here every scalar stays text, and the
field that takes it decides what it means.
"""

from pathlib import Path
from typing import Any

import yaml

from synthgen.errors import InputError

MAX_BYTES = 2 * 2**20
MAX_DEPTH = 32
MAX_VALUES = 200_000  # counted with aliases expanded


class Text(str):
    origin: str  # "file:line"
    folder: Path  # what a path in it is relative to


def read_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 2**20} MB")
    return parse_yaml(data, str(path), path.absolute().parent)


def parse_yaml(data: bytes | str, name: str, folder: Path) -> Any:
    """Dicts, lists, `Text` and None."""
    try:
        return _Parser(data, name, folder).document()
    except yaml.reader.ReaderError as error:
        line = data[: error.position].splitlines()
        raise InputError(f"{name}:{max(len(line), 1)}: not UTF-8 text ({error.reason}); save it as UTF-8") from error
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        cause = ", ".join(filter(None, (error.context, error.problem)))
        if "'\\t'" in cause:
            cause = "a tab, where YAML allows only spaces"
        elif "'`'" in cause:
            cause = "a backtick; remove the ``` lines that came with a pasted scenario"
        elif mark and mark.buffer and "\xa0" in mark.buffer:
            cause += "; the file has no-break spaces, as a web page leaves them; make them plain spaces"
        elif "double-quoted scalar" in cause and "escape" in cause:
            cause = "a backslash in double quotes; use single quotes or forward slashes"
        elif error.context_mark and mark and error.context_mark.line != mark.line:
            cause += f" (it began on line {error.context_mark.line + 1})"
        raise InputError(f"{name}:{mark.line + 1 if mark else 1}: not valid YAML: {cause}") from error


class _Parser:
    """Builds values straight from the parser's events, so that limits stop a huge or deep file as it is read."""

    def __init__(self, data: bytes | str, name: str, folder: Path) -> None:
        self.events = yaml.parse(data, yaml.SafeLoader)
        self.name, self.folder = name, folder
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.values = 0

    def document(self) -> Any:
        found = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                value = self.value(event, 0)
                if value is not None and found is not None:
                    raise self.error(event, "a second YAML document; keep one in a file")
                found = found if value is None else value
        return found

    def value(self, event: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise self.error(event, f"nested deeper than the limit of {MAX_DEPTH}")
        before = self.values
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.error(event, f"no anchor &{event.anchor} above; a glob that starts with * needs quotes")
            value, size = self.anchors[event.anchor]
        else:
            value, size = self.fresh(event, depth), 1
        self.values += size
        if self.values > MAX_VALUES:
            raise self.error(event, f"more than the limit of {MAX_VALUES:,} values")
        if event.anchor:
            self.anchors[event.anchor] = value, self.values - before
        return value

    def fresh(self, event: Any, depth: int) -> Any:
        if event.tag and event.tag.rpartition(":")[2] not in ("str", "int", "float", "bool", "seq", "map"):
            raise self.error(event, f"the tag {event.tag} is not supported")
        if isinstance(event, yaml.ScalarEvent):
            return None if not event.style and event.value in ("", "~", "null") else self.text(event)
        if isinstance(event, yaml.MappingStartEvent):
            return self.mapping(depth + 1)
        items = []
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            items.append(self.value(event, depth + 1))
        return items

    def mapping(self, depth: int) -> dict[Text, Any]:
        own: dict[Text, Any] = {}
        merged: dict[Text, Any] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self.error(event, "a key must be plain text")
            key, value = self.text(event), self.value(next(self.events), depth)
            if key == "<<" and not event.style:
                for source in value if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise self.error(event, "<< takes a mapping")
                    merged = source | merged
            elif key in own:
                first = next(other for other in own if other == key)
                raise self.error(event, f"the key {key!r} is repeated; it is first given at {first.origin}")
            else:
                own[key] = value
        return {key: value for key, value in merged.items() if key not in own} | own

    def text(self, event: Any) -> Text:
        text = Text(event.value)
        text.origin, text.folder = f"{self.name}:{event.start_mark.line + 1}", self.folder
        return text

    def error(self, event: Any, cause: str) -> InputError:
        return InputError(f"{self.name}:{event.start_mark.line + 1}: {cause}")
