"""Colours as users type them, in sRGB: "#rrggbb", a CSS name, `random`, three numbers, or a choice of these."""

from typing import Annotated, Any

import numpy as np
from PIL import ImageColor
from pydantic import PlainValidator, WithJsonSchema

from synthgen.color import from_hsv
from synthgen.spec.distributions import Within, draw

FORMS = 'a colour: "#rrggbb" in quotes, a name, random, [red, green, blue] from 0 to 1, or {choice: [...]}'


def _check(value: Any) -> Any:
    if isinstance(value, list | tuple) and len(value) == 3:
        return [Within(0, 1).check(channel) for channel in value]
    if isinstance(value, dict) and set(value) == {"choice"} and isinstance(value["choice"], list) and value["choice"]:
        return {"choice": [_check(option) for option in value["choice"]]}
    if not isinstance(value, str):
        raise ValueError(f"expected {FORMS}")
    try:
        return "random" if value == "random" else "#{:02x}{:02x}{:02x}".format(*ImageColor.getrgb(value))
    except ValueError:
        raise ValueError(f"expected {FORMS}, but found {value!r}") from None


Color = Annotated[Any, PlainValidator(_check), WithJsonSchema({"type": ["string", "array", "object"]})]


def draw_colors(color: Any, rng: np.random.Generator, count: int) -> np.ndarray:
    """(count, 3) sRGB from 0 to 1."""
    if color == "random":  # greys and muted colours are commoner in the world than vivid ones
        return from_hsv(rng.random(count), rng.random(count) ** 1.3, rng.uniform(0.02, 1, count) ** 0.6)
    return np.array([_draw(color, rng) for _ in range(count)]).reshape(count, 3)


def _draw(color: Any, rng: np.random.Generator) -> Any:
    if isinstance(color, str):
        return np.array(ImageColor.getrgb(color)) / 255
    if isinstance(color, dict):
        return draw_colors(color["choice"][rng.integers(len(color["choice"]))], rng, 1)[0]
    return [draw(channel, rng) for channel in color]
