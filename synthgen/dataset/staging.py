"""Putting an image's files in place so that all come from one render, however many jobs race or die.

A job writes them in a folder of its own, and renames that to `.partial/<index>`. Only one job can: a rename does not
replace a folder that holds files. From then on anybody may move them to their places, the record last. So a job never
waits for another, and the next run completes what a killed one began.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

from synthgen.dataset import layout

OURS = re.compile(r"(?:(?:images|labels|depth)/(?:train|val|test)|records)/(\d+)\.(?:jpg|png|txt|npy|json)")


def publish(folder: Path, own: Path, index: int, files: dict[str, bytes]) -> None:
    """`files` are by their paths, in the order in which they must appear. If a rival was first, its files stand."""
    stage, claim = own / layout.stem(index), own.parent / layout.stem(index)
    stage.mkdir()
    # The job's name in each file's keeps a slow helper from moving the files of a later claim.
    for place, (path, data) in enumerate(files.items()):
        (stage / f"{place}~{own.stem}~{path.replace('/', '~')}").write_bytes(data)
    try:
        stage.rename(claim)
    except OSError:
        complete(folder, claim)
        if _has_record(folder, index):
            return _empty(stage, _names(stage))
        stage.rename(claim)
    complete(folder, claim)


def complete(folder: Path, claim: Path) -> None:
    """Move a claim's files to their places, unless the image is done."""
    names = _names(claim)  # before the look at the record, so that these are never a claim made after that was written
    if not _has_record(folder, int(claim.name)):
        for name in names:
            if OURS.fullmatch(path := "/".join(name.split("~")[2:])):
                _move(claim / name, folder / path)
    _empty(claim, names)


def complete_all(folder: Path, but: list[str]) -> None:
    """The claims of all jobs but those named."""
    for name in filter(str.isdecimal, _names(folder / layout.SCRATCH)):
        claim = folder / layout.SCRATCH / name
        if not any(job in file for file in _names(claim) for job in but):
            complete(folder, claim)


def _has_record(folder: Path, index: int) -> bool:
    with suppress(FileNotFoundError):
        os.scandir(folder / layout.RECORDS).close()  # opening a folder makes NFS look at it afresh
    return (folder / layout.record_path(index)).exists()


def _names(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))  # noqa: PTH208
    except FileNotFoundError:
        return []


def _move(source: Path, target: Path) -> None:
    try:
        source.replace(target)
    except FileNotFoundError:
        target.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):  # another job moved it
            source.replace(target)


def _empty(folder: Path, names: list[str]) -> None:
    with suppress(OSError):
        return folder.rmdir()
    for name in names:
        (folder / name).unlink(missing_ok=True)
    with suppress(OSError):  # it is gone, or is a new claim
        folder.rmdir()
