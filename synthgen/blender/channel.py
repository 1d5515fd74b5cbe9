"""Requests and replies between a process and its child, over the child's standard streams."""

import os
import pickle
import sys
import traceback
from collections.abc import Callable
from typing import IO, Any, NoReturn

import numpy as np

from synthgen.errors import SynthgenError

READY = b"synthgen is ready\n"  # whatever the child printed before this is not for us


def _array(data: bytes, dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    return np.frombuffer(data, dtype).reshape(shape)


class _Pickler(pickle.Pickler):
    """The two ends may have numpy 1 and 2, which cannot read each other's pickles."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            flat = np.require(value, requirements=("C", "W")).reshape(-1).view(np.uint8)
            return _array, (pickle.PickleBuffer(flat.data), value.dtype.str, value.shape)
        if isinstance(value, np.generic):
            return type(value.item()), (value.item(),)
        return NotImplemented


def send(stream: IO[bytes], value: Any) -> None:
    _Pickler(stream, 5).dump(value)
    stream.flush()


def connect() -> IO[bytes]:
    """In the child: take standard output for replies, so that nothing printed can get between them."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    replies.write(b"\n" + READY)
    replies.flush()
    return replies


def serve(replies: IO[bytes], answer: Callable[..., Any], finish: Callable[[], None] = lambda: None) -> NoReturn:
    """In the child: answer each request until the parent is done, or dead."""
    code = 0
    try:
        while True:
            request = pickle.load(sys.stdin.buffer)
            reply: tuple[str, Any]
            try:
                reply = "done", answer(*request)
            except SynthgenError as error:
                reply = "error", error
            except Exception:
                reply = "crash", traceback.format_exc()
            send(replies, reply)
    except (EOFError, BrokenPipeError):
        pass
    except SystemExit:
        code = 1
    except BaseException:
        code = 1
        traceback.print_exc()
    finally:
        try:
            finish()
        finally:
            os._exit(code)  # Blender can hang in its own clean-up once it has used the GPU
