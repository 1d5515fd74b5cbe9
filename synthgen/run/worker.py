"""What runs in a worker. Its heavy imports wait until Blender has been started, so that the two overlap."""

import pickle
from pathlib import Path
from typing import TYPE_CHECKING, Any

from synthgen.blender import channel
from synthgen.blender.client import Launch, Server

if TYPE_CHECKING:
    from synthgen.dataset.sample import Sample
    from synthgen.frame import Frame
    from synthgen.run.studio import Studio
    from synthgen.scene import Scene

_server: Server | None = None
_studio: "Studio"


def main() -> None:
    channel.serve(channel.connect(), lambda function, *arguments: function(*arguments), _stop)


def _stop() -> None:
    if _server is not None:
        _server.close()


def start(launch: Launch, job: bytes) -> dict[str, str]:
    """`job` is the pickled scenario and library, which need those imports."""
    global _server, _studio
    _stop()
    _server = Server(launch)
    from synthgen.run.studio import Studio

    scenario, assets = pickle.loads(job)
    _studio = Studio(scenario, assets, _server)
    return _server.greet()


def sample(index: int) -> "Sample":
    return _studio.sample(index)


def render(scene: "Scene") -> "Frame":
    return _studio.renderer.finish(_studio.renderer.draft(scene))


def save(task: tuple[Path, str, int]) -> Path:
    return _studio.save(*task)


def prepare(task: tuple[str, str | None]) -> Any:
    """A model's key in the cache, or the error that says what is wrong with it."""
    from synthgen.assets.formats import prepare_file
    from synthgen.errors import InputError

    try:
        return prepare_file(Path(task[0]), task[1])
    except InputError as error:
        return error
