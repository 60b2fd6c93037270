"""A middling network, or a small one on many rows: two launches a step, on the whole GPU.

Each block takes tiles of rows forward and back through every layer in shared memory, so `X` is
read once and no activation reaches device memory. A second kernel sums the blocks' gradients.
The widths are run-time values: one compilation serves every shape.
"""

from typing import Any

import numpy as np
from numba import cuda

from harness.contract import Array

from ..gpu.layout import DType
from ..gpu.training import Job, widths_on_device
from . import device, formulas
from .common import LANES, THREADS, WARPS, non_negative, updater
from .device import GEOMETRY, Kernel, inline, kernel, kernel_factory

unsigned = np.uint64  # An unsigned index spares the test for a negative one.
PADDED_LANES = LANES + 1  # Against bank conflicts.


def train(job: Job) -> None:
    model, theta = job.model, job.theta
    blocks = job.geometry.tiled_blocks(job.batch)
    partials = device.empty((blocks, theta.size), theta.dtype)
    widths = widths_on_device(device.to_device, job.layers)
    gradients = _kernel(model.activation, model.output, model.error_slope, theta.dtype)
    arrays, update = (theta, widths, job.X, job.Y, partials), updater(job, partials)
    for step in job.schedule():
        device.launch(gradients, blocks, *arrays, step.rows.start, step.rows.stop)
        update(step)


@kernel_factory
def _kernel(activation: str, output: str, error_slope: str, dtype: DType) -> Kernel:
    real = dtype.type
    units = GEOMETRY.tile_units(dtype)
    value, slope = formulas.activation(activation, dtype)
    to_deltas = formulas.to_deltas(output, error_slope, dtype)

    @inline
    def weighted_sum(
        theta: Array, p: int, step: int, tile: Array, unit: int, count: int, lane: int
    ) -> Any:
        """The sum of the first `count` of `theta[p::step] * tile[unit:, lane]`."""
        total = real(0)
        n = 0
        while n < count:  # Compiles to less than `range` does.
            total += theta[unsigned(p + n * step)] * tile[unsigned(unit + n), lane]
            n += 1
        return total

    @kernel(THREADS, blocks=4)
    def tiled(
        theta: Array, widths: Array, X: Array, Y: Array, partials: Array, first: int, stop: int
    ) -> None:
        # Every layer's values, one below the other. On the way back, derivatives replace them.
        tile = cuda.shared.array((units, PADDED_LANES), real)
        thread, block = non_negative(cuda.threadIdx.x), cuda.blockIdx.x
        lane, warp = thread % LANES, thread // LANES
        last, own_first = len(widths) - 2, first + block * LANES

        if own_first >= stop:  # A short batch has no tile for this block.
            for p in range(thread, theta.size, THREADS):
                partials[block, p] = real(0)
        for first_row in range(own_first, stop, cuda.gridDim.x * LANES):
            row = first_row + lane
            for i in range(warp, X.shape[0], WARPS):
                tile[unsigned(i), lane] = X[unsigned(i), unsigned(row)] if row < stop else real(0)
            cuda.syncthreads()

            above = start = 0  # Where this layer's input is in `tile`, and its matrix in `theta`.
            for layer in range(last + 1):
                inputs, outputs = widths[layer] + 1, widths[layer + 1]
                below = above + inputs
                for o in range(warp, outputs, WARPS):
                    total = weighted_sum(theta, start + o, outputs, tile, above, inputs, lane)
                    tile[below + o, lane] = value(total) if layer < last else total
                if warp == 0 and layer < last:
                    tile[below + outputs, lane] = real(1)
                above, start = below, start + inputs * outputs
                cuda.syncthreads()

            if warp == 0:
                z = tile[above : above + Y.shape[0], lane]
                if row < stop:
                    to_deltas(z, Y[:, row])
                else:  # Past the last row: it adds nothing to the gradient.
                    for k in range(len(z)):
                        z[k] = real(0)
            cuda.syncthreads()

            for layer in range(last, -1, -1):
                inputs, outputs = widths[layer] + 1, widths[layer + 1]
                below, above, start = above, above - inputs, start - inputs * outputs
                for p in range(thread, inputs * outputs, THREADS):
                    i = np.int32(p) // outputs  # 64-bit division is slow.
                    o = p - i * outputs
                    total = real(0)
                    for r in range(LANES):
                        total += tile[unsigned(above + i), r] * tile[unsigned(below + o), r]
                    if first_row > own_first:
                        total += partials[block, start + p]
                    partials[block, start + p] = total
                cuda.syncthreads()
                if layer > 0:
                    for i in range(warp, inputs - 1, WARPS):
                        p = start + i * outputs
                        total = weighted_sum(theta, p, 1, tile, below, outputs, lane)
                        tile[above + i, lane] = total * slope(tile[above + i, lane])
                    cuda.syncthreads()

    return tiled
