"""Finding Blender, and starting the server in it."""

import os
import shutil
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from synthgen.blender import wheel
from synthgen.blender.child import Child, Died
from synthgen.environments import isolated
from synthgen.errors import BlenderError, InputError
from synthgen.files import scratch_folder, writing_to

SERVER = Path(__file__).parent / "server" / "main.py"
INSTALL_GL = "On Debian or Ubuntu: sudo apt install libegl1 libegl-mesa0 libgl1-mesa-dri"
INSTALL_LIBRARIES = (
    "On Debian or Ubuntu: sudo apt install libx11-6 libxrender1 libxfixes3 libxi6 libxext6 libxkbcommon0 libsm6 "
    "libice6 libgl1"
)


class NoContext(BlenderError):
    """Blender runs, but has no OpenGL."""


def find(executable: str | Path | None = None, *, install: bool = True) -> str | None:
    """The path of the executable to use, or None for the `bpy` module, which `install` makes ready now."""
    if named := executable or os.environ.get("SYNTHGEN_BLENDER"):
        path = Path(named).expanduser()
        found = shutil.which(path / "Contents/MacOS/Blender" if path.suffix == ".app" else path) or shutil.which(named)
        if found is None:
            raise InputError(f"{named}: no such program; give the path of Blender's executable")
    elif wheel.is_published():
        if install:  # here, where the user is told, and before any worker's time limit runs
            wheel.python()
        return None
    elif (found := shutil.which("blender")) is None:
        raise BlenderError(f"This machine has no `bpy` wheel, and no `blender` on the PATH. {wheel.OTHER_BLENDERS}")
    return str(Path(found).absolute())


@dataclass(frozen=True)
class Launch:
    """How to start a server."""

    role: str  # raster, cycles or importer
    executable: str | None = None
    threads: int = 1


class Server(Child):
    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        # On a software driver, one process a core beats the driver's own threads.
        env = isolated() | {"LP_NUM_THREADS": str(launch.threads if launch.threads > 1 else 0)}
        if launch.executable:
            # A distribution's Blender takes the first Python on the PATH for its own, which may be a virtual one.
            env["PATH"] = os.pathsep.join([str(Path(launch.executable).parent), os.defpath, env.get("PATH", "")])
            options = ["--background", "--factory-startup", "--disable-autoexec", "-noaudio"]
            command = [launch.executable, *options, "--threads", str(launch.threads), "--python", str(SERVER)]
        else:
            command = [str(wheel.python()), "-P", str(SERVER)]
        with ExitStack() as stack:
            # Blender leaves its temporary folder and a crash report behind when it dies, so they go in one of ours.
            with writing_to(Path("the temporary folder")):
                scratch = stack.enter_context(scratch_folder(Path(tempfile.gettempdir()), 0o700))
            env |= dict.fromkeys(["TMPDIR", "TMP", "TEMP"], str(scratch))
            super().__init__("Blender", [*command, "--", launch.role, str(launch.threads)], env)
            self._scratch = stack.pop_all()

    def close(self) -> None:
        super().close()
        self._scratch.close()

    def greet(self) -> dict[str, str]:
        """Wait for it to start. Returns its version and what it draws with."""
        try:
            return self.ask("greet")
        except Died as error:
            if self.process.returncode in (-9, -15):  # stopped from outside, which says nothing about this Blender
                raise
            if self._ready and self.launch.role == "raster":  # Blender aborts when it cannot have a context
                raise NoContext(f"Blender could not open an OpenGL context. {INSTALL_GL}\n{error}") from error
            hints = {
                "cannot open shared object": INSTALL_LIBRARIES,
                "'numpy'": "Install python3-numpy for this Blender.",
            }
            hint = "".join(f"\n{hint}" for sign, hint in hints.items() if sign in str(error))
            raise BlenderError(
                f"{self.launch.executable or 'The bpy module'} would not start. {error}{hint}"
            ) from error
