"""The kernels that more than one path needs: the update and the transpose."""

from collections.abc import Callable

from numba import cuda

from harness.contract import Array

from ..gpu.geometry import ceil_div
from ..gpu.layout import DType
from ..gpu.training import Job, Step
from . import device, formulas
from .device import GEOMETRY, Kernel, inline, kernel, kernel_factory

LANES, WARPS, THREADS = GEOMETRY.lanes, GEOMETRY.warps, GEOMETRY.threads


@inline
def non_negative(thread: int) -> int:
    """The same thread index, now known not to be negative. Numba would test at every access."""
    return thread & 1023


@kernel_factory
def _update(optimizer: str, dtype: DType) -> Kernel:
    real, updated = dtype.type, formulas.updated(optimizer, dtype)

    @kernel(THREADS)
    def update(
        theta: Array,
        penalised: Array,
        moments: Array,
        partials: Array,
        reg: float,
        rows: float,
        lr: float,
        t: float,
    ) -> None:
        sums = cuda.shared.array((WARPS, LANES), real)
        thread = non_negative(cuda.threadIdx.x)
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
            theta[p] = updated(theta[p], moments[p], total, reg * penalised[p], rows, lr, t)

    return update


def updater(job: Job, partials: Array, start: int = 0) -> Callable[[Step], None]:
    """A function that updates the parameters from `start` on, one for each column of `partials`.

    The rows of `partials` add up to their gradient, summed over the batch. They are added in a
    fixed order, with no atomics.
    """
    real, count = partials.dtype.type, partials.shape[1]
    run, blocks = _update(job.model.optimizer, partials.dtype), ceil_div(count, LANES)
    arrays = [array[start : start + count] for array in (job.theta, job.penalised, job.moments)]

    def update(step: Step) -> None:
        numbers = (job.reg, real(len(step.rows)), job.lr, real(step.t))
        device.launch(run, blocks, *arrays, partials, *numbers)

    return update


@kernel_factory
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
    transpose_into(target, source)
    return target


def transpose_into(target: Array, source: Array) -> None:
    device.launch(_transpose(source.dtype), blocks_for(target.size), source, target)


def blocks_for(count: int) -> int:
    """Blocks for a loop that strides by the grid: no more than the device runs at once."""
    at_once = GEOMETRY.blocks_per_multiprocessor * device.geometry().multiprocessors
    return max(1, min(ceil_div(count, THREADS), at_once))
