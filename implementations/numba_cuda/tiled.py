"""A middling network, or a small one on many rows: two launches a step, on the whole GPU.

Each block takes tiles of rows forward and back through every layer in shared memory, so `X` is
read once and no activation reaches device memory. A second kernel sums the blocks' gradients.
The widths are run-time values: one compilation serves every shape.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import cuda

from harness.contract import Array

from ..gpu.layout import DType, Layers
from . import device
from .common import (
    LANES,
    THREADS,
    WARPS,
    bounded,
    descend,
    to_probabilities,
)
from .device import GEOMETRY, Kernel, inline, kernel, maths

at = np.uint64  # An unsigned index spares the test for a negative one.
PADDED_LANES = LANES + 1  # Against bank conflicts.


def train(
    theta: Array, layers: Layers, X: Array, Y: Array, rate: float, decays: Array, steps: int
) -> None:
    blocks = GEOMETRY.tiled_blocks(X.shape[1])
    partials = device.empty((blocks, theta.size), X.dtype)
    widths = device.to_device(np.array(layers, np.int32))
    for _ in range(steps):
        device.launch(_kernel(X.dtype), blocks, THREADS, theta, widths, X, Y, partials)
        descend(theta, partials, decays, rate)


@cache
def _kernel(dtype: DType) -> Kernel:
    real = dtype.type
    units = GEOMETRY.tile_units(dtype)
    convert = to_probabilities(dtype)

    @inline
    def weigh(
        theta: Array, p: int, step: int, tile: Array, unit: int, count: int, lane: int
    ) -> Any:
        """The sum of the first `count` of `theta[p::step] * tile[unit:, lane]`."""
        total = real(0)
        n = 0
        while n < count:  # Compiles to less than `range` does.
            total += theta[at(p + n * step)] * tile[at(unit + n), lane]
            n += 1
        return total

    @kernel(THREADS, blocks=4)
    def tiled(theta: Array, widths: Array, X: Array, Y: Array, partials: Array) -> None:
        # Every layer's values, one below the other. On the way back, derivatives replace them.
        tile = cuda.shared.array((units, PADDED_LANES), real)
        thread, block = bounded(cuda.threadIdx.x), cuda.blockIdx.x
        lane, warp = thread % LANES, thread // LANES
        rows, last = X.shape[1], len(widths) - 2

        for first_row in range(block * LANES, rows, cuda.gridDim.x * LANES):
            row = first_row + lane
            for i in range(warp, X.shape[0], WARPS):
                tile[at(i), lane] = X[at(i), at(row)] if row < rows else real(0)
            cuda.syncthreads()

            above = start = 0  # Where this layer's input is in `tile`, and its matrix in `theta`.
            for layer in range(last + 1):
                inputs, outputs = widths[layer] + 1, widths[layer + 1]
                below = above + inputs
                for o in range(warp, outputs, WARPS):
                    total = weigh(theta, start + o, outputs, tile, above, inputs, lane)
                    tile[below + o, lane] = maths.tanh(total) if layer < last else total
                if warp == 0 and layer < last:
                    tile[below + outputs, lane] = real(1)
                above, start = below, start + inputs * outputs
                cuda.syncthreads()

            if warp == 0:
                z = tile[above : above + Y.shape[0], lane]
                convert(z)
                for k in range(len(z)):
                    z[k] = z[k] - Y[k, row] if row < rows else real(0)
            cuda.syncthreads()

            for layer in range(last, -1, -1):
                inputs, outputs = widths[layer] + 1, widths[layer + 1]
                below, above, start = above, above - inputs, start - inputs * outputs
                for p in range(thread, inputs * outputs, THREADS):
                    i = np.int32(p) // outputs  # 64-bit division is slow.
                    o = p - i * outputs
                    total = real(0)
                    for r in range(LANES):
                        total += tile[at(above + i), r] * tile[at(below + o), r]
                    if first_row > block * LANES:
                        total += partials[block, start + p]
                    partials[block, start + p] = total
                cuda.syncthreads()
                if layer > 0:
                    for i in range(warp, inputs - 1, WARPS):
                        p = start + i * outputs
                        total = weigh(theta, p, 1, tile, below, outputs, lane)
                        a = tile[above + i, lane]
                        tile[above + i, lane] = total * (real(1) - a * a)
                    cuda.syncthreads()

    return tiled
