"""Everything that touches the device: compiling, launching, memory and waiting."""

import math
import warnings
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, TypeAlias

import numpy as np
from numba import config, cuda

from harness.contract import Array

from ..gpu import driver
from ..gpu.geometry import GPU, SIMULATOR
from ..gpu.layout import DType

Kernel: TypeAlias = Any
DeviceFunction: TypeAlias = Any

SIMULATED = bool(config.ENABLE_CUDASIM)
GEOMETRY = SIMULATOR if SIMULATED else GPU
OUT_OF_MEMORY = 2  # CUDA_ERROR_OUT_OF_MEMORY

# The simulator runs kernels as Python, where `math` raises in place of giving inf and NaN.
maths: Any = np if SIMULATED else math

if SIMULATED:
    from . import simulator

    simulator.install()

# numba-cuda 0.30 cannot compile without this name, which NumPy 2.5 removed.
vars(np).setdefault("row_stack", np.vstack)

# Small problems get few blocks on purpose.
warnings.filterwarnings("ignore", message=".*Grid size .* under-utilization")

_peak_bytes = 0


def inline(function: Callable[..., Any]) -> DeviceFunction:
    """A device function. To be simulated, it may name `cuda` only in its kernel's own module."""
    return function if SIMULATED else cuda.jit(device=True, inline="always")(function)


def kernel(threads: int, blocks: int = 1) -> Callable[[Callable[..., None]], Kernel]:
    """Compile with so few registers that `blocks` blocks of `threads` fit a multiprocessor."""
    options = {} if SIMULATED else {"launch_bounds": (threads, blocks), "lto": False}
    return lambda function: cuda.jit(**options)(function)


def launch(kernel: Kernel, blocks: int | tuple[int, ...], threads: int, *arguments: Any) -> None:
    kernel[blocks, threads](*arguments)


def empty(shape: int | tuple[int, ...], dtype: DType) -> Array:
    global _peak_bytes
    try:
        array = cuda.device_array(shape, dtype)
    except Exception as error:
        if getattr(error, "code", None) == OUT_OF_MEMORY:
            size = int(np.prod(shape)) * dtype.itemsize
            raise MemoryError(f"out of device memory, asking for {size:,} more bytes") from None
        raise
    if not SIMULATED:
        live = cuda.current_context().memory_manager.allocations.values()
        _peak_bytes = max(_peak_bytes, sum(allocation.size for allocation in live))
    return array


def copy(target: Array, source: Array) -> None:
    """Fill a contiguous device array from one on the host or on the device."""
    if target.size:
        target.copy_to_device(source)


def to_device(array: Array) -> Array:
    result = empty(array.shape, array.dtype)
    copy(result, array)
    return result


def to_host(array: Array) -> Array:
    return array.copy_to_host()


def synchronize() -> None:
    cuda.synchronize()


def peak_device_memory() -> int:
    return _peak_bytes


def device_info() -> dict[str, str]:
    if SIMULATED:
        return {"device": "Numba's CUDA simulator"}
    return driver.describe() | {"numba-cuda": version("numba-cuda")}


def probe() -> None:
    if not SIMULATED:
        driver.probe("numba-cuda", ("nvrtc", "nvvm"), run_test_kernel)


@kernel(threads=1)
def _increment(counter: Array) -> None:
    counter[0] += 1


def run_test_kernel() -> None:
    counter = to_device(np.zeros(1, np.int64))
    launch(_increment, 1, 1, counter)
    if to_host(counter)[0] != 1:
        raise RuntimeError("it gave a wrong result")
