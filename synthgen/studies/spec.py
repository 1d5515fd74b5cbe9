"""A study, once its values are filled in and its loops written out."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from synthgen.adapt import survival
from synthgen.adapt.filters import MOST_SIGMA
from synthgen.spec.base import Spec
from synthgen.spec.text import Text

SEEN = "seen"  # the group of a test on a data set that the run was trained on


def _beside(value: Any) -> Path:
    if not isinstance(value, Text) or not value.strip():
        raise ValueError("expected a path")
    return value.folder / Path(value.replace("\\", "/")).expanduser()


def _file_or_name(value: Any) -> str:
    """A word that is no file's name is left for whoever knows it, such as a shipped scenario's."""
    return str(path) if (path := _beside(value)).is_file() or "/" in value or "." in value else str(value)


def _weights(value: Any) -> str:
    return "none" if value == "none" else str(_beside(value))


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {} if value is None else value if isinstance(value, dict) else {key: value})


_listed = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
Names = Annotated[list[str], _listed]
ScenarioName = Annotated[Any, PlainValidator(_file_or_name)]
Score = Annotated[list[Annotated[float, Field(ge=0, le=100)]], _listed, Field(min_length=1, max_length=2)]


class Filter(Spec):
    sigma: float | None = Field(None, gt=0, le=MOST_SIGMA)


class Adapt(Spec):
    real: str
    method: Literal["cyclegan", "cut"] = "cyclegan"
    size: Literal["paper", "cpu"] = "paper"
    epochs: int | None = None
    steps: int | None = None
    side: int | None = None
    least: float = Field(survival.LEAST, ge=-1, le=1)


class Data(Spec):
    """A folder (`path`), a changed copy of another entry (`source`), or else a variant of a scenario."""

    path: Annotated[Any, PlainValidator(_beside)] | None = None
    source: str | None = None
    filter: Filter | None = None
    adapt: Adapt | None = None
    scenario: ScenarioName | None = None
    set: dict[str, Any] = Field(default_factory=dict)
    classes: ScenarioName | None = None
    match: str | None = None
    most: int | None = Field(None, ge=1)

    @model_validator(mode="after")
    def _of_one_kind(self) -> Self:
        rendered = any((self.scenario, self.set, self.classes, self.match, self.most))
        if bool(self.path) + bool(self.source) + rendered > 1:
            raise ValueError("give `path`, or `source`, or the keys of a scenario, but only one of these")
        if (self.filter is not None) + (self.adapt is not None) != bool(self.source):
            raise ValueError("`source` goes with either `filter` or `adapt`")
        return self

    @property
    def rendered(self) -> bool:
        return not self.path and not self.source


class Test(Spec):
    data: str
    split: Literal["train", "val", "test"] = "test"
    thresholds: Literal["coco", "tilkin", "de-schipper"] = "coco"
    imgsz: int | None = Field(None, ge=32, le=4096)
    group: str | None = None


Tests = dict[str, Annotated[Test, _short_for("data")]]


class Training(Spec):
    """The options of `synthgen train`, and two that change its recipe."""

    recipe: Literal["default", "tilkin", "ultralytics"] | None = None
    model: str | None = None
    weights: Annotated[Any, PlainValidator(_weights)] | None = None
    val: Names | None = None
    epochs: int | None = Field(None, ge=1, le=10**6)
    time: float | None = Field(None, ge=0.001, le=10**6)
    imgsz: int | None = Field(None, ge=33, le=4096)
    batch: int | None = Field(None, ge=1, le=4096)
    mix: list[Annotated[float, Field(gt=0)]] | None = None
    freeze: bool | None = None
    patience: int | None = Field(None, ge=0, le=10**6)
    mosaic: float | None = Field(None, ge=0, le=1)
    pick_by: Literal["map50", "map50_95"] | None = None


class Run(Training):
    data: Annotated[Names, Field(min_length=1)]
    after: str | None = None
    tests: Tests = Field(default_factory=dict)
    x: float | None = None


class Table(Spec):
    runs: Names = Field(default_factory=lambda: ["*"])
    tests: Names = Field(default_factory=lambda: ["*"])
    per_class: bool = False


class Study(Spec):
    title: str = ""
    about: str = ""
    scenario: ScenarioName | None = None
    data: dict[str, Annotated[Data, _short_for("path")]] = Field(min_length=1)
    train: Training = Field(default_factory=Training)
    ways: dict[str, Annotated[Training, _short_for("recipe")]] = Field(default_factory=dict)
    runs: dict[str, Annotated[Run, _short_for("data")]] = Field(default_factory=dict)
    tests: Tests = Field(default_factory=dict)
    seeds: Annotated[list[Annotated[int, Field(ge=0, lt=2**31)]], _listed] = Field([0], min_length=1, max_length=1000)
    tables: dict[str, Annotated[Table, _short_for("runs")]] = Field(default_factory=dict)
    curves: dict[str, Names] = Field(default_factory=dict)
    x_label: str = "x"
    paper: dict[str, dict[str, Score]] = Field(default_factory=dict)

    def grid(self) -> dict[str, Run]:
        """Every run in every way, over the settings in `train`. Without `runs`, each rendered data set is one."""
        tested = {test.data for test in self.tests.values()}
        variants = [name for name, data in self.data.items() if data.rendered]
        runs = self.runs or {name: Run(data=[name]) for name in [n for n in variants if n not in tested] or variants}
        grid = {}
        for name, run in runs.items():
            for way, training in (self.ways or {"": Training()}).items():
                keys = _given(self.train) | _given(training) | _given(run) | {"tests": run.tests | self.tests}
                suffix = f", {way}" * bool(way)
                grid[name + suffix] = run.model_copy(update=keys | {"after": run.after and run.after + suffix})
        return grid


def _given(keys: Spec) -> dict[str, Any]:
    return {key: value for key, value in keys if value is not None}
