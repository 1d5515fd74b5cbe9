"""The parent's end of a child process that answers requests."""

import contextlib
import os
import pickle
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from synthgen.blender.channel import READY, send
from synthgen.errors import BlenderError, SynthgenError
from synthgen.files import writing_to

PIPE_BYTES = 2**20  # the most that Linux gives; a frame then crosses in two goes
GRACE = 2  # seconds between asking a child to stop and killing it


class Died(BlenderError):
    """The child is gone."""


class Child:
    """It starts at once, and the first request waits for it."""

    def __init__(self, name: str, command: list[str], env: dict[str, str], *, leader: bool = False) -> None:
        """A `leader` has a process group of its own, so that it can be killed with all that it started."""
        self.name, self._ready, self._leader = name, False, leader and os.name == "posix"
        with writing_to(Path("the temporary folder")):
            self._log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - it lives as long as the child
        try:
            # In a group of its own, Ctrl-C reaches only the parent, which then ends its children in good order. A
            # session of its own would also escape `nice` on Linux.
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                env=env,
                process_group=0 if self._leader else None,
            )
        except OSError as error:
            self._log.close()
            raise BlenderError(f"{command[0]}: cannot be started: {error.strerror}") from error
        assert self.process.stdin and self.process.stdout
        self._requests, self._replies = self.process.stdin, self.process.stdout
        with contextlib.suppress(ImportError, AttributeError, OSError):  # Linux alone, and within the user's quota
            import fcntl

            for pipe in (self._requests, self._replies):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, PIPE_BYTES)

    def ask(self, *request: Any) -> Any:
        try:
            while not self._ready:
                if not (line := self._replies.readline()):
                    raise EOFError
                self._ready = line == READY
                self._log.write(b"" if self._ready else line)
            send(self._requests, request)
            outcome, value = pickle.load(self._replies)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError) as error:
            raise Died(f"{self.name} stopped{self._last_words()}") from error
        self._log.truncate(self._log.seek(0))  # or a long run's warnings would fill the disk
        if outcome == "done":
            return value
        raise value if outcome == "error" else SynthgenError(f"{self.name} failed:\n{value}")

    def _last_words(self) -> str:
        if self._log.closed:
            return ""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(GRACE)
        self._log.seek(max(self._log.seek(0, 2) - 1500, 0))
        said = self._log.read().decode(errors="replace").strip()
        how = ", killed, perhaps for lack of memory" if self.process.returncode == -9 else ""
        return f" with exit code {self.process.returncode}{how}" + (f":\n{said}" if said else "")

    def interrupt(self) -> None:
        """Ask it to stop. Any thread may, and the one that waits for a reply then gets `Died`."""
        self.process.terminate()

    def kill(self) -> None:
        if self._leader and not self._replies.closed:
            with contextlib.suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()

    def close(self) -> None:
        if self._leader:  # it gets a moment in which to end its own child
            self.interrupt()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(GRACE)
        self.kill()
        self.process.wait()
        for stream in (self._requests, self._replies, self._log):
            with contextlib.suppress(OSError):
                stream.close()
