"""Kernels that more than one way of training needs.

Numba makes a float64 of any float32 that meets a Python number, so constants are cast to `real`.
Each kernel is therefore made by a function of the dtype, once.
"""

from functools import cache

from numba import cuda

from harness.contract import Array

from ..gpu.geometry import cover
from ..gpu.layout import DType
from . import device
from .device import GEOMETRY, Kernel, inline, kernel, maths

LANES, WARPS, THREADS = GEOMETRY.lanes, GEOMETRY.warps, GEOMETRY.threads


@inline
def bounded(thread: int) -> int:
    """The same thread index, now known not to be negative. Numba would test at every access."""
    return thread & 1023


@cache
def to_probabilities(dtype: DType) -> Kernel:
    """A device function that turns one row's logits into probabilities, in place."""
    real = dtype.type

    @inline
    def convert(z: Array) -> None:
        if len(z) == 1:
            z[0] = real(1) / (real(1) + maths.exp(-z[0]))
        elif len(z) == 2:  # The same softmax as below, with one exp and not two.
            odds = maths.exp(-abs(z[0] - z[1]))
            likelier = real(1) / (real(1) + odds)
            first_wins = z[0] > z[1]
            z[0] = likelier if first_wins else odds * likelier
            z[1] = odds * likelier if first_wins else likelier
        else:
            largest = z[0]
            for k in range(1, len(z)):
                largest = max(largest, z[k])
            total = real(0)
            for k in range(len(z)):
                z[k] = maths.exp(z[k] - largest)
                total += z[k]
            scale = real(1) / total
            for k in range(len(z)):
                z[k] *= scale

    return convert


@cache
def _descend(dtype: DType) -> Kernel:
    real = dtype.type

    @kernel(THREADS)
    def descend(theta: Array, partials: Array, decays: Array, rate: float) -> None:
        sums = cuda.shared.array((WARPS, LANES), real)
        thread = bounded(cuda.threadIdx.x)
        lane, warp = thread % LANES, thread // LANES
        p = cuda.blockIdx.x * LANES + lane
        total = real(0)
        if p < theta.size:
            for part in range(warp, partials.shape[0], WARPS):
                total += partials[part, p]
        sums[warp, lane] = total
        cuda.syncthreads()
        if warp == 0 and p < theta.size:
            for other in range(1, WARPS):
                total += sums[other, lane]
            theta[p] -= rate * total + decays[p] * theta[p]

    return descend


def descend(theta: Array, partials: Array, decays: Array, rate: float) -> None:
    """Move `theta` against the sum of the rows of `partials`. No atomics: the order is fixed."""
    blocks = cover(theta.size, LANES)
    device.launch(_descend(theta.dtype), blocks, THREADS, theta, partials, decays, rate)


@cache
def _transpose(dtype: DType) -> Kernel:
    real = dtype.type

    @kernel(THREADS)
    def transpose(source: Array, target: Array) -> None:
        for index in range(cuda.grid(1), target.size, cuda.gridsize(1)):
            i, j = index // target.shape[1], index % target.shape[1]
            target[i, j] = source[j, i] if i < source.shape[1] else real(1)

    return transpose


def transposed(source: Array, ones: int = 0) -> Array:
    """A contiguous transpose, above that many rows of ones."""
    rows, columns = source.shape
    target = device.empty((columns + ones, rows), source.dtype)
    device.launch(_transpose(source.dtype), blocks_for(target.size), THREADS, source, target)
    return target


def blocks_for(count: int) -> int:
    """Blocks for a loop that strides by the grid: no more than the device runs at once."""
    return max(1, min(cover(count, THREADS), GEOMETRY.blocks_per_processor * GEOMETRY.processors))
