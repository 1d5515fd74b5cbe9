"""Renders a scenario from a clone, with nothing installed first.

    blender -b -P run.py -- SCENARIO [options of `synthgen generate`]
    python3 run.py SCENARIO [options]

It takes the `synthgen` on the PATH, or else installs the clone's dependencies, once, in the user's cache folder.
"""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import traceback
from pathlib import Path

CLONE = Path(__file__).resolve().parent
PYTHONS = ("python3", "python3.15", "python3.14", "python")
LIST = """
import sys, tomllib
assert sys.version_info >= (3, 14)
print(*tomllib.load(open(sys.argv[1], "rb"))["project"]["dependencies"], sep="\\n")
"""
START = "import sys; sys.path.insert(0, sys.argv.pop(1)); from synthgen.cli import main; main(prog_name='synthgen')"

sys.path.insert(0, str(CLONE))
from synthgen import environments, files  # noqa: E402

ENV = environments.isolated()


def main() -> int:
    bpy = sys.modules.get("bpy")
    blender = bpy.app.binary_path if bpy else None
    arguments = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else [] if blender else sys.argv[1:]
    if not arguments:
        print(__doc__, file=sys.stderr)
        return 2
    found = shutil.which("synthgen")
    command = [found] if found else [str(environment()), "-P", "-c", START, str(CLONE)]
    command += ["generate", *(["--blender", blender] if blender else []), *arguments]
    if os.name != "posix":
        return subprocess.call(command, env=ENV)
    if bpy and Path(bpy.app.tempdir).name.startswith("blender_"):
        shutil.rmtree(bpy.app.tempdir, ignore_errors=True)
    os.execve(command[0], command, ENV)  # frees this Blender's memory, and lets a farm's signals reach the job


def environment() -> Path:
    """The Python of an environment that has the dependencies."""
    recipe = (CLONE / "pyproject.toml").read_bytes() + f"{sys.platform} {platform.machine()}".encode()
    name = Path("environments", hashlib.sha256(recipe).hexdigest()[:16])
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "synthgen"
    if not os.environ.get("SYNTHGEN_CACHE") and (python := environments.python_in(usual / name)).exists():
        return python  # though this node may not be able to write there
    return environments.ready(files.cache_folder(usual) / name, _build)


def _build(home: Path) -> None:
    print("Installing synthgen's dependencies. This happens once.", file=sys.stderr, flush=True)
    for python in filter(None, [sys.executable, *map(shutil.which, PYTHONS)]):
        listed = subprocess.run([python, "-c", LIST, CLONE / "pyproject.toml"], env=ENV, capture_output=True, text=True)
        make = [python, "-m", "venv", "--clear", str(home)]
        if not listed.returncode and not subprocess.run(make, env=ENV, capture_output=True).returncode:
            install = [str(environments.python_in(home)), "-m", "pip", "install", "--quiet"]
            if subprocess.call([*install, *listed.stdout.splitlines()], env=ENV):
                sys.exit("error: pip could not install the dependencies; see its message above")
            return
    sys.exit("error: found no Python 3.14 or later on the PATH that can make an environment")


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Exception:  # Blender would exit with 0
        traceback.print_exc()
        sys.exit(1)
