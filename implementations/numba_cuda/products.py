"""The matrix products of a wide layer, as one kernel with the activation fused in.

A block computes a tile of `C[i, j] = sum over k of A[k, i] * B[k, j]`. It stages a thin slab of
each operand in shared memory, and fetches the next while it multiplies this one. Each thread keeps
up to 8 x 8 sums in registers, so that 16 values from shared memory feed 64 multiply-adds.
"""

import numpy as np
from numba import cuda

from harness.contract import Array

from ..gpu.geometry import ceil_div
from ..gpu.layout import DType
from . import device, formulas
from .common import THREADS, non_negative
from .device import GEOMETRY, DeviceFunction, Kernel, inline, kernel, kernel_factory

SIDE = GEOMETRY.side
DEPTH = 8  # Of a slab, along k: 32 bytes of float32, the least that device memory delivers.
BLOCKS_PER_MULTIPROCESSOR = 2  # This leaves a thread 128 registers, for its 64 sums.
FORWARD, BACKWARD, GRADIENT = range(3)
unsigned = np.uint32  # Spares an index the test for a negative one, and half its registers.


def forward(activation: str, matrix: Array, inputs: Array, outputs: Array) -> None:
    """`outputs = activation(matrix.T @ inputs)`."""
    _multiply(FORWARD, activation, matrix, inputs, outputs, matrix.shape[0])


def backward(activation: str, matrix: Array, delta: Array, values: Array) -> None:
    """`values = (W @ delta) * slope(values)`, where `matrix` starts with `W`."""
    _multiply(BACKWARD, activation, matrix, delta, values, matrix.shape[1])


def gradient(inputs: Array, delta: Array, partials: Array, add: bool) -> None:
    """`partials.sum(axis=0) = inputs @ delta.T`, or with `add`, `+=`.

    Each part is from its own range of rows.
    """
    terms = ceil_div(inputs.shape[1], partials.shape[0] * DEPTH) * DEPTH
    _multiply(GRADIENT, "linear", inputs, delta, partials, terms, add)


def gradient_parts(height: int, width: int, rows: int, dtype: DType) -> int:
    """Into how many parts to split a gradient's sum over the rows, so that it fills the GPU.

    A part has at least four slabs, or fetching the first and storing the sums would dominate.
    """
    tiles = _tiles(height, dtype) * _tiles(width, dtype)
    return max(
        1,
        min(
            BLOCKS_PER_MULTIPROCESSOR * device.geometry().multiprocessors // tiles,
            rows // (4 * DEPTH),
        ),
    )


def _span(size: int, dtype: DType) -> int:
    """How many sums a thread keeps along an axis: 32 bytes, or one if most would be padding."""
    return 1 if size <= 2 * SIDE else 32 // dtype.itemsize


def _tiles(size: int, dtype: DType) -> int:
    return ceil_div(size, SIDE * _span(size, dtype))


def _multiply(
    kind: int, activation: str, A: Array, B: Array, C: Array, terms: int, add: bool = False
) -> None:
    """Fill each `C[part]` from the next `terms` values of k."""
    parts, height, width = C.shape
    product = _kernel(kind, activation, _span(height, C.dtype), _span(width, C.dtype), C.dtype)
    blocks = (_tiles(width, C.dtype), _tiles(height, C.dtype), parts)
    device.launch(product, blocks, A, B, C, terms, int(add))


def _operand(
    span: int, transposed: bool, dtype: DType
) -> tuple[DeviceFunction, DeviceFunction, DeviceFunction, int]:
    """How one operand reaches a thread's sums.

    `fetch` reads a slab from device memory into registers, `stage` writes those to shared memory,
    and `own` gives the place of a thread's nth value there. The number is of those registers.
    """
    real = dtype.type
    extent = SIDE * span
    carried = ceil_div(extent * DEPTH, THREADS)
    whole = extent * DEPTH % THREADS == 0
    run = min(span, 16 // dtype.itemsize)

    @inline
    def place(n: int) -> tuple[int, int]:
        # Neighbouring threads take neighbouring addresses, whichever way the operand lies.
        thread = non_negative(cuda.threadIdx.x)
        if transposed:
            return thread % DEPTH, thread // DEPTH + n * (THREADS // DEPTH)
        return thread // extent + n * THREADS // extent, thread % extent + n * THREADS % extent

    @inline
    def fetch(values: Array, M: Array, first: int, size: int, start: int, stop: int) -> None:
        for n in range(carried):
            k, i = place(n)
            across, along = unsigned(first + i), unsigned(start + k)
            values[n] = real(0)
            if along < unsigned(stop) and across < unsigned(size):
                values[n] = M[across, along] if transposed else M[along, across]

    @inline
    def stage(values: Array, slabs: Array, buffer: int, offset: int) -> None:
        for n in range(carried):
            k, i = place(n)
            if whole or (k < DEPTH and i < extent):
                slabs[buffer, k, offset + i] = values[n]

    @inline
    def own(thread: int, n: int) -> int:
        # A thread's values come in runs of 16 bytes, each one load from shared memory.
        return n // run * SIDE * run + thread * run + n % run

    return fetch, stage, own, carried


def _aligned_shared(shape: tuple[int, ...], dtype: DType) -> DeviceFunction:
    """A device function that gives a shared array which can be read 16 bytes at a time."""
    real = dtype.type
    if device.SIMULATED:  # It refuses the keyword.
        return inline(lambda: cuda.shared.array(shape, real))
    return inline(lambda: cuda.shared.array(shape, real, alignment=16))


@inline
def _nothing(sums: Array, slabs: Array, buffer: int, y: int, x: int) -> None:
    pass


@kernel_factory
def _kernel(kind: int, activation: str, down: int, across: int, dtype: DType) -> Kernel:
    real = dtype.type
    value, slope = formulas.activation(activation, dtype)
    a_transposed = kind in (BACKWARD, GRADIENT)
    fetch_a, stage_a, own_row, carried_a = _operand(down, a_transposed, dtype)
    fetch_b, stage_b, own_column, carried_b = _operand(across, kind == GRADIENT, dtype)
    beside = SIDE * down  # B's slab lies to the right of A's.
    # The 4 is against bank conflicts.
    allocate_slabs = _aligned_shared((2, DEPTH, beside + SIDE * across + 4), dtype)

    def from_depth(k: int) -> DeviceFunction:
        # The loop over k, unrolled by recursion: the compiler finds it too long to unroll.
        rest = from_depth(k + 1) if k + 1 < DEPTH else _nothing

        @inline
        def multiply(sums: Array, slabs: Array, buffer: int, y: int, x: int) -> None:
            for i in range(down):
                a = slabs[buffer, k, own_row(y, i)]
                for j in range(across):
                    sums[i, j] += a * slabs[buffer, k, beside + own_column(x, j)]
            rest(sums, slabs, buffer, y, x)

        return multiply

    multiply_slabs = from_depth(0)

    @kernel(THREADS, BLOCKS_PER_MULTIPROCESSOR)
    def product(A: Array, B: Array, C: Array, terms: int, add: int) -> None:
        slabs = allocate_slabs()
        next_a = cuda.local.array(carried_a, real)
        next_b = cuda.local.array(carried_b, real)
        sums = cuda.local.array((down, across), real)
        thread = non_negative(cuda.threadIdx.x)
        x, y = thread % SIDE, thread // SIDE
        top, left = cuda.blockIdx.y * SIDE * down, cuda.blockIdx.x * SIDE * across
        part = cuda.blockIdx.z
        _, height, width = C.shape
        first = part * terms
        stop = min(first + terms, A.shape[1] if a_transposed else A.shape[0])

        for i in range(down):
            for j in range(across):
                sums[i, j] = real(0)
        fetch_a(next_a, A, top, height, first, stop)
        fetch_b(next_b, B, left, width, first, stop)
        buffer = 0
        for start in range(first, stop, DEPTH):
            stage_a(next_a, slabs, buffer, 0)
            stage_b(next_b, slabs, buffer, beside)
            cuda.syncthreads()  # One is enough: the next slab goes into the other buffer.
            fetch_a(next_a, A, top, height, start + DEPTH, stop)
            fetch_b(next_b, B, left, width, start + DEPTH, stop)
            multiply_slabs(sums, slabs, buffer, y, x)
            buffer ^= 1

        for i in range(down):
            row = top + own_row(y, i)
            if row < height:
                line = C[unsigned(part), unsigned(row)]
                # These loads are apart from the stores, so that they overlap.
                if kind == BACKWARD or (kind == GRADIENT and add):
                    for j in range(across):
                        column = left + own_column(x, j)
                        old = line[unsigned(column)] if column < width else real(0)
                        if kind == BACKWARD:
                            sums[i, j] *= slope(old)
                        else:
                            sums[i, j] += old
                for j in range(across):
                    column = left + own_column(x, j)
                    if column < width:
                        line[unsigned(column)] = (
                            value(sums[i, j]) if kind == FORWARD else sums[i, j]
                        )

    return product
