"""The cores, memory and graphics cards that this job was given."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

WORKER_BYTES = 850 * 2**20
MEMBERSHIP = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")


def cores() -> int:
    """Those that this process may run on, within the quota of its container or job."""
    counts = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for limit in (*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")):
        counts.append(round(limit[0] / limit[1]))
    return max(min(counts), 1)


def memory() -> int:
    """The bytes that are free, within the limit of its container or job."""
    limits = [*_limits("", "memory.max"), *_limits("", "memory.high"), *_limits("memory", "memory.limit_in_bytes")]
    return min([psutil.virtual_memory().available, *(limit[0] for limit in limits)])


def default_size(each: int = WORKER_BYTES) -> int:
    return max(min(cores(), memory() // each), 1)


def gpus() -> list[str]:
    """NVIDIA's cards, as CUDA_VISIBLE_DEVICES names them."""
    if (given := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return given.replace(",", " ").split()
    with suppress(OSError, subprocess.SubprocessError):
        query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        return subprocess.run(query, capture_output=True, text=True, check=True, timeout=20).stdout.split()
    return []


def _limits(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in these files, in this process's cgroup and each above it. Version 2's controller has no name."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []:
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            for group in (own := Path(path.lstrip("/")), *own.parents):
                with suppress(OSError):
                    words = " ".join((CGROUPS / controller / group / name).read_text() for name in names).split()
                    if words[0].isdecimal():  # "max" and -1 mean none
                        yield [int(word) for word in words]
