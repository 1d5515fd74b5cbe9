"""What this machine can render and train with, and how to mend what it lacks."""

import platform
from contextlib import closing
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from synthgen import __version__
from synthgen.assets import cache
from synthgen.blender import client
from synthgen.blender.client import Launch, NoContext, Server
from synthgen.errors import BlenderError
from synthgen.run import machine

SOFTWARE = ("llvmpipe", "softpipe", "swiftshader")
EXTRAS = {"train": ("torch", "ultralytics"), "ray": ("ray",), "step": ("cascadio",)}


@dataclass
class Diagnosis:
    findings: dict[str, str] = field(default_factory=dict)
    can_render: bool = False

    def __str__(self) -> str:
        return "\n".join(f"{name:<10}" + text.replace("\n", "\n" + " " * 10) for name, text in self.findings.items())


def doctor(blender: str | Path | None = None) -> Diagnosis:
    """Start Blender, and ask it what it has."""
    result = Diagnosis({"synthgen": f"{__version__}, Python {platform.python_version()}, {platform.platform()}"})
    try:
        result.findings |= _blender(client.find(blender))
        result.can_render = True
    except BlenderError as error:
        result.findings["Blender"] = str(error)
    result.findings["Cores"] = f"{machine.cores()}, and memory for {machine.memory() // machine.WORKER_BYTES} workers"
    result.findings["Cache"] = str(cache.folder())
    for extra, packages in EXTRAS.items():
        try:
            result.findings[extra] = ", ".join(f"{name} {metadata.version(name)}" for name in packages)
        except metadata.PackageNotFoundError:
            result.findings[extra] = f"not installed: pip install 'synthgen[{extra}]'"
    return result


def _blender(executable: str | None) -> dict[str, str]:
    with (
        closing(Server(Launch("cycles", executable))) as cycles,
        closing(Server(Launch("raster", executable))) as raster,
    ):
        about, cards = cycles.greet(), cycles.ask("find_gpu")
        found = {"Blender": f"{about['blender']}, from {executable or 'the bpy module'}"}
        try:
            gl = raster.greet()
            found["OpenGL"] = gl["driver"]
            found["GPU"] = gl["device"]
            if any(name in gl["device"].lower() for name in SOFTWARE):
                found["GPU"] = f"none: the raster engine draws on the CPU, with {gl['device']}"
                found["GPU"] += "\nIf this machine has a card, install its maker's driver, with EGL."
        except NoContext:
            found["OpenGL"] = f"none, so only Cycles can render, which is far slower.\n{client.INSTALL_GL}"
    found["Cycles"] = (
        f"on {', '.join(cards) or 'the CPU'}, with{'' if about['denoiser'] == 'yes' else 'out'} a denoiser"
    )
    return found
