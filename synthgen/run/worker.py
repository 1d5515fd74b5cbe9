"""What runs in a worker. Its heavy imports wait until Blender has been started, so that the two overlap."""

import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from synthgen.blender import channel, client
from synthgen.blender.child import GRACE
from synthgen.blender.client import Launch, Server

if TYPE_CHECKING:
    from synthgen.dataset.sample import Sample
    from synthgen.dataset.writing import Packed
    from synthgen.frame import Frame
    from synthgen.run.studio import Studio
    from synthgen.scene import Scene

_server: Server | None = None
_studio: Studio


def main(parent: int) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if os.name == "posix":
        threading.Thread(target=_follow, args=[parent], daemon=True).start()
    channel.serve(channel.connect(), lambda function, *arguments: function(*arguments), _stop)


def _follow(parent: int) -> None:
    """End when the parent does, even while waiting for a Blender that hangs."""
    while os.getppid() == parent:
        time.sleep(0.2)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
    time.sleep(GRACE)
    os.killpg(0, signal.SIGKILL)


def _stop() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if _server is not None:
        _server.close()


def start(launch: Launch, job: bytes) -> dict[str, str]:
    """`job` is the pickled scenario and library, which need those imports."""
    global _server, _studio
    _server = Server(replace(launch, executable=client.find(launch.executable)))  # this may be another machine
    from synthgen.run.studio import Studio

    scenario, assets = pickle.loads(job)
    _studio = Studio(scenario, assets, _server)
    return _server.greet()


def each(function: Callable[[Any], Any], items: list[Any]) -> list[Any]:
    return [function(item) for item in items]


def sample(index: int) -> Sample:
    return _studio.sample(index)


def render(scene: Scene) -> Frame:
    return _studio.renderer.finish(_studio.renderer.draft(scene))


def pack(fingerprint: str, index: int) -> Packed:
    """An image's files, encoded. The main process writes them, so a worker needs no disk in common with it."""
    from synthgen.dataset import writing
    from synthgen.sampling.streams import Streams
    from synthgen.spec.distributions import draw_whole

    scenario = _studio.scenario
    quality = draw_whole(scenario.image.quality, Streams(scenario.seed, index)("quality"))
    return writing.pack(_studio.sample(index, fingerprint), scenario.image.format, quality)


def prepare(task: tuple[str, str | None]) -> Any:
    """A model's key in the cache, or the error that says what is wrong with it."""
    from synthgen.assets.formats import prepare_file
    from synthgen.errors import InputError

    try:
        return prepare_file(Path(task[0]), task[1])
    except InputError as error:
        return error
