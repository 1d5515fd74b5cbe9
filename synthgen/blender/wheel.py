"""Blender's `bpy` wheel. It is built for an older Python than ours, so it gets an environment of its own."""

import logging
import os
import platform
import subprocess
import sys
from functools import partial
from pathlib import Path

import platformdirs
import uv

from synthgen import environments
from synthgen.errors import BlenderError
from synthgen.files import cache_folder, writing_to

log = logging.getLogger(__name__)

VERSION, PYTHON = "5.3", "3.13"
PLATFORMS = {("linux", "x86_64"), ("darwin", "arm64"), ("win32", "AMD64"), ("win32", "ARM64")}
OTHER_BLENDERS = (
    "Install Blender 3.4 or later (on Debian or Ubuntu: sudo apt install blender python3-numpy), and name it with "
    "--blender or the environment variable SYNTHGEN_BLENDER."
)


def is_published() -> bool:
    return (sys.platform, platform.machine()) in PLATFORMS


def python() -> Path:
    """A Python that has `bpy`. The first call installs it."""
    # With synthgen's own environment, it reaches every image and node that has that, and is removed with it.
    home = Path(sys.prefix, "share", "synthgen", f"bpy-{VERSION}")
    if not environments.python_in(home).exists() and not os.access(sys.prefix, os.W_OK):
        home = cache_folder(platformdirs.user_cache_path("synthgen")) / "environments" / home.name
    with writing_to(home):
        return environments.ready(home, partial(_build, home.parent))


def _build(parent: Path, home: Path) -> None:
    log.info("Installing Blender %s in %s. This happens once.", VERSION, parent)
    # uv takes the machine's Python of that version, pyenv's too, or else downloads one. pip knows the user's index.
    env = environments.isolated() | {"PYENV_VERSION": PYTHON, "UV_PYTHON_INSTALL_DIR": str(parent / "python")}
    make = [uv.find_uv_bin(), "run", "--no-project", "--python", PYTHON, "--module", "venv", str(home)]
    fill = [str(environments.python_in(home)), "-m", "pip", "install", "--quiet", f"bpy=={VERSION}.*"]
    for command in (make, fill):
        done = subprocess.run(command, env=env, cwd=home.parent, capture_output=True, text=True, errors="replace")
        if done.returncode:
            said = (done.stdout + done.stderr).strip()[-1500:]
            raise BlenderError(f"Blender {VERSION} could not be installed:\n{said}\n{OTHER_BLENDERS}")
