"""A run's folder: the model, the record of its settings and data, its curves, and the state to resume from."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import filelock
import torch
from torch import Tensor

from synthgen import __version__
from synthgen.detect import checkpoints, upstream
from synthgen.detect.checkpoints import MODEL, Saved
from synthgen.detect.pages import training_page
from synthgen.detect.plan import Plan
from synthgen.detect.schedule import Position
from synthgen.detect.sources import Source
from synthgen.errors import InputError, OutputError
from synthgen.files import is_stray, sweep, write_whole

FORMAT = 1
RECORD = "run.json"
STATE = "resume.pt"
HISTORY = "history.csv"
PAGE = "training.html"


@dataclass(frozen=True)
class Run:
    """A finished run. It can be given wherever a run's folder can."""

    folder: Path
    record: dict[str, Any]  # as in run.json

    @property
    def model(self) -> Path:
        return self.folder / MODEL

    def __fspath__(self) -> str:
        return str(self.folder)


class RunFolder:
    def __init__(self, path: Path, plan: Plan, training: Sequence[Source], validation: Sequence[Source], saved: Saved):
        """`saved` is the model to write, apart from its weights."""
        self.path, self.plan, self.saved = path, plan, saved
        self.record: dict[str, Any] = {
            "format": FORMAT,
            "versions": {"synthgen": __version__, "torch": str(torch.__version__), "ultralytics": upstream.VERSION},
            "settings": asdict(plan),
            "train": [_described(source, plan.names) for source in training],
            "val": [_described(source, plan.names) for source in validation],
            "ended_by": None,
        }

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the folder, if it is empty or holds this same run."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            if not (self.path / RECORD).exists() and not all(is_stray(file.name) for file in self.path.iterdir()):
                raise InputError(f"{self.path}: is not empty, and holds no run of synthgen; choose another folder")
            lock = filelock.FileLock(self.path / ".lock").acquire(timeout=0)
        except filelock.Timeout as error:
            raise InputError(f"{self.path}: another process is training into this folder") from error
        except OSError as error:
            raise OutputError(f"{self.path}: cannot be written: {error.strerror}") from error
        with lock:
            if (self.path / MODEL).exists() or (self.path / STATE).exists():
                self._adopt()
            else:
                self._write_record()
            sweep(self.path)
            yield

    def _adopt(self) -> None:
        try:
            earlier = json.loads((self.path / RECORD).read_bytes())
            changed = [key for key, value in self.record["settings"].items() if earlier["settings"].get(key) != value]
            for key in ("train", "val"):
                if [each["sha256"] for each in earlier[key]] != [each["sha256"] for each in self.record[key]]:
                    changed.append(f"{key} images or labels")
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{self.path / RECORD}: is not the record of a run; choose another folder") from error
        if changed:
            raise InputError(
                f"{self.path}: holds a run that differs in its {', '.join(changed)}. Choose another folder, "
                f"and add --weights {self.path} to go on from its model."
            )
        if (self.path / MODEL).exists():
            self.record = earlier if earlier.get("ended_by") else self.record

    def state(self) -> dict[str, Any] | None:
        return checkpoints.read(self.path / STATE) if (self.path / STATE).exists() else None

    def save(self, best: dict[str, Tensor], at: Position, state: dict[str, Any]) -> None:
        checkpoints.write(self.path / STATE, state)
        self._publish(best, at)

    def finish(self, best: dict[str, Tensor], at: Position, ending: str) -> None:
        self.record["ended_by"] = ending
        self._publish(best, at)
        (self.path / STATE).unlink(missing_ok=True)

    def _publish(self, best: dict[str, Tensor], at: Position) -> None:
        checkpoints.save(self.path / MODEL, replace(self.saved, weights=best))
        self.record |= {"best_epoch": at.best_epoch, "seconds": round(at.seconds, 1), "history": at.history}
        mark = "synthetic_" * any(each["synthetic"] for each in self.record["val"])
        titles = {key: mark * key.startswith("map") + key for row in at.history for key in row}
        table = csv.DictWriter(text := io.StringIO(), list(titles))
        table.writerow(titles)
        table.writerows(at.history)
        write_whole(self.path / HISTORY, text.getvalue().encode())
        write_whole(self.path / PAGE, training_page(self.record))
        self._write_record()

    def _write_record(self) -> None:
        write_whole(self.path / RECORD, json.dumps(self.record, indent=1).encode())


def _described(source: Source, names: list[str]) -> dict[str, Any]:
    return {
        "path": str(source.dataset.root),
        "split": source.split,
        "synthetic": source.dataset.synthetic,
        "images": len(source),
        "objects": {name: count for name, count, known in zip(names, source.counts().tolist(), source.known) if known},
        "sha256": source.digest(),
    }
