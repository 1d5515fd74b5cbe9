"""Renders a scenario from a clone, with nothing installed first.

    blender -b -P run.py -- SCENARIO [options of `synthgen generate`]
    python3 run.py SCENARIO [options]

It takes the `synthgen` on the PATH, or else installs the clone's dependencies, once, in the user's cache folder.
"""

import contextlib
import hashlib
import os
import platform
import shutil
import subprocess
import sys
import traceback
from pathlib import Path

CLONE = Path(__file__).resolve().parent
PYTHONS = ("python3.11", "python3.13", "python3", "python3.12", "python")  # the first two can have Blender from pip
LIST = "import sys, tomllib; print(*tomllib.load(open(sys.argv[1], 'rb'))['project']['dependencies'], sep='\\n')"
START = "import sys; sys.path.insert(0, sys.argv.pop(1)); from synthgen.cli import main; main(prog_name='synthgen')"
# Blender's own Python must not leak into another.
ENV = {name: value for name, value in os.environ.items() if name not in ("PYTHONHOME", "PYTHONPATH")}


def main() -> int:
    bpy = sys.modules.get("bpy")
    blender = bpy.app.binary_path if bpy else None
    arguments = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else [] if blender else sys.argv[1:]
    if not arguments:
        print(__doc__, file=sys.stderr)
        return 2
    found = shutil.which("synthgen")
    command = [found] if found else [str(environment(with_bpy=not blender)), "-P", "-c", START, str(CLONE)]
    command += ["generate", *(["--blender", blender] if blender else []), *arguments]
    if os.name != "posix":
        return subprocess.call(command, env=ENV)
    if bpy and Path(bpy.app.tempdir).name.startswith("blender_"):
        shutil.rmtree(bpy.app.tempdir, ignore_errors=True)
    os.execve(command[0], command, ENV)  # frees this Blender's memory, and lets a farm's signals reach the job


def environment(with_bpy: bool) -> Path:
    """The Python of an environment that has the dependencies."""
    sys.path.insert(0, str(CLONE))
    from synthgen import files  # it needs only the standard library

    recipe = (CLONE / "pyproject.toml").read_bytes() + f"{with_bpy} {sys.platform} {platform.machine()}".encode()
    name = Path("environments", hashlib.sha256(recipe).hexdigest()[:16])
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "synthgen"
    home = Path(os.environ.get("SYNTHGEN_CACHE") or usual).absolute() / name
    if not _python(home).exists() and not os.environ.get("SYNTHGEN_CACHE"):
        home = files.cache_folder(usual.absolute()) / name
    if not _python(home).exists():
        # Built aside and renamed, so that no node ever sees half of one. The lock only spares the others the work.
        with files.locked(home.with_suffix(".lock")), files.scratch_folder(home.parent) as aside:
            files.sweep(home.parent)
            if not _python(home).exists():
                _build(aside / "new", with_bpy)
                if _python(home).is_symlink() and not _python(home).exists():  # the Python behind it was removed
                    shutil.rmtree(home, ignore_errors=True)
                with contextlib.suppress(OSError):  # another node was first
                    (aside / "new").rename(home)
    return _python(home)


def _python(home: Path) -> Path:
    return home / ("bin/python" if os.name == "posix" else "Scripts/python.exe")


def _build(home: Path, with_bpy: bool) -> None:
    print("Installing synthgen's dependencies. This happens once.", file=sys.stderr, flush=True)
    for python in filter(None, [*map(shutil.which, PYTHONS[:2]), sys.executable, *map(shutil.which, PYTHONS[2:])]):
        listed = subprocess.run([python, "-c", LIST, CLONE / "pyproject.toml"], env=ENV, capture_output=True, text=True)
        make = [python, "-m", "venv", "--clear", str(home)]
        if not listed.returncode and not subprocess.run(make, env=ENV, capture_output=True).returncode:
            wanted = [line for line in listed.stdout.splitlines() if with_bpy or not line.startswith("bpy")]
            if subprocess.call([_python(home), "-m", "pip", "install", "--quiet", *wanted], env=ENV):
                sys.exit("error: pip could not install the dependencies; see its message above")
            return
    sys.exit("error: found no Python 3.11 or later that can make an environment. On Debian: apt install python3-venv")


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Exception:  # Blender would exit with 0
        traceback.print_exc()
        sys.exit(1)
