"""Lists of frames, as render farms write them: `0-9,15,20-90x10`."""

import re
from collections.abc import Sequence

from synthgen.errors import InputError

SHORTEST_STEPPED = 10  # a shorter run is clearer written out


def select(count: int, shard: tuple[int, int] | None, frames: tuple[int, int] | str | None) -> Sequence[int]:
    """A job's indices, rising."""
    part, parts = shard or (0, 1)
    if not 0 <= part < parts:
        raise InputError(f"shard {part}/{parts}: should be I/N, where I counts from 0 and stays below N")
    if frames is None:
        return range(part, count, parts)
    text = frames if isinstance(frames, str) else "-".join(map(str, frames))
    return sorted({index for span in text.split(",") for index in _span(span, count) if index % parts == part})


def _span(text: str, count: int) -> range:
    if not (found := re.fullmatch(r"(\d{1,12})(?:-(\d{1,12})(?:x([1-9]\d{0,11}))?)?", text.strip())):
        raise InputError(f"frames {text!r}: expected something like 0-99, or 0-9,15,20-90x10")
    first, last = int(found[1]), int(found[2] or found[1])
    if not first <= last < count:
        raise InputError(f"frames {text}: should rise, within the scenario's 0-{count - 1}")
    return range(first, last + 1, int(found[3] or 1))


def describe(indices: Sequence[int]) -> str:
    """Rising indices, in the form that `select` takes. A lost shard is one span with a step."""
    spans, start = [], 0
    while start < len(indices):
        end = min(start + 1, len(indices) - 1)
        step = indices[end] - indices[start]
        while end + 1 < len(indices) and indices[end + 1] - indices[end] == step:
            end += 1
        if step == 1 or end - start + 1 >= SHORTEST_STEPPED:
            spans.append(f"{indices[start]}-{indices[end]}" + f"x{step}" * (step > 1))
            start = end + 1
        else:
            spans.append(str(indices[start]))
            start += 1
    return ",".join(spans)
