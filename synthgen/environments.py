"""Python environments that are made once. `run.py` uses this too, so it needs only the standard library."""

import contextlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from synthgen import files


def python_in(home: Path) -> Path:
    return home / ("bin/python" if os.name == "posix" else "Scripts/python.exe")


def isolated() -> dict[str, str]:
    """The environment variables for another Python, into which this one must not leak."""
    return {name: value for name, value in os.environ.items() if name not in ("PYTHONHOME", "PYTHONPATH")}


def ready(home: Path, build: Callable[[Path], None]) -> Path:
    """The Python of the environment in `home`. If there is none, `build` makes it in the folder that it is given."""
    python = python_in(home)
    if not python.exists():
        # Built aside and renamed, so that no node ever sees half of one. The lock only spares the others the work.
        with files.locked(home.with_name(f"{home.name}.lock")), files.scratch_folder(home.parent) as aside:
            files.sweep(home.parent)
            if not python.exists():
                build(aside / "new")
                if python.is_symlink() and not python.exists():  # the Python behind it was removed
                    shutil.rmtree(home, ignore_errors=True)
                with contextlib.suppress(OSError):  # another node was first
                    (aside / "new").rename(home)
    return python
