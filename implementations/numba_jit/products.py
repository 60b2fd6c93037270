"""Matrix products, on blocks that stay in registers.

The dimension that lies along the lanes is padded to whole registers.
"""

from collections.abc import Callable, Iterator

from .activations import cases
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
    start: Callable[[Value], Value] | None = None,
    meanwhile: Callable[[], None] | None = None,
) -> Iterator[list[tuple[Value, Value, Value]]]:
    """Yield left @ right, plus `start(row)`, a block at a time: a list of (row, column, vector).

    Each vector loaded from `right` meets a whole block of rows, so the CPU mostly multiplies.
    """
    for top, height in blocks(rows, list(_BLOCKS)):
        block = [top + row for row in range(height)]
        for column, lanes in blocks(right.columns, [n * right.lanes for n in _BLOCKS[height]]):
            zero = right.zeros(lanes)
            sums = [Variable(zero.like(start(row)) if start else zero) for row in block]
            for k in loop(right.rows):
                if meanwhile:
                    meanwhile()
                vector = right.load(k, column, lanes)
                for row, total in zip(block, sums, strict=True):
                    total.value += vector * left(row, k)
            yield [(row, column, total.value) for row, total in zip(block, sums, strict=True)]


@traced
def apply_weights(
    W: Matrix, b: Matrix, inputs: Matrix, outputs: Matrix, X: Matrix, prefetch_step: Value
) -> None:
    """outputs = W.T @ inputs + b, while fetching what follows `X`, `prefetch_step` at a time."""
    fetched = Variable(integer(0))

    def fetch() -> None:
        X.prefetch(X.rows, fetched.value)
        fetched.value += prefetch_step

    for block in _product(lambda i, k: W[k, i], inputs, W.columns, lambda i: b[0, i], fetch):
        for unit, sample, vector in block:
            outputs.store(unit, sample, vector)


@traced
def propagate_errors(W: Matrix, errors: Matrix, inputs: Matrix, function: Value) -> None:
    """Replace the activations in `inputs` by (W @ errors) times their slopes."""
    for block in _product(lambda i, k: W[i, k], errors, W.rows):
        for activation in cases(function):
            for unit, sample, vector in block:
                a = inputs.load(unit, sample, vector.lanes)
                inputs.store(unit, sample, activation.times_slope(vector, a))


@traced
def add_product(left: Matrix, right: Matrix, sums: Matrix) -> None:
    """sums += left @ right. Where `right` is padded with zeros, `sums` needs no padding."""
    for block in _product(lambda i, k: left[i, k], right, sums.rows):
        for row, column, vector in block:
            sums.add(row, column, vector)


@traced
def transposed_product(left: Matrix, right: Matrix, result: Matrix) -> None:
    """result = left.T @ right, where `result` is contiguous and may be followed by junk."""
    # A row's last register runs over the start of the next rows, so those registers go first.
    whole = result.columns & -right.lanes
    for turn in loop(integer(2)):
        start = integer(0).where(turn < 1, whole)
        part = right.part(start, whole.where(turn < 1, right.columns - whole))
        for block in _product(lambda i, k: left[k, i], part, result.rows):
            for row, column, vector in block:
                result.store(row, start + column, vector)


@traced
def add_dots(left: Matrix, right: Matrix, sums: Matrix) -> None:
    """sums += left @ right.T, with each dot product along the lanes. `sums` needs no padding."""
    lanes = left.lanes
    for column, width in blocks(sums.columns, list(_DOTS)):
        for top, height in blocks(sums.rows, _DOTS[width]):
            cells = [(i, j) for i in range(height) for j in range(width)]
            dots = [Variable(left.zeros(lanes)) for _ in cells]
            for k in loop(left.columns, lanes):
                lefts = [left.load(top + i, k, lanes) for i in range(height)]
                rights = [right.load(column + j, k, lanes) for j in range(width)]
                for (i, j), total in zip(cells, dots, strict=True):
                    total.value += lefts[i] * rights[j]
            totals = sum_each([total.value for total in dots])
            with when(sums.stride.equals(width * sums.itemsize)):
                sums.add(top, 0, totals.pick(range(height * width)))
            with when(sums.stride > width * sums.itemsize):
                for i in range(height):
                    sums.add(top + i, column, totals.pick(range(i * width, (i + 1) * width)))


def sum_each(vectors: list[Value]) -> Value:
    """A vector whose lane i is the sum of `vectors[i]`."""
    count = 1 << (len(vectors) - 1).bit_length()
    whole = join(vectors + vectors[-1:] * (count - len(vectors)))
    while whole.lanes > count:
        whole = whole.pick(range(0, whole.lanes, 2)) + whole.pick(range(1, whole.lanes, 2))
    return whole
