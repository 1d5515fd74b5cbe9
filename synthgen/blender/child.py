"""The parent's end of a child process that answers requests."""

import contextlib
import os
import pickle
import subprocess
import tempfile
from typing import Any

from synthgen.blender.channel import READY, send
from synthgen.errors import BlenderError, SynthgenError

PIPE_BYTES = 2**20  # the most that Linux gives; a frame then crosses in two goes


class Died(BlenderError):
    """The child is gone."""


class Child:
    """It starts at once, and the first request waits for it."""

    def __init__(self, name: str, command: list[str], env: dict[str, str]) -> None:
        self.name, self._ready = name, False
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
                process_group=0 if os.name == "posix" else None,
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
            self.process.wait(2)
        self._log.seek(max(self._log.seek(0, 2) - 1500, 0))
        said = self._log.read().decode(errors="replace").strip()
        return f" with exit code {self.process.returncode}" + (f":\n{said}" if said else "")

    def close(self, patience: float = 2) -> None:
        with contextlib.suppress(OSError):
            self._requests.close()
        try:
            self.process.wait(patience)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self._replies.close()
        self._log.close()
