"""What the NVIDIA driver says of the first visible card, which is the one that both plugins use."""

import ctypes
import sys
from dataclasses import dataclass, replace
from functools import cache

from .geometry import GPU, Geometry

LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"

# From cuda.h.
ATTRIBUTES = {
    "MULTIPROCESSOR_COUNT": 16,
    "COMPUTE_MODE": 20,
    "COMPUTE_CAPABILITY_MAJOR": 75,
    "COMPUTE_CAPABILITY_MINOR": 76,
    "SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO": 87,
}


@dataclass(frozen=True)
class Card:
    name: str
    capability: tuple[int, int]
    multiprocessors: int
    float64_ratio: int
    """How many times faster it is in float32 than in float64."""
    exclusive: bool
    """Whether only one process at a time may use it."""
    cuda: tuple[int, int]
    """The newest version of CUDA that its driver supports."""


def start() -> int:
    """Start the driver, and return its status. Raises `OSError` if there is none."""
    return int(ctypes.CDLL(LIBRARY).cuInit(0))


@cache
def card() -> Card:
    """Asking creates no context."""
    start()
    driver, device = ctypes.CDLL(LIBRARY), _device()
    name, version = ctypes.create_string_buffer(256), ctypes.c_int()
    driver.cuDeviceGetName(name, len(name), device)
    driver.cuDriverGetVersion(ctypes.byref(version))

    def attribute(which: str) -> int:
        value = ctypes.c_int()
        driver.cuDeviceGetAttribute(ctypes.byref(value), ATTRIBUTES[which], device)
        return value.value

    return Card(
        name=name.value.decode(),
        capability=(attribute("COMPUTE_CAPABILITY_MAJOR"), attribute("COMPUTE_CAPABILITY_MINOR")),
        multiprocessors=attribute("MULTIPROCESSOR_COUNT"),
        float64_ratio=attribute("SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO"),
        exclusive=attribute("COMPUTE_MODE") != 0,
        cuda=divmod(version.value // 10, 100),
    )


def create_context() -> int:
    """Create the context that CuPy and Numba share, and return the driver's status."""
    context = ctypes.c_void_p()
    return int(ctypes.CDLL(LIBRARY).cuDevicePrimaryCtxRetain(ctypes.byref(context), _device()))


@cache
def geometry() -> Geometry:
    return replace(GPU, multiprocessors=card().multiprocessors, float64_ratio=card().float64_ratio)


def describe() -> dict[str, str]:
    major, minor = card().cuda
    return {"device": card().name, "driver": f"CUDA {major}.{minor}"}


def _device() -> ctypes.c_int:
    device = ctypes.c_int()
    ctypes.CDLL(LIBRARY).cuDeviceGet(ctypes.byref(device), 0)
    return device
