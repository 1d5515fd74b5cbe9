"""What looks wrong in a data set, or between two."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from synthgen.dataset.survey import Case, Survey

IMBALANCE = 10
SIZE_GAP = 2

# For each kind of case: whether it is an error, whether only the sampled images were looked at, and what to say.
_KINDS = {
    "bad_rows": (True, False, "Label rows that cannot be read"),
    "orphans": (True, False, "Label files with no image"),
    "unreadable": (True, True, "Images or records that cannot be read"),
    "leaks": (True, True, "Images that are in two splits, which flatters the score"),
    "unlabelled": (False, False, "Images with no label file, which train as background"),
    "doubles": (False, True, "Images with two boxes on nearly the same spot"),
    "tiny": (False, True, "Images with a box under 3 pixels across"),
    "blank": (False, True, "Images of one flat colour that have labels"),
}


class Finding(NamedTuple):
    error: bool
    text: str
    cases: Sequence[Case] = ()


def findings(found: Survey) -> list[Finding]:
    """Errors first."""
    return sorted([*_files(found), *_classes(found)], key=lambda finding: not finding.error)


def differences(first: Survey, second: Survey, titles: Sequence[str]) -> Iterator[Finding]:
    """What would keep a detector that learnt one set from working on the other."""
    sizes = [median_sizes(first), median_sizes(second)]
    for title, own, other in zip(titles, sizes, sizes[::-1]):
        if alone := [Case(name) for name in own if name not in other]:
            yield Finding(False, f"Classes with boxes only in {title} (they are matched by name)", alone)
    pairs = [(name, size, sizes[1][name]) for name, size in sizes[0].items() if name in sizes[1]]
    if apart := [Case(f"{name}: {a:.1%} against {b:.1%}") for name, a, b in pairs if max(a / b, b / a) > SIZE_GAP]:
        yield Finding(False, f"Classes whose median box is over {SIZE_GAP} times as large in one set", apart)


def median_sizes(found: Survey) -> dict[str, float]:
    """For each class that has boxes."""
    order = found.class_ids.argsort()
    ids, starts = np.unique(found.class_ids[order], return_index=True)
    groups = np.split(found.box_sizes()[order], starts[1:])
    return {found.dataset.names[class_id]: float(np.median(group)) for class_id, group in zip(ids, groups)}


def _files(found: Survey) -> Iterator[Finding]:
    dataset = found.dataset
    yield from (Finding(False, message) for message in dataset.warnings)
    if dataset.manifest and len(dataset) < dataset.manifest["count"]:
        yield Finding(False, f"Only {len(dataset):,} of the {dataset.manifest['count']:,} planned images are there")
    for kind, (error, sampled, text) in _KINDS.items():
        if cases := found.cases.get(kind):
            among = f", among {found.sampled:,} sampled images" if sampled and found.sampled < len(dataset) else ""
            yield Finding(error, text + among, cases)
    if (empty := (found.per_image() == 0).mean()) > 0.5:
        yield Finding(empty == 1, f"{empty:.0%} of the images have no boxes")
    if "val" not in dataset.splits:
        yield Finding(False, "There is no val split; synthgen split makes one")


def _classes(found: Survey) -> Iterator[Finding]:
    names, counts = found.dataset.names, found.per_class()
    total = np.sum(list(counts.values()), 0)
    if repeated := [Case(name) for name, times in Counter(names).items() if times > 1]:
        yield Finding(False, "Names that several classes share", repeated)
    if unused := [Case(names[class_id]) for class_id in np.flatnonzero(total == 0)]:
        yield Finding(False, "Classes with no boxes", unused)
    for split, own in counts.items():
        if absent := [Case(names[class_id]) for class_id in np.flatnonzero((own == 0) & (total > 0))]:
            yield Finding(split == "train", f"Classes with no boxes in {split}", absent)
    if rare := np.flatnonzero((total > 0) & (total * IMBALANCE < total.max())).tolist():
        text = f"Classes with under 1/{IMBALANCE} of the {total.max():,} boxes of {names[total.argmax()]}"
        yield Finding(False, text, [Case(f"{names[class_id]}: {total[class_id]:,}") for class_id in rare])
