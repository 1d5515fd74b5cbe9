"""Making a new folder from a data set, without touching the set or anything that is already there."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from synthgen.dataset.reading import Dataset, Item
from synthgen.errors import InputError, OutputError
from synthgen.files import is_stray


@contextmanager
def new_folder(out: Path, source: Dataset) -> Iterator[Path]:
    """A hidden folder to fill, whose contents move into `out` once all has gone well."""
    read = (folder.resolve() for folders in source.description.sources.values() for folder in folders)
    if any(map(out.resolve().is_relative_to, read)):
        raise InputError(f"{out}: lies among the data set's own images; choose a folder outside them")
    existed = out.exists()
    try:
        if existed and (not out.is_dir() or not all(is_stray(entry.name) for entry in out.iterdir())):
            raise InputError(f"{out}: already holds other data; choose a new or empty folder")
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=out) as partial:
            yield Path(partial)
            for entry in list(Path(partial).iterdir()):
                entry.rename(out / entry.name)
    except OSError as error:
        raise OutputError(f"{out}: cannot be written: {error.strerror}") from error
    finally:
        if not existed:
            with suppress(OSError):  # it goes only if a failure left it empty
                out.rmdir()


def named(items: Iterable[Item]) -> Iterator[tuple[Item, str]]:
    """Each image with a stem that no other has, in any letter case, so that all can lie in one folder."""
    taken: Counter[str] = Counter()
    for item in items:
        stem = item.image.stem
        while taken[stem.casefold()]:
            taken[stem.casefold()] += 1
            stem = f"{stem}_{taken[stem.casefold()]}"
        taken[stem.casefold()] += 1
        yield item, stem


def copy(source: Path, target: Path) -> None:
    """A true copy, not a link: trainers rewrite images that they take for damaged."""
    try:
        shutil.copyfile(source, target)
    except OSError as error:
        if error.filename == str(source) and error.filename2 is None:
            raise InputError(f"{source}: {error.strerror}") from error
        raise
