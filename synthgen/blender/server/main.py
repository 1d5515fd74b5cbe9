"""The script that Blender runs: `main.py -- ROLE THREADS`."""

import contextlib
import ctypes
import importlib
import importlib.util
import os
import signal
import sys
from pathlib import Path
from typing import Any

OLDEST = (3, 4)
PR_SET_PDEATHSIG = 1


def _load_package() -> None:
    """By its path: the folder that holds it may also hold another Python's numpy."""
    spec = importlib.util.spec_from_file_location("synthgen", Path(__file__).parents[2] / "__init__.py")
    assert spec and spec.loader
    sys.modules["synthgen"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["synthgen"])


def _load_blender(threads: int) -> Any:
    """The module sizes its thread pool by the cores that it first sees, and uses that beyond a scene's own limit."""
    if sys.platform != "linux":
        return importlib.import_module("bpy")
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[os.getpid() % (max(len(cores) - threads, 0) + 1) :][:threads])
    bpy = importlib.import_module("bpy")
    for thread in Path("/proc/self/task").iterdir():
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread.name), cores)
    return bpy


def main(role: str, threads: str) -> None:
    bpy = _load_blender(int(threads))
    if bpy.app.version < OLDEST:
        sys.exit(f"This is Blender {bpy.app.version_string}, and synthgen needs 3.4 or later.")
    if sys.platform == "linux":  # in the middle of a render, it would not notice that its parent has died
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    _load_package()
    from synthgen.blender import channel

    module = importlib.import_module(f"synthgen.blender.server.{role}")
    bpy.context.scene.render.threads_mode, bpy.context.scene.render.threads = "FIXED", int(threads)
    replies = channel.connect()

    def serve(*_: Any) -> None:
        worker = module.start()

        def answer(method: str, *arguments: Any) -> Any:
            if method == "greet":
                return {"blender": bpy.app.version_string, **worker.describe()}
            return getattr(worker, method)(*arguments)

        channel.serve(replies, answer)

    if role != "raster":
        serve()
    # Before 5.2, background mode has a GPU context only while an engine that asks for one is rendering.
    names = {
        "bl_idname": "SYNTHGEN",
        "bl_label": "synthgen",
        "bl_use_gpu_context": True,
        "render": lambda s, d: serve(),
    }
    bpy.utils.register_class(type("Engine", (bpy.types.RenderEngine,), names))
    render = bpy.context.scene.render
    render.engine, render.resolution_x, render.resolution_y = "SYNTHGEN", 4, 4
    bpy.ops.render.render()
    sys.exit(1)


if __name__ == "__main__":
    main(*sys.argv[sys.argv.index("--") + 1 :])
