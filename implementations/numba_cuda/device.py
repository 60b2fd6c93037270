"""What kernels are written with, and what runs them: the GPU, or Numba's simulator."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, wraps
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numba import config, cuda

from ..gpu import diagnosis, driver
from ..gpu.geometry import GPU, SIMULATOR, Geometry
from .compiling import Kernel as Kernel

SIMULATED = bool(config.ENABLE_CUDASIM)

if SIMULATED and not TYPE_CHECKING:
    from . import simulator as runtime
else:
    from . import runtime

empty, copy, launch = runtime.empty, runtime.copy, runtime.launch
to_device, to_host = runtime.to_device, runtime.to_host
synchronize, peak_device_memory = runtime.synchronize, runtime.peak_device_memory

DeviceFunction: TypeAlias = Any

GEOMETRY = SIMULATOR if SIMULATED else GPU
"""For the sizes of blocks, which are compiled in. `geometry()` also knows the card."""

# The simulator runs kernels as Python, where `math` raises in place of giving inf and NaN.
maths: Any = np if SIMULATED else math


def geometry() -> Geometry:
    return SIMULATOR if SIMULATED else driver.geometry()


def inline(function: Callable[..., Any]) -> DeviceFunction:
    """A device function. To be simulated, it may name `cuda` only in its kernel's own module."""
    return function if SIMULATED else cuda.jit(device=True, inline="always")(function)


def kernel(threads: int, blocks: int = 1) -> Callable[[Callable[..., None]], Kernel]:
    """Make a function a `Kernel`. One that has a closure must be made inside a `kernel_factory`."""
    return lambda function: Kernel(function, threads, blocks)


def kernel_factory(make: Callable[..., Kernel]) -> Callable[..., Kernel]:
    """Make each kernel once, and let the disk cache know it by the arguments that made it."""

    @cache
    @wraps(make)
    def made(*constants: Any) -> Kernel:
        return replace(make(*constants), constants=constants)

    return made


def device_info() -> dict[str, str]:
    if SIMULATED:
        return {"device": "Numba's CUDA simulator"}
    return driver.describe() | {"numba-cuda": version("numba-cuda")}


def probe() -> None:
    if SIMULATED:
        return
    from cuda.bindings import nvjitlink
    from numba.cuda.cudadrv.nvvm import NVVM

    libraries = {"NVRTC": toolkit, "NVVM": NVVM, "nvJitLink": nvjitlink.version}
    diagnosis.probe("numba-cuda", libraries, toolkit, run_test_kernel)


def toolkit() -> diagnosis.Toolkit:
    from cuda.bindings import nvrtc

    return diagnosis.Toolkit(nvrtc.nvrtcVersion()[1], nvrtc.nvrtcGetSupportedArchs()[1])


@kernel(threads=1)
def _increment(counter: Any) -> None:
    counter[0] += 1


def run_test_kernel() -> None:
    counter = to_device(np.zeros(1, np.int64))
    launch(_increment, 1, counter)
    if to_host(counter)[0] != 1:
        raise RuntimeError("it gave a wrong result")
