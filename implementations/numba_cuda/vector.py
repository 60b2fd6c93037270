"""The `vector` workload in Numba's CUDA kernels."""

import builtins
from collections.abc import Callable
from typing import Any

from numba import cuda

from harness.contract import Array

from ..gpu.layout import DType
from . import device
from .common import THREADS, blocks_for, non_negative
from .device import Kernel, inline, kernel, kernel_factory, maths

probe, synchronize = device.probe, device.synchronize
to_device, to_host = device.to_device, device.to_host
device_info, peak_device_memory = device.device_info, device.peak_device_memory

FORMULAS: dict[str, Callable[[Any, Any], Any]] = {
    "exp": lambda x, c: maths.exp(x),
    "log": lambda x, c: maths.log(x),
    "abs": lambda x, c: builtins.abs(x),
    "maximum": lambda x, c: x if x > c or x != x else c,  # NaN wins, on either side.
    "square": lambda x, c: x * x,
    "divide": lambda x, c: c / x,
}


def exp(v: Array) -> Array:
    return _map("exp", v)


def log(v: Array) -> Array:
    return _map("log", v)


def abs(v: Array) -> Array:
    return _map("abs", v)


def maximum(v: Array, c: float) -> Array:
    return _map("maximum", v, c)


def square(v: Array) -> Array:
    return _map("square", v)


def reciprocal(v: Array) -> Array:
    return _map("divide", v, 1)


def dot(a: Array, b: Array) -> float:
    blocks = blocks_for(a.size)
    sums = device.empty((blocks,), a.dtype)
    device.launch(_block_sums(a.dtype), blocks, a, b, sums)
    # The result has to reach the host anyway, and adding there is quicker than another launch.
    return float(device.to_host(sums).sum())


def _map(name: str, v: Array, c: float = 0) -> Array:
    result = device.empty(v.shape, v.dtype)
    device.launch(_elementwise(name), blocks_for(v.size), v, v.dtype.type(c), result)
    return result


@kernel_factory
def _elementwise(name: str) -> Kernel:
    formula = inline(FORMULAS[name])

    @kernel(THREADS)
    def elementwise(v: Array, c: float, result: Array) -> None:
        for i in range(cuda.grid(1), v.size, cuda.gridsize(1)):
            result[i] = formula(v[i], c)

    return elementwise


@kernel_factory
def _block_sums(dtype: DType) -> Kernel:
    real = dtype.type

    @kernel(THREADS)
    def block_sums(a: Array, b: Array, sums: Array) -> None:
        totals = cuda.shared.array(THREADS, real)
        thread = non_negative(cuda.threadIdx.x)
        total = real(0)
        for i in range(cuda.grid(1), a.size, cuda.gridsize(1)):
            total += a[i] * b[i]
        totals[thread] = total
        half = THREADS // 2
        while half:
            cuda.syncthreads()
            if thread < half:
                totals[thread] += totals[thread + half]
            half //= 2
        if thread == 0:
            sums[cuda.blockIdx.x] = totals[0]

    return block_sums
