"""Everything that touches the device: compiling, launching, memory and waiting."""

import os
from collections.abc import Callable
from functools import cache, wraps
from importlib.resources import files
from typing import ParamSpec, TypeAlias, TypeVar

import cupy
import numpy as np
from cupy.cuda import compiler

from harness.contract import Array

from ..gpu import diagnosis, driver
from ..gpu.cache import cached
from ..gpu.geometry import GPU
from ..gpu.layout import DType
from ..gpu.model import Model
from . import formulas

Kernel: TypeAlias = Callable[[tuple[int], tuple[int], tuple[object, ...]], None]
"""Takes the blocks, the threads in each, and the arguments."""

P = ParamSpec("P")
R = TypeVar("R")

OPTIONS = ("-std=c++17",)

geometry = driver.geometry

# CuPy reads this at its first product. With 1, float32 would keep only 10 bits.
os.environ["CUPY_TF32"] = "0"


@cache
def kernel(name: str, dtype: DType, model: Model | None = None, **constants: object) -> Kernel:
    """Compile `name`.cu. Not by RawKernel, which has no way to keep float32 subnormals."""
    parts = ["common", name]
    if model:
        parts.insert(1, "model")
        constants |= formulas.macros(model)
    sizes = {"LANES": GPU.lanes, "WARPS": GPU.warps, "THREADS": GPU.threads}
    lines = [
        f"using real = {'float' if dtype == np.float32 else 'double'};",
        *(f"#define {key} {value}" for key, value in (sizes | constants).items()),
        *((files(__package__) / f"{part}.cu").read_text() for part in parts),
    ]
    binary = to_binary("\n".join(lines))
    module = cupy.cuda.Module()
    module.load(binary)
    function: Kernel = module.get_function(name)
    return function


def to_binary(source: str) -> bytes:
    versions = (cupy.__version__, cupy.cuda.nvrtc.getVersion())
    key = (source, OPTIONS, cupy.cuda.Device().compute_capability, versions)
    return cached(key, lambda: compiler.compile_using_nvrtc(source, OPTIONS)[0])


def advising(function: Callable[P, R]) -> Callable[P, R]:
    """Add advice to CuPy's error when the device's memory runs out."""

    @wraps(function)
    def advised(*arguments: P.args, **keywords: P.kwargs) -> R:
        try:
            return function(*arguments, **keywords)
        except cupy.cuda.memory.OutOfMemoryError as error:
            raise diagnosis.out_of_memory(str(error)) from None

    return advised


@advising
def to_device(array: Array) -> Array:
    return cupy.array(array, order="C")


def to_host(array: Array) -> Array:
    return cupy.asnumpy(array)


def synchronize() -> None:
    cupy.cuda.runtime.deviceSynchronize()


def peak_device_memory() -> int:
    # The pool keeps what is freed, so its size is the peak.
    return int(cupy.get_default_memory_pool().total_bytes())


def device_info() -> dict[str, str]:
    return driver.describe() | {"cupy": cupy.__version__}


def probe() -> None:
    libraries = {"NVRTC": toolkit, "cuBLAS": lambda: cupy.cuda.cublas}  # CuPy loads it when named.
    diagnosis.probe("cupy", libraries, toolkit, advising(run_test_kernel))


def toolkit() -> diagnosis.Toolkit:
    return diagnosis.Toolkit(cupy.cuda.nvrtc.getVersion()[0], cupy.cuda.nvrtc.getSupportedArchs())


def run_test_kernel() -> None:
    ones = to_device(np.ones((2, 2), np.float32))
    product = cupy.dot(ones, ones)
    square = kernel("elementwise", product.dtype, FORMULA="x * x", PER_THREAD=1)
    square((1,), (GPU.threads,), (product, product, product, np.float32(0), product.size))
    if not (to_host(product) == 4).all():
        raise RuntimeError("it gave a wrong result")
