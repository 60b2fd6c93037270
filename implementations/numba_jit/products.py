"""The three matrix products of a layer, on blocks that stay in registers.

A tile holds one unit a row and one sample a column, and is padded to whole registers.
For the gradient, `inputs` has one more row, of ones, and `gradient` ends with the bias's row.
"""

from collections.abc import Callable, Iterator

from .activations import slope
from .compiling import REGISTERS
from .simd import Matrix, Value, Variable, integer, join
from .tracing import blocks, loop, traced, when

# The shapes of blocks, largest first, that leave a few registers free. A flat block is wider, to
# have enough sums in flight. `_BLOCKS` is {rows: registers across}; `_DOTS` is {columns: rows}.
_BLOCKS: dict[int, tuple[int, ...]]
_DOTS: dict[int, tuple[int, ...]]
if REGISTERS == 32:
    _BLOCKS = {8: (2, 1), 4: (2, 1), 2: (4, 2, 1), 1: (4, 2, 1)}
    _DOTS = {4: (4, 3, 2, 1), 2: (5, 4, 2, 1), 1: (8, 4, 2, 1)}
else:
    _BLOCKS = {6: (2, 1), 4: (2, 1), 2: (4, 2, 1), 1: (4, 2, 1)}
    _DOTS = {4: (2, 1), 2: (4, 2, 1), 1: (8, 4, 2, 1)}


def _product(
    left: Callable[[Value, Value], Value],
    right: Matrix,
    rows: Value,
    depth: Value,
    start: Callable[[Value], Value] | None = None,
    meanwhile: Callable[[], None] | None = None,
) -> Iterator[tuple[Value, Value, Value]]:
    """Yield (row, column, vector) of left @ right, plus `start(row)`.

    Each vector loaded from `right` meets a whole block of rows, so the CPU mostly multiplies.
    """
    for top, height in blocks(rows, list(_BLOCKS)):
        block = [top + row for row in range(height)]
        for column, lanes in blocks(right.columns, [n * right.lanes for n in _BLOCKS[height]]):
            zero = right.zeros(lanes)
            sums = [Variable(zero.like(start(row)) if start else zero) for row in block]
            for k in loop(depth):
                if meanwhile:
                    meanwhile()
                vector = right.load(k, column, lanes)
                for row, total in zip(block, sums, strict=True):
                    total.value += vector * left(row, k)
            for row, total in zip(block, sums, strict=True):
                yield row, column, total.value


@traced
def apply_weights(
    W: Matrix, b: Matrix, inputs: Matrix, outputs: Matrix, X: Matrix, prefetch_step: Value
) -> None:
    """outputs = W.T @ inputs + b, while fetching what follows `X`, `prefetch_step` at a time."""
    fetched = Variable(integer(0))

    def fetch() -> None:
        X.prefetch(X.rows, fetched.value)
        fetched.value += prefetch_step

    for condition, meanwhile in ((prefetch_step > 0, fetch), (prefetch_step < 1, None)):
        with when(condition):
            for unit, sample, vector in _product(
                lambda unit, k: W[k, unit],
                inputs,
                W.columns,
                W.rows,
                lambda unit: b[0, unit],
                meanwhile,
            ):
                outputs.store(unit, sample, vector)


@traced
def propagate_errors(W: Matrix, errors: Matrix, inputs: Matrix) -> None:
    """Replace the activations in `inputs` by (W @ errors) times their slopes."""
    for unit, sample, vector in _product(lambda unit, k: W[unit, k], errors, W.rows, W.columns):
        activation = inputs.load(unit, sample, vector.lanes)
        inputs.store(unit, sample, vector * slope(activation))


@traced
def add_wide_gradient(inputs: Matrix, errors_by_sample: Matrix, gradient: Matrix) -> None:
    """gradient += inputs @ errors_by_sample, with output units along the lanes.

    The errors are padded with zeros, so what runs past the end of a row adds nothing.
    """
    for row, unit, vector in _product(
        lambda row, k: inputs[row, k], errors_by_sample, gradient.rows, errors_by_sample.rows
    ):
        gradient.add(row, unit, vector)


@traced
def add_narrow_gradient(inputs: Matrix, errors: Matrix, gradient: Matrix) -> None:
    """gradient += inputs @ errors.T, with samples along the lanes, which few units cannot fill."""
    lanes = inputs.lanes
    for unit, width in blocks(gradient.columns, list(_DOTS)):
        for top, height in blocks(gradient.rows, _DOTS[width]):
            cells = [(i, j) for i in range(height) for j in range(width)]
            sums = [Variable(inputs.zeros(lanes)) for _ in cells]
            for sample in loop(inputs.columns, lanes):
                left = [inputs.load(top + i, sample, lanes) for i in range(height)]
                right = [errors.load(unit + j, sample, lanes) for j in range(width)]
                for (i, j), total in zip(cells, sums, strict=True):
                    total.value += left[i] * right[j]
            totals = sum_each([total.value for total in sums])
            with when(gradient.columns.equals(width)):
                gradient.add(top, 0, totals.pick(range(height * width)))
            with when(gradient.columns > width):
                for i in range(height):
                    gradient.add(top + i, unit, totals.pick(range(i * width, (i + 1) * width)))


def sum_each(vectors: list[Value]) -> Value:
    """A vector whose lane i is the sum of `vectors[i]`."""
    count = 1 << (len(vectors) - 1).bit_length()
    whole = join(vectors + vectors[-1:] * (count - len(vectors)))
    while whole.lanes > count:
        whole = whole.pick(range(0, whole.lanes, 2)) + whole.pick(range(1, whole.lanes, 2))
    return whole
