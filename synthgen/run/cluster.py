"""Workers on a Ray cluster. Each actor owns a worker like a local one, and so one Blender."""

import logging
import math
import os
import socket
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from synthgen import __version__
from synthgen.assets.library import Library
from synthgen.blender.child import Child, Died
from synthgen.errors import BlenderError, InputError, SynthgenError
from synthgen.run import crew, shipping
from synthgen.run.pool import start_here
from synthgen.sampling import sampler

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
try:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
except ModuleNotFoundError as error:
    raise SynthgenError("rendering on a cluster needs Ray: pip install 'synthgen[ray]'") from error


@contextmanager
def connect(address: str, assets: Library) -> Iterator[Cluster]:
    """A connection that the caller has made already is used, and left open."""
    with ExitStack() as stack:
        if not ray.is_initialized():
            try:
                if address != "auto":  # Ray itself would go on trying for many minutes
                    if ":" not in address:
                        raise ValueError("expected HOST:PORT, or `auto`")
                    host, _, port = address.removeprefix("ray://").rpartition(":")
                    socket.create_connection((host.strip("[]"), int(port)), 10).close()
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False, configure_logging=False)
            except (OSError, ValueError, RuntimeError, OverflowError) as error:
                raise InputError(f"{address}: cannot join a Ray cluster there: {error}") from error
            stack.callback(ray.shutdown)
        yield Cluster(assets)


class Cluster:
    def __init__(self, assets: Library) -> None:
        self.cargo = shipping.Cargo(assets)
        self.assets = self.cargo.assets
        self.loading: dict[str, threading.Lock] = defaultdict(threading.Lock)  # one actor loads each node
        self.stocked: set[str] = set()
        self._started: set[int] = set()
        places = []
        for node in (node for node in ray.nodes() if node["Alive"]):
            cores, cards = (int(node["Resources"].get(kind, 0)) for kind in ("CPU", "GPU"))
            # Ray counts in ten-thousandths, and gives each share from one card.
            share = 10_000 // math.ceil(cores / cards) / 10_000 if cores and cards else 0
            places += [(core, node["NodeID"], share) for core in range(cores)]
        if not places:
            raise InputError("the Ray cluster has no node with a CPU; start its worker nodes first")
        self.places = sorted(places)  # so that a few workers spread over the nodes

    def start(self, number: int) -> Remote:
        _, node, share = self.places[number]
        where = NodeAffinitySchedulingStrategy(node, soft=True)  # any other will do once this one is gone
        actor = _Actor.options(num_cpus=1, num_gpus=share, scheduling_strategy=where).remote()
        again = number in self._started
        self._started.add(number)
        return Remote(self, actor, again)


class Remote:
    """The driver's end of an actor. The first request waits for it, and sends the assets that its node lacks."""

    def __init__(self, cluster: Cluster, actor: Any, replaces: bool) -> None:
        self._cluster, self._actor, self._replaces, self._ready = cluster, actor, replaces, False

    def ask(self, *request: Any) -> Any:
        if not self._ready:
            node = self._call("start", (__version__, sampler.VERSION))
            with self._cluster.loading[node]:
                if self._replaces or node not in self._cluster.stocked:
                    sources = self._cluster.cargo.sources()
                    for parcel in shipping.parcels(sources, self._call("ask", shipping.lacking, list(sources))):
                        self._call("ask", shipping.unpack, parcel)
                    self._cluster.stocked.add(node)
            self._ready = True
        return self._call("ask", *request)

    def _call(self, method: str, *arguments: Any) -> Any:
        try:
            error, value = ray.get(self._actor.call.remote(method, *arguments))
        except ray.exceptions.RayError as lost:
            raise Died(f"A Ray actor or its node was lost: {lost}") from lost
        if error:
            raise error
        return value

    def kill(self) -> None:
        ray.kill(self._actor)  # its worker notices, and ends its Blender

    interrupt = kill

    def close(self) -> None:
        if self._ready:
            with suppress(ray.exceptions.RayError):
                ray.get(self._actor.call.remote("close"), timeout=10)
        self.kill()


class Host:
    """What runs in an actor."""

    worker: Child

    def call(self, method: str, *arguments: Any) -> tuple[SynthgenError | None, Any]:
        """Our errors are returned, as Ray would wrap them in its own."""
        try:
            return None, getattr(self, method)(*arguments)
        except SynthgenError as error:
            return error, None

    def start(self, version: tuple[str, int]) -> str:
        if version != (own := (__version__, sampler.VERSION)):
            raise BlenderError(f"{socket.gethostname()} has synthgen and sampler {own}, and the driver {version}")
        if not ray.get_gpu_ids():  # the node's cards belong to others
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        self.worker = start_here(0)
        return ray.get_runtime_context().get_node_id()

    def ask(self, *request: Any) -> Any:
        return self.worker.ask(*request)

    def close(self) -> None:
        self.worker.close()
        crew.sweep()


_Actor: Any = ray.remote(Host)
