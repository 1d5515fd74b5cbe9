"""Worker processes. They are plain subprocesses, so a script needs no `__main__` guard and a notebook works."""

import os
import queue
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self, TypeVar

import psutil

from synthgen.blender.child import Child, Died

T = TypeVar("T")
WORKER_BYTES = 700 * 2**20
BOOT = "import sys; sys.path[:] = sys.argv[1:]; from synthgen.run.worker import main; main()"
# Each worker keeps to one core, and to memory that it has already been given, which saves page faults.
SETTINGS = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1") | {
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(64 * 2**20),
}


def cores() -> int:
    """Those that this process may use, within a container's quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = Path("/sys/fs/cgroup/cpu.max")
    quota, period = limit.read_text().split() if limit.exists() else ("max", "1")
    return count if quota == "max" else max(min(count, round(int(quota) / int(period))), 1)


def default_size(each: int = WORKER_BYTES) -> int:
    return max(min(cores(), psutil.virtual_memory().available // each), 1)


class Pool:
    """Calls module-level functions in workers. A worker that dies is replaced, and its call made once more."""

    def __init__(self, size: int) -> None:
        self._workers = [self._start() for _ in range(size)]
        self._idle: queue.SimpleQueue[int] = queue.SimpleQueue()
        for number in range(size):
            self._idle.put(number)
        self._threads = ThreadPoolExecutor(size)
        self._setup: tuple[Any, ...] | None = None
        self._closed = False

    def _start(self) -> Child:
        return Child("A worker", [sys.executable, "-P", "-c", BOOT, *sys.path], os.environ | SETTINGS)

    def set_up(self, function: Callable[..., T], *arguments: Any) -> list[T]:
        """Make a call in every worker, and later in any that replaces one."""
        self._setup = function, *arguments
        calls = [self._threads.submit(worker.ask, function, *arguments) for worker in self._workers]
        for call in calls:
            call.exception()  # all must be over before a failure lets the caller try something else
        return [call.result() for call in calls]

    def map(self, function: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
        """The results in order. It keeps only a few calls ahead of the reader."""
        ahead: deque[Future[T]] = deque()
        for item in items:
            ahead.append(self._threads.submit(self._call, function, item))
            while ahead and (len(ahead) > 8 * len(self._workers) or ahead[0].done()):
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()

    def _call(self, function: Callable[[Any], T], item: Any) -> T:
        number = self._idle.get()
        try:
            return self._workers[number].ask(function, item)
        except Died:
            if self._closed:
                raise
            self._workers[number].close(0)
            self._workers[number] = self._start()
            if self._setup:
                self._workers[number].ask(*self._setup)
            return self._workers[number].ask(function, item)
        finally:
            self._idle.put(number)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.close()
        self._threads.shutdown()
