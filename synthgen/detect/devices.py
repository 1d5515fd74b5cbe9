"""Where a network runs, and in what precision."""

import ctypes
import platform

import torch

from synthgen.detect.upstream import C3
from synthgen.errors import InputError


def choose(name: str = "auto") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    cards = [f"cuda:{index}" for index in range(torch.cuda.device_count())] if name != "cpu" else []
    present = ["cpu", *(["cuda", *cards] if cards else []), *(["mps"] if torch.backends.mps.is_available() else [])]
    if name not in present:
        raise InputError(f"device {name!r} is not on this machine, which has {', '.join(present)}")
    if name == "cpu":
        _keep_freed_memory()
    return torch.device(name)


def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the kernel, so every step would fault all its activations in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_max = -1, -2, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, -1)
        libc.mallopt(top_pad, 2**26)  # the size of a thread's heap, which is otherwise dropped whenever it is empty
        libc.mallopt(mmap_max, 0)


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware itself computes in bfloat16. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def place(network: torch.nn.Module, device: torch.device) -> None:
    network.to(device, memory_format=_layout(device))  # type: ignore[call-overload]


def pack_gradients(network: torch.nn.Module) -> None:
    """A concatenation hands back slices of its gradient, and a CPU does not vectorise over slices of few channels."""

    def pack(layer: torch.nn.Module, inputs: object, output: torch.Tensor) -> None:
        if output.requires_grad and output.shape[1] < 64:
            output.register_hook(lambda gradient: gradient.contiguous(memory_format=torch.channels_last))

    for block in network.modules():
        if isinstance(block, C3):
            block.m.register_forward_hook(pack)
            block.cv2.register_forward_hook(pack)


def _layout(device: torch.device) -> torch.memory_format:
    """ultralytics reports channels-last as wrong on MPS, and as slow on CUDA under Windows."""
    plain = device.type == "mps" or (device.type == "cuda" and platform.system() == "Windows")
    return torch.contiguous_format if plain else torch.channels_last


def as_input(pixels: torch.Tensor, device: torch.device, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """Bytes as (image, row, column, RGB) become what a network takes."""
    return pixels.to(device).permute(0, 3, 1, 2).to(dtype, memory_format=_layout(device)).div_(255)
