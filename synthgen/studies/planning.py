"""From a study to its jobs. Everything that it names is opened here, so a mistake shows before any work is done."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from synthgen.adapt import filters, folders, settings, translation, translator
from synthgen.blender import client
from synthgen.dataset.photos import read_header
from synthgen.dataset.reading import Dataset
from synthgen.detect import checkpoints, plan, recipes
from synthgen.detect.evaluation import evaluate
from synthgen.detect.network import configuration
from synthgen.detect.training import train
from synthgen.errors import InputError
from synthgen.run.gather import gather
from synthgen.run.generate import generate
from synthgen.sampling import sampler
from synthgen.studies import costs, variants
from synthgen.studies.jobs import Job, Result, folder_for
from synthgen.studies.spec import SEEN, Data, Run, Study, Test

MOST_CELLS = 20_000
OPTIONS = {"model", "epochs", "time", "imgsz", "batch", "mix", "freeze", "patience"}


@dataclass(frozen=True)
class Images:
    """A data set that is there, or that a job will make."""

    path: Path
    key: str
    counts: dict[str, int]  # by split
    side: int
    jobs: tuple[Job, ...] = ()


@dataclass(frozen=True)
class Trained:
    job: Job
    model: str
    side: int


@dataclass(frozen=True)
class Cell:
    """One score of the grid."""

    run: str
    test: str
    seed: int
    group: str
    x: float | None
    training: Job
    scoring: Job


class Planner:
    def __init__(self, study: Study, path: Path, out: Path, device: str, workers: int | None, blender: str | None):
        self.study, self.path, self.out, self.device = study, path, out, device
        self.workers, self.blender, self.grid = workers, blender, study.grid()
        self._made: dict[tuple[str, str, int], Any] = {}
        self._open: list[tuple[str, str]] = []

    def cells(self) -> list[Cell]:
        """Seed by seed, so that a study that is cut short has a whole table."""
        seeds, cells = dict.fromkeys(self.study.seeds), []
        if not 0 < len(seeds) * sum(len(run.tests) for run in self.grid.values()) <= MOST_CELLS:
            raise InputError(f"{self.path}: a study needs a run and a test, and has at most {MOST_CELLS:,} scores")
        for seed in seeds:
            for name, run in self.grid.items():
                with self._at(str(self.path)):
                    trained = self._run(name, seed)
                for title, test in run.tests.items():
                    with self._at(f"{self.path}: tests.{title}"):
                        scoring = self._test(f"{name} on {title}, seed {seed}", trained, test, seed)
                    group = SEEN if test.data in run.data else test.group or title
                    cells.append(Cell(name, title, seed, group, run.x, trained.job, scoring))
        return cells

    @contextmanager
    def _at(self, place: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{place}: {error}") from error

    def _once[T](self, part: str, entries: Mapping[str, Any], name: str, seed: int, make: Callable[..., T]) -> T:
        if name not in entries:
            raise InputError(f"there is no {name!r} in `{part}`, which has {', '.join(list(entries)[:30])}")
        if (part, name) in self._open or len(self._open) > 50:
            raise InputError(f"{name!r} is made from itself, or through more than 50 others")
        if (part, name, seed) not in self._made:
            self._open.append((part, name))
            with self._at(f"{part}.{name}"):
                self._made[part, name, seed] = make(f"{name}, seed {seed}", entries[name], seed)
            self._open.pop()
        return self._made[part, name, seed]

    def _data(self, name: str, seed: int, split: str | None = None) -> Images:
        on_disk = name in self.study.data and self.study.data[name].path
        images = self._once("data", self.study.data, name, 0 if on_disk else seed, self._images)
        if split and not images.counts.get(split):
            raise InputError(f"{name!r} has no {split} images")
        return images

    def _run(self, name: str, seed: int) -> Trained:
        return self._once("runs", self.grid, name, seed, self._training)

    def _images(self, title: str, data: Data, seed: int) -> Images:
        if data.path:
            dataset = Dataset(data.path)
            counts = {split: len(dataset.items(split)) for split in dataset.splits}
            side = max((max(read_header(item.image)[:2]) for item in dataset.items()[:20]), default=0)
            return Images(dataset.path, folders.dataset_digest(dataset), counts, side)
        if not data.source:
            return self._rendered(title, data, seed)
        source = self._data(data.source, seed)
        if data.filter is None:
            return self._translated(title, data, source, seed)
        folder, cost = (
            folder_for(self.out, "filter", source.key, data.filter.sigma),
            costs.copying(sum(source.counts.values()), source.side),
        )
        work = partial(_filter, source.path, data.filter.sigma)
        return replace(
            source, path=folder, key=folder.name, jobs=(Job("filter", title, folder, work, cost, [*source.jobs]),)
        )

    def _rendered(self, title: str, data: Data, seed: int) -> Images:
        real = self._data(data.match, seed, "train") if data.match else None
        if real and real.jobs:
            raise InputError(f"match: {data.match!r} must be a data set with a `path`")
        scenario = variants.scenario_of(data, self.study.scenario, Dataset(real.path, quiet=True) if real else None)
        scenario = scenario.changed(seed=scenario.seed + seed).resolved()
        assets = gather(scenario, client.find(self.blender), self.workers)
        content = (
            assets.models,
            sorted(assets.files),
            assets.digests,
        )
        folder = folder_for(self.out, "render", sampler.VERSION, scenario.model_dump(mode="json"), content)

        def work(folder: Path) -> None:
            generate(scenario, folder, workers=self.workers, blender=self.blender, progress=False)

        job, side = (
            Job("render", title, folder, work, costs.rendering(scenario)),
            max(scenario.image.width, scenario.image.height),
        )
        return Images(folder, folder.name, sampler.split_counts(scenario), side, (job,))

    def _translated(self, title: str, data: Data, source: Images, seed: int) -> Images:
        assert data.adapt and data.source
        given, (_, real) = data.adapt, (self._data(name, seed, "train") for name in (data.source, data.adapt.real))
        chosen = settings.named(
            given.size, given.method, epochs=given.epochs, steps=given.steps, side=given.side, seed=seed
        )
        model = folder_for(self.out, "fit", source.key, real.key, asdict(chosen))
        cost = costs.fitting(chosen, chosen.length(source.counts["train"], real.counts["train"]))
        learn = partial(translator.fit, source.path, real.path, settings=chosen, device=self.device)
        fitting = Job("fit", title, model, learn, cost, [*source.jobs, *real.jobs])

        def work(folder: Path) -> Result:
            done = translation.translate(Dataset(source.path), model, folder, given.least, self.device)
            kept = sum(verdict.kept for verdict in done.verdicts)
            note = f"{title}: {kept} of {len(done.verdicts)} translated images were kept"
            return {"note": note} if done.usable else {"note": note, "skipped": "no translated image kept its objects"}

        folder, cost = (
            folder_for(self.out, "translate", model.name, given.least),
            costs.translating(chosen, sum(source.counts.values())),
        )
        return Images(
            folder, folder.name, source.counts, chosen.side, (Job("translate", title, folder, work, cost, [fitting]),)
        )

    def _training(self, title: str, run: Run, seed: int) -> Trained:
        sets, val = (
            [self._data(name, seed, "train") for name in run.data],
            [self._data(name, seed) for name in run.val or []],
        )
        needs, recipe = [job for images in sets + val for job in images.jobs], _recipe(run)
        options: dict[str, Any] = run.model_dump(include=OPTIONS, exclude_none=True) | {"seed": seed}
        if run.mix and len(run.mix) != len(sets):
            raise InputError(f"mix needs one number for each of the {len(sets)} data sets")
        weights, start, model = run.weights, run.weights, run.model or recipe.model
        if run.after:
            before = self._run(run.after, seed)
            weights, start, model = before.job.folder, before.job.folder.name, run.model or before.model
            needs.append(before.job)
        elif weights not in (None, "none"):
            file = checkpoints.model_file(Path(str(weights)))
            start, model = folders.digest([file]), run.model or checkpoints.load(file).model
        elif weights == "none" and run.freeze:
            raise InputError("a frozen backbone needs pretrained weights")
        configuration(model)
        keys = [[images.key for images in part] for part in (sets, val)]
        folder = folder_for(self.out, "train", keys, start, asdict(recipe), options)

        def work(folder: Path) -> Result:
            paths, val_paths = ([images.path for images in part] for part in (sets, val))
            record = train(
                paths, folder, val=val_paths, weights=weights, recipe=recipe, device=self.device, **options
            ).record
            facts = {key: record["settings"][key] for key in ("model", "imgsz", "images")} | {"recipe": recipe.name}
            return facts | {
                "epochs": len(record["history"]),
                "best_epoch": record["best_epoch"],
                "ended_by": record["ended_by"],
            }

        count, side = (
            sum(images.counts["train"] for images in sets),
            run.imgsz or recipe.imgsz or min(max(i.side for i in sets), 448),
        )
        epochs = run.epochs or (10**6 if run.time else plan.epochs_for(recipe, count))
        return Trained(
            Job("train", title, folder, work, costs.training(model, side, count * epochs, run.time), needs), model, side
        )

    def _test(self, title: str, trained: Trained, test: Test, seed: int) -> Job:
        images, options = (
            self._data(test.data, seed, test.split),
            test.model_dump(include={"split", "thresholds", "imgsz"}),
        )

        def work(_: Path) -> Result:
            scores = asdict(evaluate(trained.job.folder, images.path, device=self.device, **options))
            classes = [{key: value for key, value in row.items() if key != "pr_curve"} for row in scores["classes"]]
            kept = "map50", "map50_95", "map50_interval", "map50_95_interval", "images", "synthetic", "caveats"
            return {key: scores[key] for key in kept} | {"classes": classes}

        folder = folder_for(self.out, "test", trained.job.folder.name, images.key, options)
        cost = costs.testing(trained.model, test.imgsz or trained.side, images.counts[test.split])
        return Job("test", title, folder, work, cost, [trained.job, *images.jobs])


def _filter(source: Path, sigma: float | None, folder: Path) -> None:
    filters.filter_images(source, folder, sigma)


def _recipe(run: Run) -> recipes.Recipe:
    recipe = recipes.named(run.recipe or "default")
    if run.mosaic is not None:
        tiny = recipe.tiny_jitter and replace(recipe.tiny_jitter, mosaic=run.mosaic)
        recipe = replace(recipe, jitter=replace(recipe.jitter, mosaic=run.mosaic), tiny_jitter=tiny)
    return replace(recipe, pick_by=run.pick_by or recipe.pick_by)
