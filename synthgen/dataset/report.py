"""One HTML page about a data set, or about two side by side."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from synthgen.dataset.findings import Finding, differences, findings, median_sizes
from synthgen.dataset.pages import charts, render
from synthgen.dataset.pages.pictures import SIDE, Mark, css_color, picture
from synthgen.dataset.photos import read_pixels
from synthgen.dataset.reading import Dataset, Item
from synthgen.dataset.rows import to_pixels
from synthgen.dataset.survey import Survey, sample, survey
from synthgen.errors import InputError
from synthgen.files import write_whole

# These bound the page's size, whatever the data set's.
GALLERY = 48
MOST_CLASSES = 200
MOST_CASES = 20
MOST_EXAMPLES = 4
MOST_MARKS = 200

Source = str | os.PathLike[str] | Dataset


def report(path: Source, other: Source | None = None, out: str | os.PathLike[str] | None = None) -> Path:
    """Write the page, by default to `<name>-report.html` in the working directory, and return its path."""
    datasets = [Dataset(one, quiet=True) for one in (path, other) if one is not None]
    titles = [dataset.root.name for dataset in datasets]
    if len(set(titles)) < len(titles):
        titles = [f"{title} ({place})" for title, place in zip(titles, ("first", "second"))]
    out = Path(out or "-vs-".join(dataset.root.name for dataset in datasets) + "-report.html")
    if out.is_dir() or (out.exists() and out.suffix.lower() not in (".html", ".htm")):
        raise InputError(f"{out}: exists and is not an HTML file; give the page a name such as report.html")
    surveys = [survey(dataset) for dataset in datasets]
    # A class has one colour and one switch in both sets, whatever its id in each.
    keys = {name: key for key, name in enumerate(dict.fromkeys(name for one in datasets for name in one.names))}
    sets = [_section(*parts, keys, GALLERY // len(surveys)) for parts in zip(surveys, titles, charts.COLORS)]
    commonest = sorted(keys, key=lambda name: -max(one["shares"].get(name, 0) for one in sets))[:MOST_CLASSES]
    page = render(
        Path(__file__).with_name("report.html"),
        sets=sets,
        classes=[(keys[name], name, css_color(keys[name])) for name in sorted(commonest, key=keys.__getitem__)],
        class_count=len(keys),
        top_share=max(max(one["shares"].values()) for one in sets) or 1,
        differences=[_finding(one) for one in differences(surveys[0], surveys[1], titles)] if len(sets) > 1 else [],
        charts=_charts(dict(zip(titles, surveys))),
    )
    write_whole(out, page)
    return out


def _section(found: Survey, title: str, color: str, keys: dict[str, int], shown: int) -> dict[str, Any]:
    dataset = found.dataset
    counts: dict[str, Counter[str]] = {split: Counter() for split in dataset.splits}
    for split, per_class in found.per_class().items():
        for name, count in zip(dataset.names, per_class.tolist()):
            counts[split][name] += count
    total = sum(counts.values(), Counter[str]())
    listed = []
    for finding in findings(found):
        examples = dict.fromkeys(case.item for case in finding.cases[:MOST_EXAMPLES] if case.item)
        listed.append(_finding(finding, dataset.root) | {"pictures": list(_pictures(dataset, examples, keys))})
    return {
        "title": title,
        "color": color,
        "synthetic": dataset.synthetic,
        "images": len(dataset),
        "splits": Counter(item.split for item in found.items),
        "boxes": len(found.boxes),
        "empty": int((found.per_image() == 0).sum()),
        "sampled": found.sampled,
        "sizes": [f"{width}×{height}" for (width, height), _ in found.sizes.most_common()],
        "counts": counts,
        "shares": {name: total[name] / max(len(found.boxes), 1) for name in dataset.names},
        "medians": median_sizes(found),
        "findings": listed,
        "gallery": list(_pictures(dataset, [found.items[place] for place in sample(len(dataset), shown)], keys)),
    }


def _finding(finding: Finding, root: Path | None = None) -> dict[str, Any]:
    prefix = f"{root}{os.sep}" if root else ""  # a page that is passed on need not tell where the data lay
    lines = [case.message.replace(prefix, "") for case in finding.cases[:MOST_CASES]]
    text = finding.text.replace(prefix, "")
    return {"error": finding.error, "text": text, "count": len(finding.cases), "lines": lines, "pictures": []}


def _pictures(dataset: Dataset, items: Iterable[Item], keys: dict[str, int]) -> Iterator[Markup]:
    for item in items:
        (class_ids, boxes), _ = dataset.rows(item)
        names = [dataset.names[class_id] for class_id in class_ids[:MOST_MARKS]]
        marks = [
            Mark(box, name, css_color(keys[name]), f"c{keys[name]}")
            for box, name in zip(to_pixels(boxes, 1, 1).tolist(), names)
        ]
        cut = f" ({MOST_MARKS} of {len(boxes):,} boxes)" * (len(boxes) > MOST_MARKS)
        with suppress(InputError):  # it is among the findings: the gallery's images are some of the sampled ones
            yield picture(read_pixels(item.image, SIDE), marks, f"{item.split}: {item.image.name}{cut}")


def _charts(surveys: dict[str, Survey]) -> dict[str, list[Markup]]:
    def measure(name: str) -> list[tuple[str, np.ndarray]]:
        return [(title, np.array(found.measures[name])) for title, found in surveys.items()]

    shares, percents = np.linspace(0, 1, 21), [(share / 4, f"{share * 25}%") for share in range(5)]
    per_image = [(title, found.per_image()) for title, found in surveys.items()]
    step = int(max(counts.max() for _, counts in per_image)) // 40 + 1
    bins = np.arange(0, max(counts.max() for _, counts in per_image) + 2 * step + 1, step)
    boxes = [
        charts.histogram(
            "Box size",
            [(title, np.log2(found.box_sizes())) for title, found in surveys.items()],
            np.linspace(-7, 0, 29),
            "√(box area ÷ image area)",
            [(np.log2(size / 100), f"{size}%") for size in (1, 2, 5, 10, 20, 50, 100)],
        ),
        charts.histogram(
            "Box shape",
            [(title, np.log2(values)) for title, values in measure("shape")],
            np.linspace(-3.125, 3.125, 26),
            "width : height",
            list(zip(range(-3, 4), ("1:8", "1:4", "1:2", "1:1", "2:1", "4:1", "8:1"))),
        ),
        charts.histogram(
            "Boxes in an image", per_image, bins - 0.5, "boxes", [(n, str(n)) for n in bins[: -1 : len(bins) // 12 + 1]]
        ),
    ]
    for (title, found), color in zip(surveys.items(), charts.COLORS):
        centres = np.histogram2d(found.boxes[:, 1], found.boxes[:, 0], 16, [(0, 1), (0, 1)])[0]
        boxes.append(charts.heat_map("Box centres", centres, color, title))
    occlusion = [charts.histogram("Overlap", measure("overlap"), shares, "most that one other box covers", percents)]
    if any(len(values) for _, values in measure("visible")):
        occlusion.insert(
            0, charts.histogram("Visible share", measure("visible"), shares, "of the whole object", percents)
        )
    images = [
        charts.histogram("Brightness", measure("brightness"), shares, "mean grey level", percents),
        charts.histogram("Contrast", measure("contrast"), shares * 0.4, "standard deviation of the grey level"),
    ]
    return {"Box sizes and positions": boxes, "Occlusion": occlusion, "Images": images}
