"""Finding users' files, and writing ours so that a reader never sees half of one."""

import os
import uuid
from collections.abc import Collection, Iterator
from pathlib import Path

from synthgen.errors import OutputError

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


def write_whole(path: Path, data: bytes, scratch: Path | None = None) -> None:
    """Write under a temporary name, in `scratch` or beside the file, and rename."""
    temporary = (scratch or path.parent) / f".{uuid.uuid4().hex}.tmp"
    try:
        for folder in {path.parent, temporary.parent}:
            folder.mkdir(parents=True, exist_ok=True)
        try:
            temporary.write_bytes(data)
            temporary.replace(path)
        except BaseException:
            temporary.unlink(missing_ok=True)
            raise
    except OSError as error:
        raise OutputError(f"{path}: cannot be written: {error.strerror}") from error
