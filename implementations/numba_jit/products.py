"""The three matrix products of a layer, on blocks that stay in registers.

A tile holds one unit a row and one sample a column, in whole strips of two registers. A layer's
`weights` have the bias as their last row, and its inputs have a last row of ones to match.
"""

from collections.abc import Callable, Iterator

from implementations.numba_jit.compiling import REGISTERS
from implementations.numba_jit.simd import Matrix, Value, Variable, join
from implementations.numba_jit.tracing import blocks, loop, traced

STRIP = 2
"""Registers across a block."""
_HEIGHTS = (8, 4, 2, 1) if REGISTERS == 32 else (6, 4, 2, 1)
_DOT_HEIGHTS = (4, 2, 1) if REGISTERS == 32 else (2, 1)


def _product(
    left: Callable[[Value, Value], Value],
    right: Matrix,
    rows: Value,
    depth: Value,
    start: Callable[[Value], Value] | None = None,
) -> Iterator[tuple[Value, Value, Value]]:
    """Yield (row, column, strip) of left @ right, plus `start(row)`.

    Each strip loaded from `right` meets a whole block of rows, so the CPU mostly multiplies.
    """
    lanes = STRIP * right.lanes
    zero = right.zeros(lanes)
    for top, height in blocks(rows, _HEIGHTS):
        block = [top + row for row in range(height)]
        for column in loop(right.columns, lanes):
            sums = [Variable(zero.like(start(row)) if start else zero) for row in block]
            for k in loop(depth):
                strip = right.load(k, column, lanes)
                for row, total in zip(block, sums, strict=True):
                    total.value += strip * left(row, k)
            for row, total in zip(block, sums, strict=True):
                yield row, column, total.value


@traced
def apply_weights(weights: Matrix, inputs: Matrix, outputs: Matrix) -> None:
    """outputs = weights.T @ inputs"""
    bias = weights.rows - 1
    for unit, sample, strip in _product(
        lambda unit, k: weights[k, unit], inputs, weights.columns, bias, lambda j: weights[bias, j]
    ):
        outputs.store(unit, sample, strip)


@traced
def propagate_errors(weights: Matrix, errors: Matrix, inputs: Matrix) -> None:
    """Replace the tanh activations in `inputs` by (weights @ errors) * (1 - inputs ** 2)."""
    for unit, sample, strip in _product(
        lambda unit, k: weights[unit, k], errors, weights.rows - 1, weights.columns
    ):
        activation = inputs.load(unit, sample, strip.lanes)
        inputs.store(unit, sample, strip * (strip.like(1) - activation * activation))


@traced
def add_wide_gradient(inputs: Matrix, errors_by_sample: Matrix, gradient: Matrix) -> None:
    """gradient += inputs @ errors_by_sample, with output units along the lanes.

    The errors are padded with zeros to whole strips, so what runs past a row's end adds nothing.
    """
    for row, unit, strip in _product(
        lambda row, k: inputs[row, k], errors_by_sample, gradient.rows, errors_by_sample.rows
    ):
        gradient.store(row, unit, gradient.load(row, unit, strip.lanes) + strip)


@traced
def add_narrow_gradient(inputs: Matrix, errors: Matrix, gradient: Matrix) -> None:
    """gradient += inputs @ errors.T, with samples along the lanes, for too few units to fill them."""
    lanes = inputs.lanes
    for unit, width in blocks(gradient.columns, (4, 2, 1)):
        for top, height in blocks(gradient.rows, _DOT_HEIGHTS):
            cells = [(i, j) for i in range(height) for j in range(width)]
            sums = [Variable(inputs.zeros(lanes)) for _ in cells]
            for sample in loop(inputs.columns, lanes):
                left = [inputs.load(top + i, sample, lanes) for i in range(height)]
                right = [errors.load(unit + j, sample, lanes) for j in range(width)]
                for (i, j), total in zip(cells, sums, strict=True):
                    total.value += left[i] * right[j]
            totals = sum_each([total.value for total in sums])
            for i in range(height):
                row = totals.pick(range(i * width, (i + 1) * width))
                gradient.store(top + i, unit, gradient.load(top + i, unit, width) + row)


def sum_each(vectors: list[Value]) -> Value:
    """The vector whose lane i is the sum of `vectors[i]`, for a power of two of vectors."""
    whole = join(vectors)
    while whole.lanes > len(vectors):
        whole = whole.pick(range(0, whole.lanes, 2)) + whole.pick(range(1, whole.lanes, 2))
    return whole
