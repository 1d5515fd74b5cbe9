"""A piece of a study's work. Its folder is named after all that decides its result, so it is never done twice."""

import hashlib
import json
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import filelock

from synthgen.files import write_whole

Result = dict[str, Any]
FOLDERS = {
    "render": "data",
    "filter": "data",
    "translate": "data",
    "fit": "translators",
    "train": "runs",
    "test": "scores",
}


@dataclass(frozen=True)
class Cost:
    """Seconds of a core for what runs beside torch; torch's operations; and the most seconds that it is allowed."""

    seconds: float = 0
    flops: float = 0
    limit: float | None = None


@dataclass(eq=False)
class Job:
    kind: str
    title: str
    folder: Path
    work: Callable[[Path], Result | None]  # resumes if it was stopped
    cost: Cost
    needs: list[Job] = field(default_factory=list)

    @property
    def record(self) -> Path:
        return self.folder.parents[1] / "done" / f"{self.folder.name}.json"

    def result(self) -> Result | None:
        """With `seconds`, and with `skipped` and the reason if it, or a job that it needs, had nothing to give."""
        return json.loads(self.record.read_bytes()) if self.record.exists() else None

    def do(self, announce: Callable[[Job], None]) -> None:
        """Where two shards need a job, the first does it and the second waits."""
        if self.record.exists():
            return
        for job in self.needs:
            job.do(announce)
        with filelock.FileLock(self.record.with_name(f".{self.folder.name}.lock")):
            if self.record.exists():
                return
            announce(self)
            began, reasons = time.monotonic(), [(job.result() or {}).get("skipped") for job in self.needs]
            result = {"skipped": next(filter(None, reasons))} if any(reasons) else self.work(self.folder) or {}
            write_whole(self.record, json.dumps(result | {"seconds": time.monotonic() - began}).encode())


def folder_for(out: Path, kind: str, *decisive: Any) -> Path:
    return out / FOLDERS[kind] / hashlib.sha256(json.dumps([kind, *decisive], sort_keys=True).encode()).hexdigest()[:12]


def with_needs(jobs: Iterable[Job]) -> list[Job]:
    """Each once, after those that it needs."""
    found: dict[Path, Job] = {}

    def visit(job: Job) -> Iterator[Job]:
        if job.folder not in found:
            found[job.folder] = job
            for need in job.needs:
                yield from visit(need)
            yield job

    return [each for job in jobs for each in visit(job)]
