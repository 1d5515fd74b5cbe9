"""A study's finished scores, as rows and as tables with the spread over seeds."""

import csv
import io
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from synthgen.studies.spec import Study, Table

if TYPE_CHECKING:
    from synthgen.studies.planning import Cell

METRICS = {"map50": "mAP50", "map50_95": "mAP50-95"}
COLUMNS = (
    *("run", "test", "seed", "map50", "map50_95", "images", "synthetic", "group", "x"),
    *("model", "recipe", "imgsz", "train_images", "epochs", "best_epoch", "ended_by", "train_seconds", "folder"),
)
Row = dict[str, Any]


class Spread(NamedTuple):
    mean: float
    deviation: float | None  # the sample's standard deviation, which one value has not
    n: int

    def __str__(self) -> str:
        return f"{100 * self.mean:.1f}" + ("" if self.deviation is None else f" ± {100 * self.deviation:.1f}")


def spread(values: Iterable[float | None]) -> Spread | None:
    known = [value for value in values if value is not None]
    if not known:
        return None
    return Spread(statistics.fmean(known), statistics.stdev(known) if len(known) > 1 else None, len(known))


@dataclass(frozen=True)
class Results:
    study: Study
    page: Path
    cells: Sequence[Cell]
    rows: list[Row]  # one for each finished run, test and seed
    notes: list[str]
    left: int  # scores that are still to come

    def of(self, run: str, test: str) -> list[Row]:
        return [row for row in self.rows if (row["run"], row["test"]) == (run, test)]

    def score(self, run: str, test: str, metric: str = "map50") -> Spread | None:
        return spread(row[metric] for row in self.of(run, test))

    def published(self, run: str, test: str, metric: str = "map50") -> float | None:
        percentages = dict(zip(METRICS, self.study.paper.get(run, {}).get(test, [])))
        return percentages[metric] / 100 if metric in percentages else None

    def pairs(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys((cell.run, cell.test) for cell in self.cells))

    def layout(self, table: Table) -> tuple[list[str], list[str]]:
        """A table's runs and tests, in the order of its patterns."""
        runs = _matching([run for run, _ in self.pairs()], table.runs)
        return runs, _matching([test for run, test in self.pairs() if run in runs], table.tests)

    def summary(self) -> list[Row]:
        rows = []
        for run, test in self.pairs():
            row: Row = {"run": run, "test": test, "seeds": len(self.of(run, test))}
            for metric in METRICS:
                mean, deviation, _ = self.score(run, test, metric) or (None, None, 0)
                row |= {metric: mean, f"{metric}_sd": deviation, f"{metric}_paper": self.published(run, test, metric)}
            rows.append(row)
        return rows

    def __str__(self) -> str:
        runs, tests = self.layout(Table())
        marked = [test + " *" * any(row["synthetic"] for row in self.rows if row["test"] == test) for test in tests]
        rows = [["mAP50, %", *marked], *([run, *(str(self.score(run, test) or "-") for test in tests)] for run in runs)]
        widths = [max(map(len, column)) for column in zip(*rows)]
        lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
        lines += ["* on synthetic images"] * (marked != tests)
        return "\n".join([*lines, *self.notes, *[f"{self.left} scores are still to come"] * bool(self.left)])


def collect(study: Study, page: Path, cells: Sequence[Cell]) -> Results:
    rows, notes, left = [], [], 0
    for cell in cells:
        scores, run = cell.scoring.result(), cell.training.result()
        notes += [(job.result() or {}).get("note") for job in cell.training.needs]
        if scores is None or run is None:
            left += 1
        elif "skipped" in scores:
            notes.append(f"{cell.run}, seed {cell.seed}, has no score: {scores['skipped']}")
        else:
            place = {key: getattr(cell, key) for key in ("run", "test", "seed", "group", "x")}
            folder = cell.training.folder.relative_to(page.parent).as_posix()
            training = {"train_images": run["images"], "train_seconds": round(run["seconds"], 1), "folder": folder}
            rows.append({key: value for key, value in (place | run | scores | training).items() if key != "seconds"})
    return Results(study, page, cells, rows, list(dict.fromkeys(filter(None, notes))), left)


def as_csv(rows: Iterable[Row], columns: Iterable[str]) -> bytes:
    writer = csv.DictWriter(text := io.StringIO(), list(columns), extrasaction="ignore")
    writer.writeheader()
    writer.writerows({key: _inert(value) for key, value in row.items()} for row in rows)
    return text.getvalue().encode()


def _inert(value: Any) -> Any:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def _matching(names: list[str], patterns: list[str]) -> list[str]:
    return list(dict.fromkeys(name for one in patterns for name in names if name == one or fnmatchcase(name, one)))
