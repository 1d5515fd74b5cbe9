"""What a study writes: its tables as CSV and JSON, its plots, and one page."""

import base64
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from synthgen.dataset import pages
from synthgen.files import write_whole
from synthgen.studies import plots
from synthgen.studies.results import COLUMNS, METRICS, Results, Row, Spread, as_csv, spread
from synthgen.studies.spec import Table

MEASURES = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
MOST_BARS = 40  # classes in a plot
MEAN = "(mean)"


@dataclass(frozen=True)
class Section:
    title: str
    plot: bytes
    tables: list[list[list[str]]]  # each is its head, then its rows

    @property
    def encoded(self) -> str:
        return base64.b64encode(self.plot).decode()


def write(results: Results) -> None:
    page, summary, sections = results.page, results.summary(), list(_sections(results))
    write_whole(page.with_suffix(".csv"), as_csv(results.rows, COLUMNS))
    write_whole(page.with_name(f"{page.stem}-summary.csv"), as_csv(summary, summary[0]))
    numbers = {"left": results.left, "notes": results.notes, "summary": summary, "rows": results.rows}
    write_whole(page.with_suffix(".json"), json.dumps(numbers, indent=1).encode())
    for number, section in enumerate(sections, 1):
        write_whole(page.parent / "plots" / f"{page.stem}-{number}.png", section.plot)
    caveats: dict[str, dict[str, None]] = {}
    for row in results.rows:
        for caveat in row["caveats"]:
            caveats.setdefault(caveat, {})[row["test"]] = None
    trainings = list({(row["run"], row["seed"]): row for row in results.rows}.values())
    template = Path(__file__).with_name("study.html")
    write_whole(page, pages.render(template, results=results, sections=sections, caveats=caveats, trainings=trainings))


def _sections(results: Results) -> Iterator[Section]:
    for title, groups in results.study.curves.items():
        yield _curves(results, title, groups)
    for title, table in (results.study.tables or {"Scores": Table()}).items():
        runs, tests = results.layout(table)
        if table.per_class:
            yield from (_per_class(results, f"{title} ({test})", runs, test) for test in tests)
        else:
            yield _scores(results, title, runs, tests)


def _scores(results: Results, title: str, runs: list[str], tests: list[str]) -> Section:
    tables, panels = [], {}
    for metric, name in METRICS.items():
        ours = {test: [results.score(run, test, metric) for run in runs] for test in tests}
        theirs = {test: [spread([results.published(run, test, metric)]) for run in runs] for test in tests}
        theirs = {test: column for test, column in theirs.items() if any(column)}
        panels[name] = ours | {f"{test}, in the paper": column for test, column in theirs.items() if len(tests) <= 2}
        tables.append(_table(f"{name}, %", runs, ours))
        tables += [_table(f"{name} in the paper, %", runs, theirs)] if theirs else []
    return Section(title, plots.bars(title, runs, panels), tables)


def _per_class(results: Results, title: str, runs: list[str], test: str) -> Section:
    """Tilkin's Figure 5.18. A class that has objects and is never claimed has a precision of 0."""

    def measured(row: Row, measure: str) -> dict[str, float]:
        values = {one["name"]: one[measure] or 0 for one in row["classes"] if one["objects"]}
        return values | {MEAN: sum(values.values()) / len(values)}

    rows = {run: results.of(run, test) for run in runs}
    names = list(dict.fromkeys(name for each in rows.values() for row in each for name in measured(row, "f1"))) or [
        MEAN
    ]
    panels = {
        label: {run: [spread(measured(row, measure).get(name) for row in rows[run]) for name in names] for run in runs}
        for measure, label in MEASURES.items()
    }
    shown = {label: {run: column[-MOST_BARS:] for run, column in panel.items()} for label, panel in panels.items()}
    tables = [_table(f"{label}, %", names, panel) for label, panel in panels.items()]
    return Section(title, plots.bars(title, names[-MOST_BARS:], shown), tables)


def _curves(results: Results, title: str, groups: list[str]) -> Section:
    """De Schipper's Figures 3 and 4. The spread is over all the scores at an x: runs, tests and seeds."""
    xs = sorted({cell.x for cell in results.cells if cell.x is not None})
    ours = [(row["group"], row["x"], row["map50"]) for row in results.rows]
    pairs = {(cell.run, cell.test): cell for cell in results.cells}
    theirs = [(cell.group, cell.x, results.published(*pair)) for pair, cell in pairs.items()]
    panels = {
        name: {group: [spread(v for g, at, v in scores if (g, at) == (group, x)) for x in xs] for group in groups}
        for name, scores in (("This run", ours), ("The paper", theirs))
        if scores is ours or any(value is not None for *_, value in scores)
    }
    rows = [f"{results.study.x_label}: {x:g}" for x in xs]
    tables = [_table(f"{name}: mAP50, %", rows, panel) for name, panel in panels.items()]
    return Section(title, plots.curves(title, results.study.x_label, xs, panels), tables)


def _table(corner: str, names: list[str], columns: dict[str, list[Spread | None]]) -> list[list[str]]:
    rows = zip(names, *columns.values())
    return [[corner, *columns], *([str(cell or "-") for cell in row] for row in rows)]
