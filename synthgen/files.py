"""Finding users' files, and writing ours so that a reader never sees half of one."""

import os
import re
import shutil
import sys
import tempfile
import time
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from synthgen.errors import OutputError

if sys.platform != "win32":
    import fcntl

TEMPORARY = re.compile(r"\.synthgen-[0-9a-f]{32}")  # a locked file; its holder may also have the folder `<name>.d`
ABANDONED = 24 * 3600  # seconds after which a temporary file counts as left behind, on a disk that has no locks
IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp", ".tga", ".gif", ".avif"})


def is_stray(name: str) -> bool:
    """Whether this is something that a file manager or an archiver left behind, such as `._photo.jpg`."""
    return name.startswith(".") or name in ("__MACOSX", "@eaDir")


def walk(folder: Path, suffixes: Collection[str] | None = None) -> Iterator[str]:
    """The relative paths of the files below a folder, in the same order on every system."""
    seen = set()
    for root, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(root)
        if real in seen:  # a link back to a folder above
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not is_stray(name))
        below = Path(root).relative_to(folder).as_posix()
        prefix = "" if below == "." else below + "/"
        for name in sorted(names):
            if not is_stray(name) and (suffixes is None or name[name.rfind(".") :].lower() in suffixes):
                yield prefix + name


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turns the system's refusal into ours."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"{path}: cannot be written: {error.strerror}") from error


def write_whole(path: Path, data: bytes, scratch: Path | None = None) -> None:
    """Write under a temporary name, in `scratch` or beside the file, and rename."""
    with writing_to(path), locked(temporary := _temporary(scratch or path.parent)) as handle:
        path.parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.dup(handle), "wb") if handle >= 0 else temporary.open("wb") as file:
            file.write(data)
        temporary.replace(path)


def _temporary(parent: Path) -> Path:
    return parent / f".synthgen-{uuid.uuid4().hex}"


@contextmanager
def locked(path: Path) -> Iterator[int]:
    """Make a file, lock it, and at the end remove it. The system drops the lock of a process that dies."""
    while (handle := _try_lock(path)) is None:
        pass
    try:
        yield handle
    finally:
        with suppress(OSError):
            path.unlink()
        if handle >= 0:
            os.close(handle)


def _try_lock(path: Path) -> int | None:
    """None if the holder before removed the file. Windows has no such locks, and gives -1."""
    handle = _create(path)
    if sys.platform == "win32":
        os.close(handle)
        return -1
    with suppress(OSError):  # some network disks have no locks
        fcntl.flock(handle, fcntl.LOCK_EX)
    with suppress(OSError):
        if os.path.samestat(os.fstat(handle), path.stat()):
            return handle
    os.close(handle)
    return None


def _create(path: Path) -> int:
    for _ in range(10):  # a job that ends removes the folder if it is empty
        with suppress(FileNotFoundError):
            return os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        with suppress(FileExistsError):
            path.parent.mkdir(parents=True)
    return os.open(path, os.O_RDWR | os.O_CREAT, 0o666)


@contextmanager
def scratch_folder(parent: Path, mode: int = 0o777) -> Iterator[Path]:
    """A temporary folder that `sweep` removes if, and only if, this process has died."""
    with locked(lock := _temporary(parent)):
        (folder := lock.with_suffix(".d")).mkdir(mode)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def sweep(parent: Path) -> list[str]:
    """Remove the temporary files that dead processes left in a folder. Returns the names of those still in use."""
    try:
        with os.scandir(parent) as entries:
            names = {found[0] for entry in entries if (found := TEMPORARY.match(entry.name))}
    except OSError:
        return []
    in_use = []
    for name in names:
        try:
            with _abandoned(parent / name):
                shutil.rmtree(parent / f"{name}.d", ignore_errors=True)
                (parent / name).unlink(missing_ok=True)
        except OSError:  # locked, or another user's
            in_use.append(name)
    return in_use


@contextmanager
def _abandoned(lock: Path) -> Iterator[None]:
    """Holds a lock whose owner is gone, and raises if it may not be."""
    if not lock.is_file():
        yield
        return
    with lock.open("r+b") as file:
        try:
            if sys.platform == "win32":
                raise OSError
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if isinstance(error, BlockingIOError) or time.time() - lock.stat().st_mtime < ABANDONED:
                raise
            file.close()
        yield


def cache_folder(usual: Path) -> Path:
    """The user's choice, or `usual`, or where that cannot be written, as in a farm's home, a private temporary one."""
    if given := os.environ.get("SYNTHGEN_CACHE"):
        return Path(given).absolute()
    usual = usual.absolute()
    if sys.platform == "win32" or os.access(next(filter(os.path.exists, [usual, *usual.parents])), os.W_OK):
        return usual
    spare = Path(tempfile.gettempdir(), f"synthgen-cache-{os.getuid()}")
    with writing_to(spare):
        spare.mkdir(0o700, exist_ok=True)
    if spare.lstat().st_uid != os.getuid():
        raise OutputError(f"{spare}: belongs to another user; set SYNTHGEN_CACHE to a folder that you can write")
    return spare
