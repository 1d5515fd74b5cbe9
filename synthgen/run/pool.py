"""Worker processes. They are plain subprocesses, so a script needs no `__main__` guard and a notebook works."""

import atexit
import itertools
import logging
import os
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

from synthgen.blender.child import GRACE, Child, Died
from synthgen.errors import BlenderError, InputError, SynthgenError
from synthgen.run import worker as calls
from synthgen.run.machine import cores, default_size

__all__ = ["Patience", "Pool", "Worker", "cores", "default_size", "start_here"]

log = logging.getLogger("synthgen")
ATTEMPTS = 3  # at a call, and at starting a worker
STARTING = 300  # seconds in which a worker must be ready
TICK = 0.25
BATCH_SECONDS, BATCH_ITEMS = 0.1, 32  # quick calls go out together, so that the messages cost little
BOOT = "import sys; sys.path[:] = sys.argv[2:]; from synthgen.run.worker import main; main(int(sys.argv[1]))"
# Each worker keeps to one core, and to memory that it has already been given, which saves page faults.
SETTINGS = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1") | {
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(64 * 2**20),
}


class Worker(Protocol):
    """A `Child`, or its like on another machine."""

    def ask(self, *request: Any) -> Any: ...
    def interrupt(self) -> None: ...
    def kill(self) -> None: ...
    def close(self) -> None: ...


def start_here(number: int, gpus: Sequence[str] = ()) -> Child:
    card = {"CUDA_VISIBLE_DEVICES": gpus[number % len(gpus)]} if gpus else {}
    command = [sys.executable, "-P", "-c", BOOT, str(os.getpid()), *map(str, sys.path)]
    return Child("A worker", command, os.environ | SETTINGS | card, leader=True)


@dataclass
class Patience:
    """How long a call may take before its worker counts as hung."""

    seconds: float = 1800
    learns: bool = False  # then `seconds` holds only until a call has finished
    slowest: float = 0

    def limit(self, attempt: int) -> float:
        if not self.learns:
            return self.seconds
        return (max(60, 20 * self.slowest) if self.slowest else self.seconds) * 2**attempt


@dataclass(order=True)
class _Task:
    first: int  # its first item's place among them all; the earliest task goes first
    items: list[Any] = field(compare=False)
    function: Callable[[Any], Any] = field(compare=False)
    then: Callable[[Any], Any] = field(compare=False)
    results: queue.SimpleQueue[Any] = field(compare=False)  # of (task, its values), or an error that ends the whole map
    attempt: int = field(default=0, compare=False)


@dataclass
class _Seat:
    number: int
    worker: Worker | None = None
    time_left: float | None = None  # while it is busy


class Pool:
    """Calls module-level functions in workers. One that dies or hangs is replaced, and its call goes to any other.

    `setup` is each worker's first call, and `mend` runs here before a worker is replaced. A thread tends each worker.
    """

    def __init__(
        self,
        size: int,
        start: Callable[[int], Worker] = start_here,
        setup: tuple[Any, ...] | None = None,
        patience: Patience | None = None,
        mend: Callable[[], None] = lambda: None,
    ) -> None:
        self._start, self._setup, self._patience, self._mend = start, setup, patience or Patience(), mend
        self._tasks: queue.PriorityQueue[_Task] = queue.PriorityQueue()
        self._greetings: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._closed, self._owner, self._retired = threading.Event(), os.getpid(), itertools.count(1)
        self._proven, self._item_seconds = False, BATCH_SECONDS
        self._seats = [_Seat(number) for number in range(size)]
        self._threads = [threading.Thread(target=self._tend, args=[seat], daemon=True) for seat in self._seats]
        atexit.register(self.close)  # later, a dropped generator would wait for threads that can no longer run
        for thread in (*self._threads, threading.Thread(target=self._watch, daemon=True)):
            thread.start()

    def greeting(self) -> Any:
        """What `setup` returned in the first worker to be ready. It raises if none can be."""
        if isinstance(greeting := self._greetings.get(), Exception):
            raise greeting
        return greeting

    def map[T](self, function: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
        """The results in order. It keeps only a few calls ahead of the reader."""
        for _, outcome in self._run(function, items, lambda value: (value,), ordered=True):
            if isinstance(outcome, SynthgenError):
                raise outcome
            yield outcome[0]

    def outcomes[T](
        self, function: Callable[[Any], T], items: Iterable[Any], then: Callable[[T], Any]
    ) -> Iterator[tuple[Any, Any]]:
        """Each item as it finishes, with `then` of its result, or with the error of its last attempt."""
        return self._run(function, items, then, ordered=False)

    def _run(self, function: Any, items: Iterable[Any], then: Any, ordered: bool) -> Iterator[tuple[Any, Any]]:
        results: queue.SimpleQueue[Any] = queue.SimpleQueue()
        rest, sent, given, waiting = iter(items), 0, 0, {}
        while True:
            size = min(int(BATCH_SECONDS / self._item_seconds), BATCH_ITEMS, 1 + given // 8) or 1
            while sent - given < 4 * size * len(self._seats) and (batch := list(itertools.islice(rest, size))):
                self._tasks.put(_Task(sent, batch, function, then, results))
                sent += len(batch)
            if given == sent:
                return
            if isinstance(result := results.get(), Exception):
                raise result
            task, values = result
            waiting[task.first if ordered else given] = list(zip(task.items, values))
            while given in waiting:
                yield from (ready := waiting.pop(given))
                given += len(ready)

    def _tend(self, seat: _Seat) -> None:
        failures = 0
        while not self._closed.is_set():
            try:
                seat.worker = self._start(seat.number)
                greeting = self._ask(seat, STARTING, *self._setup) if self._setup else None
                if not self._proven:
                    self._proven = True
                    self._greetings.put(greeting)
                failures = 0
                while self._work(seat, self._tasks.get()):
                    pass
            except Exception as error:
                failures += 1
                # What no worker has ever got past will not go away, unless it was a kill.
                if failures == ATTEMPTS or not (self._proven or isinstance(error, Died)):
                    self._dismiss(seat)
                    return self._retire(error)
            self._dismiss(seat)
            if not self._closed.is_set():
                with suppress(SynthgenError):  # the next attempt will show what is still wrong
                    self._mend()

    def _dismiss(self, seat: _Seat) -> None:
        worker, seat.worker = seat.worker, None
        if worker is not None:
            worker.close()

    def _retire(self, error: Exception) -> None:
        if next(self._retired) < len(self._seats):
            if self._proven and not self._closed.is_set():
                log.warning("warning: going on with one worker fewer: %s", error)
            return
        self._greetings.put(error)
        while (task := self._tasks.get()).items:
            task.results.put(error)

    def _work(self, seat: _Seat, task: _Task) -> bool:
        """Returns whether the worker is fit for more."""
        if self._closed.is_set():
            return False
        began = time.monotonic()
        try:
            values = self._ask(seat, self._patience.limit(task.attempt), calls.each, task.function, task.items)
        except Exception as error:
            self._failed(task, error)
            return isinstance(error, InputError)
        seconds = time.monotonic() - began
        self._patience.slowest = max(self._patience.slowest, seconds)
        self._item_seconds += (seconds / len(task.items) - self._item_seconds) / 4
        try:
            task.results.put((task, [task.then(value) for value in values]))
        except Exception as error:
            task.results.put(error)
        return True

    def _failed(self, task: _Task, error: Exception) -> None:
        passing = isinstance(error, Died) or type(error) is SynthgenError  # a crash, of Blender or of our code
        if self._closed.is_set() or not (passing or isinstance(error, InputError)):
            task.results.put(error)
        elif len(task.items) == 1 and (not passing or task.attempt + 1 == ATTEMPTS):
            task.results.put((task, [error]))
        else:
            if passing:
                log.warning("warning: restarting a worker. %s", _gist(error))
            attempt = task.attempt + (len(task.items) == 1)  # in a batch, nobody knows which item was to blame
            for place, item in enumerate(task.items, task.first):
                self._tasks.put(replace(task, first=place, items=[item], attempt=attempt))

    def _ask(self, seat: _Seat, limit: float, *request: Any) -> Any:
        assert seat.worker is not None
        seat.time_left = limit
        try:
            if self._closed.is_set():
                raise BlenderError("The workers were stopped")
            return seat.worker.ask(*request)
        except Died as error:
            if seat.time_left < 0:
                raise Died(f"Blender gave no answer in {limit:g} s") from error
            raise
        finally:
            seat.time_left = None

    def _watch(self) -> None:
        """Time is counted in ticks, so that a job that the scheduler suspends does not wake up late."""
        while not self._closed.wait(TICK):
            for seat in self._seats:
                if (left := seat.time_left) is not None and (worker := seat.worker) is not None:
                    seat.time_left = left - TICK
                    if left < TICK:
                        (worker.kill if left < -GRACE else worker.interrupt)()

    def close(self) -> None:
        if self._closed.is_set() or os.getpid() != self._owner:  # a forked copy must leave the workers alone
            return
        self._closed.set()
        atexit.unregister(self.close)
        for _ in self._seats:
            self._tasks.put(_Task(-1, [], id, id, queue.SimpleQueue()))
        for stop, patience in (("interrupt", GRACE), ("kill", 30)):
            for seat in self._seats:
                if seat.time_left is not None and (worker := seat.worker) is not None:
                    getattr(worker, stop)()
            deadline = time.monotonic() + patience
            for thread in set(self._threads) - {threading.current_thread()}:
                thread.join(max(deadline - time.monotonic(), 0))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _gist(error: Exception) -> str:
    lines = str(error).strip().splitlines()
    return " ".join(lines if len(lines) < 3 else [lines[0], lines[-1]])
