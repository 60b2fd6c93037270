"""Everything that touches the device: compiling, launching, memory and waiting."""

import os
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import TypeAlias

import cupy
import numpy as np
from cupy.cuda import compiler

from harness.contract import Array

from ..gpu import driver
from ..gpu.geometry import GPU, cover
from ..gpu.layout import DType

Kernel: TypeAlias = Callable[[tuple[int], tuple[int], tuple[object, ...]], None]
"""Takes the blocks, the threads in each, and the arguments."""

BATCH = 4  # Elements for each thread of an elementwise kernel.

# CuPy reads this at its first product. With 1, float32 would keep only 10 bits.
os.environ["CUPY_TF32"] = "0"


@cache
def kernel(name: str, dtype: DType, **constants: object) -> Kernel:
    """Compile `name`.cu. Not by RawKernel, which has no way to keep float32 subnormals."""
    geometry = {"LANES": GPU.lanes, "WARPS": GPU.warps, "THREADS": GPU.threads}
    lines = [
        f"using real = {'float' if dtype == np.float32 else 'double'};",
        *(f"#define {key} {value}" for key, value in (geometry | constants).items()),
        *((files(__package__) / f"{part}.cu").read_text() for part in ("common", name)),
    ]
    binary, _ = compiler.compile_using_nvrtc("\n".join(lines), ("-std=c++17",))
    module = cupy.cuda.Module()
    module.load(binary)
    function: Kernel = module.get_function(name)
    return function


def apply(
    formula: str, out: Array, x: Array, y: Array = None, z: Array = None, c: float = 0
) -> Array:
    """`out = formula`, element by element, in one pass over contiguous arrays."""
    if out.size:
        arrays = (out, x, x if y is None else y, x if z is None else z)
        kernel("elementwise", out.dtype, FORMULA=formula, BATCH=BATCH)(
            (cover(out.size, GPU.threads * BATCH),),
            (GPU.threads,),
            (*arrays, out.dtype.type(c), out.size),
        )
    return out


def to_device(array: Array) -> Array:
    return cupy.array(array)  # Out of memory, CuPy raises a subclass of MemoryError.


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
    driver.probe("cupy", ("nvrtc", "cublas"), run_test_kernel)


def run_test_kernel() -> None:
    ones = to_device(np.ones((2, 2), np.float32))
    product = cupy.dot(ones, ones)
    if not (to_host(apply("x * x", product, product)) == 4).all():
        raise RuntimeError("it gave a wrong result")
