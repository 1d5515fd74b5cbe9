"""The weights that training starts from: fetched once from their publisher, and fitted to new classes."""

import http.client
import logging
import os
import tempfile
import urllib.request
from pathlib import Path

from torch import Tensor

from synthgen.assets import cache
from synthgen.detect import checkpoints
from synthgen.detect.checkpoints import Saved
from synthgen.detect.network import CLASSIC, Network
from synthgen.errors import InputError
from synthgen.files import write_whole

log = logging.getLogger(__name__)

CLASSIC_RELEASE = "https://github.com/ultralytics/yolov5/releases/download/v7.0"
OTHER_RELEASE = "https://github.com/ultralytics/assets/releases/download/v8.4.0"


def fetch(model: str) -> Path:
    """The COCO checkpoint of a model, from the cache if it is there."""
    path = cache.folder() / "weights" / f"{model}.pt"
    if path.exists():
        return path
    release = os.environ.get("SYNTHGEN_WEIGHTS_URL") or (CLASSIC_RELEASE if model in CLASSIC else OTHER_RELEASE)
    url = f"{release.rstrip('/')}/{path.name}"
    log.info("Downloading %s", url)
    try:
        with urllib.request.urlopen(url, timeout=20) as response, tempfile.TemporaryDirectory() as scratch:
            (trial := Path(scratch) / path.name).write_bytes(data := response.read())
            checkpoints.load(trial)  # a proxy's log-in page must not stay in the cache
    except (OSError, ValueError, http.client.HTTPException) as error:
        cause = "what came is not a checkpoint" if isinstance(error, InputError) else error
        raise InputError(
            f"the pretrained weights could not be downloaded from {url}: {cause}\n"
            f"Fetch that file on another machine and give it with --weights FILE, or put it at {path}. "
            "To train from random weights, which needs far more images and time, give --weights none."
        ) from error
    write_whole(path, data)
    return path


def transfer(saved: Saved, network: Network, source: Path) -> None:
    """Copy the whole body, and what fits of the head. A class keeps its weights if its name is the same."""
    head = f"model.{len(network.model) - 1}."
    shared = [(row, saved.names.index(name)) for row, name in enumerate(network.names) if name in saved.names]
    for key, value in network.state_dict().items():
        if not key.startswith(head) and not saved.fits(key, value):
            raise InputError(f"{source}: these weights of a {saved.model} do not fit the model {network.name}")
        old = saved.weights.get(key)
        if old is None or old.shape[1:] != value.shape[1:]:
            continue
        if key.startswith(head + "m."):  # each anchor has a box, an objectness and the classes
            rows = [(row, row) for row in range(5)] + [(5 + new, 5 + was) for new, was in shared]
            _copy_rows(old.unflatten(0, (3, -1)).transpose(0, 1), value.unflatten(0, (3, -1)).transpose(0, 1), rows)
        elif key.startswith(head + "cv3.") and key.split(".")[4:-1] == ["2"]:
            _copy_rows(old, value, shared)
        elif old.shape == value.shape:
            value.copy_(old)
    if network.classic != (saved.model in CLASSIC):
        log.info("%s has another kind of head than %s, so only its body is used", source, network.name)


def _copy_rows(old: Tensor, new: Tensor, rows: list[tuple[int, int]]) -> None:
    for to, origin in rows:
        new[to] = old[origin]
