"""`synthgen adapt`: a data set translated to look like photos, without the images whose objects were lost."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from markupsafe import Markup
from tqdm import tqdm

from synthgen.adapt import folders, survival
from synthgen.adapt.settings import Settings
from synthgen.dataset import pages
from synthgen.dataset.copies import named
from synthgen.dataset.pages import charts, pictures
from synthgen.dataset.reading import Dataset, spread
from synthgen.errors import InputError, SynthgenError
from synthgen.files import write_whole

try:
    from synthgen.adapt.translator import MODEL, Translator, fit
except ModuleNotFoundError as error:
    raise SynthgenError(f"translation needs {error.name}: pip install 'synthgen[train]'") from error

REPORT, PAGE = "survival.json", "survival.html"
SHOWN = 8


@dataclass(frozen=True)
class Verdict:
    image: str
    split: str
    scores: list[float]  # one for each label
    kept: bool


@dataclass(frozen=True)
class Adaptation:
    """`folder` is a data set if `usable`."""

    folder: Path
    verdicts: list[Verdict]
    usable: bool  # some training image with a label was kept

    def __str__(self) -> str:
        kept = sum(verdict.kept for verdict in self.verdicts)
        return f"Kept {kept} of {len(self.verdicts)} translated images; see {self.folder / PAGE}"


def adapt(
    synthetic: folders.Data,
    real: folders.Data,
    out: str | os.PathLike[str],
    settings: Settings | None = None,
    *,
    least: float = survival.LEAST,
    translator: str | os.PathLike[str] | None = None,
    device: str = "auto",
) -> Adaptation:
    """Train a translator on the training images of both sets, and write `synthetic`, translated, to `out`.

    The translator is kept in the folder `translator`, by default in `out`. The same call again resumes. An image is
    left out if any of its objects scores under `least`; -1 keeps all.
    """
    out, settings, dataset = Path(out), settings or Settings(), Dataset(synthetic)
    folders.images_of(real)
    _claim(out, dataset, least, asdict(settings), folders.image_folders(real))
    fit(dataset, real, model := Path(translator or out / "translator"), settings, device)
    return translate(dataset, model, out, least, device)


def translate(dataset: Dataset, model: Path, out: Path, least: float, device: str = "auto") -> Adaptation:
    translator = Translator(model, device)
    _claim(out, dataset, least, asdict(translator.settings), [])
    weights, verdicts = folders.digest([model / MODEL]), []
    if (out / REPORT).exists():  # it is written last
        report = json.loads((out / REPORT).read_bytes())
        if report["translator"] != weights:
            raise InputError(f"{out}: holds the images of another translator; choose a new folder")
        return Adaptation(out, [Verdict(**row) for row in report["images"]], report["usable"])
    for place, (item, stem) in enumerate(tqdm(list(named(dataset.items())), "Translating", disable=None, leave=False)):
        sample = dataset[place]
        scores = survival.scores(sample, pixels := translator(sample.image))
        verdicts.append(Verdict(item.image.name, item.split, scores, min(scores, default=1) >= least))
        if verdicts[-1].kept:
            folders.write_changed(out, dataset, item, stem, pixels)
    if usable := any(one.kept and one.scores and one.split == "train" for one in verdicts):
        folders.describe(out, dataset, list(dict.fromkeys(one.split for one in verdicts if one.kept)))
    write_whole(out / PAGE, _page(dataset, translator, verdicts, least))
    report = {"translator": weights, "least": least, "usable": usable, "images": [asdict(one) for one in verdicts]}
    write_whole(out / REPORT, json.dumps(report).encode())
    return Adaptation(out, verdicts, usable)


def _claim(out: Path, dataset: Dataset, least: float, settings: dict[str, object], others: list[Path]) -> None:
    if not -1 <= least <= 1:
        raise InputError(f"least must be from -1 to 1, not {least}")
    content = {"holds": "translated images", "images or labels": folders.dataset_digest(dataset), "least": least}
    folders.claim(out, content | settings, [*folders.image_folders(dataset), *others])


def _page(dataset: Dataset, translator: Translator, verdicts: list[Verdict], least: float) -> bytes:
    def pair(place: int) -> list[Markup]:
        sample, verdict = dataset[place], verdicts[place]
        marks = [
            pictures.Mark(box.tolist(), f"{score:.2f}", "#2bd36b" if score >= least else "#ff4a3d")
            for box, score in zip(sample.boxes / np.tile(sample.image.shape[1::-1], 2), verdict.scores)
        ]
        return [
            pictures.picture(sample.image, [], verdict.image),
            pictures.picture(translator(sample.image), marks, "translated"),
        ]

    galleries = {}
    for title, kept in (("Kept", True), ("Left out", False)):
        places = [place for place, one in enumerate(verdicts) if one.kept == kept]
        galleries[f"{title}: {len(places):,}"] = [
            each for row in spread(len(places), SHOWN) for each in pair(places[row])
        ]
    scores = np.array([score for one in verdicts for score in one.scores])
    chart = charts.histogram("Objects by score", [("objects", scores)], np.linspace(0, 1, 21), "edges kept")
    template = Path(__file__).with_name(PAGE)
    return pages.render(template, settings=asdict(translator.settings), least=least, chart=chart, galleries=galleries)
