"""Numbers that vary from image to image: a constant, `[low, high]`, or a normal, log-uniform or weighted choice."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic_core import core_schema

# A checked distribution stays the plain data that a user would type, so it compares, prints and saves as such.
Number = float | list[float] | list[int] | tuple[float, float] | dict[str, Any]

KINDS = ("normal", "log_uniform", "choice")
FORMS = "a number, [low, high], {normal: [mean, sd]}, {log_uniform: [low, high]} or {choice: [...]}"


@dataclass(frozen=True)
class Within:
    """Marks a field as a distribution with these limits."""

    low: float
    high: float
    whole: bool = False

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(self.check)

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        one = {"type": "integer" if self.whole else "number", "minimum": self.low, "maximum": self.high}
        pair = {"type": "array", "items": one, "minItems": 2, "maxItems": 2}
        kinds = {"normal": {"type": ["array", "object"]}, "log_uniform": pair, "choice": {"type": ["array", "object"]}}
        named = {"type": "object", "properties": kinds | {"weights": {"type": "array"}}, "additionalProperties": False}
        return {"anyOf": [one, pair, named]}

    def check(self, value: Any) -> Number:
        if isinstance(value, list | tuple):
            return self._range(value)
        if not isinstance(value, dict):
            return self._one(value)
        if set(value) == {"normal"}:
            return {"normal": self._normal(value["normal"])}
        if set(value) == {"log_uniform"}:
            low, high = self._range(value["log_uniform"])
            if low <= 0:
                raise ValueError("log_uniform needs a low end above 0")
            return {"log_uniform": [low, high]}
        if set(value) in ({"choice"}, {"choice", "weights"}):
            return self._choice(value["choice"], value.get("weights"))
        raise ValueError(f"expected {FORMS}, but found the keys {', '.join(map(str, value)) or '(none)'}")

    def _one(self, value: Any) -> float:
        number = _number(value)
        if not self.low <= number <= self.high:
            raise ValueError(f"{value} is outside the limits, {self.low:g} to {self.high:g}")
        if self.whole and number != int(number):
            raise ValueError(f"{value} is not a whole number")
        return int(number) if self.whole else number

    def _range(self, value: Any) -> list[float]:
        if not isinstance(value, list | tuple) or len(value) != 2:
            raise ValueError("a range is [low, high]; to pick from several values write {choice: [...]}")
        low, high = map(self._one, value)
        if low > high:
            raise ValueError(f"the range [{low:g}, {high:g}] is reversed; write [{high:g}, {low:g}]")
        return [low, high]

    def _normal(self, value: Any) -> dict[str, float]:
        if isinstance(value, list | tuple) and len(value) == 2:
            value = {"mean": value[0], "sd": value[1]}
        if not isinstance(value, dict) or not {"mean", "sd"} <= set(value) <= {"mean", "sd", "min", "max"}:
            raise ValueError("normal takes [mean, sd], or {mean: ..., sd: ...} with an optional min and max")
        mean, sd = _number(value["mean"]), _number(value["sd"])
        low, high = self._range([value.get("min", self.low), value.get("max", self.high)])
        if sd < 0 or not low <= mean <= high:
            raise ValueError(f"normal needs an sd of 0 or more, and a mean from {low:g} to {high:g}")
        return {"mean": mean, "sd": sd, "min": low, "max": high}

    def _choice(self, values: Any, weights: Any) -> dict[str, list[float]]:
        if isinstance(values, dict):
            values, weights = list(values), list(values.values())
        if not isinstance(values, list | tuple) or not values:
            raise ValueError("choice takes a list of values, or a map from values to weights")
        checked = {"choice": [self._one(value) for value in values]}
        if weights is not None:
            weights = [_number(weight) for weight in weights] if isinstance(weights, list | tuple) else []
            if len(weights) != len(values) or min(weights) < 0 or not sum(weights):
                raise ValueError("choice needs one weight of 0 or more for each value, and not all 0")
            checked["weights"] = weights
        return checked


def _number(value: Any) -> float:
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except TypeError, ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"expected {FORMS}, but found {'nothing' if value is None else repr(value)}")
    return number


def draws(number: Number, rng: np.random.Generator, count: int) -> np.ndarray:
    if isinstance(number, list | tuple):
        return rng.uniform(number[0], number[1], count)
    if not isinstance(number, dict):
        return np.full(count, float(number))
    if "log_uniform" in number:
        return np.exp(draws(np.log(number["log_uniform"]).tolist(), rng, count))
    if "choice" in number:
        weights = np.array(number.get("weights", np.ones(len(number["choice"]))))
        return rng.choice(np.array(number["choice"], float), count, p=weights / weights.sum())
    normal = number["normal"]
    values = rng.normal(normal["mean"], normal["sd"], count)
    for _ in range(20):  # draw again, as clipping alone would heap values on the limits
        outside = (values < normal["min"]) | (values > normal["max"])
        if not outside.any():
            break
        values[outside] = rng.normal(normal["mean"], normal["sd"], outside.sum())
    return values.clip(normal["min"], normal["max"])


def draw(number: Number, rng: np.random.Generator) -> float:
    return float(draws(number, rng, 1)[0])


def draw_whole(number: Number, rng: np.random.Generator) -> int:
    if isinstance(number, list | tuple):
        return int(rng.integers(int(number[0]), int(number[1]) + 1))
    return round(draw(number, rng))


def lowest(number: Number) -> float:
    """The least that is at all likely to be drawn."""
    if not isinstance(number, dict):
        return float(np.min(number))
    if "normal" in number:
        return max(number["normal"]["mean"] - 3 * number["normal"]["sd"], number["normal"]["min"])
    return min(number.get("choice") or number["log_uniform"])


def fewest(number: Number, drawn: int) -> int:
    """How far a drawn count may fall and still be one that the user asked for."""
    if isinstance(number, list | tuple):
        return int(number[0])
    if isinstance(number, dict) and "log_uniform" in number:
        return int(number["log_uniform"][0])
    if isinstance(number, dict) and "normal" in number:
        return min(drawn, max(1, int(number["normal"]["min"])))
    return drawn
