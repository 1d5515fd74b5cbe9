"""Timing a command, and watching its workers' memory."""

import contextlib
import subprocess
import sys
import tempfile
import time

import psutil

SYNTHGEN = [sys.executable, "-m", "synthgen"]


def watch(command: list) -> tuple[float, float]:
    """The seconds that it took, and the most megabytes that a worker and its Blender held at once."""
    with tempfile.TemporaryFile("w+") as log:
        started, most = time.perf_counter(), 0
        process = subprocess.Popen([str(word) for word in command], stdout=log, stderr=log)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error, subprocess.TimeoutExpired):
                for worker in psutil.Process(process.pid).children():
                    most = max(most, sum(one.memory_info().rss for one in (worker, *worker.children())))
                process.wait(0.5)  # which polls, so a time may be up to 0.05 s too long
        if process.returncode:
            log.seek(0)
            sys.exit(log.read())
        return time.perf_counter() - started, most / 2**20
