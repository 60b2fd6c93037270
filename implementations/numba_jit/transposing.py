"""Between the caller's layout, one sample a row, and a tile's, one sample a column."""

from collections.abc import Iterator

from .compiling import CACHE_LINE
from .simd import Matrix, Value, join
from .tracing import covering, loop, traced, when

_AHEAD_BYTES = 16 << 10  # Hides the latency of memory, and fits the first-level cache.


def _is_too_small(matrix: Matrix) -> Value:
    """Whether a matrix has too few rows, or too few columns in long rows, to move by vectors."""
    narrow = (matrix.columns < 4) & (matrix.stride > 4 * matrix.itemsize)
    return (matrix.rows < matrix.lanes) | narrow


def _cases(matrix: Matrix) -> Iterator[tuple[int, bool]]:
    """Branch on the shape, yielding how many columns to move at once and whether that is all.

    If it is, the rows are one run of memory.
    """
    enough = _is_too_small(matrix) ^ 1
    for width in (1, 2, 3, 4):
        with when(enough & matrix.stride.equals(width * matrix.itemsize)):
            yield width, True
    enough &= matrix.stride > 4 * matrix.itemsize
    if matrix.lanes >= 8:
        with when(enough & (matrix.columns >= 8)):
            yield 8, False
        enough &= matrix.columns < 8
    with when(enough):
        yield min(4, matrix.lanes), False


def _cells_if_too_small(matrix: Matrix) -> Iterator[tuple[Value, Value]]:
    with when(_is_too_small(matrix)):
        for row in loop(matrix.rows):
            for column in loop(matrix.columns):
                yield row, column


def _transpose(pieces: list[Value]) -> list[Value]:
    """Vector j holds lane j of every piece. Each round is one shuffle for each register."""
    lanes, width = len(pieces), pieces[0].lanes
    vectors = [join(pieces[i : i + lanes // width]) for i in range(0, lanes, lanes // width)]
    for _ in range(width.bit_length() - 1):
        pairs = list(zip(vectors[::2], vectors[1::2], strict=True))
        vectors = [a.pick(range(odd, 2 * lanes, 2), b) for odd in (0, 1) for a, b in pairs]
    return vectors


@traced
def to_columns(source: Matrix, tile: Matrix) -> None:
    """Copy the rows of `source` to the columns of `tile`, and zero its other columns."""
    lanes, size = source.lanes, source.itemsize
    for top in loop(tile.columns, lanes, start=source.rows & -lanes):
        for column in loop(source.columns):
            tile.store(column, top, tile.zeros(lanes))
    for row, column in _cells_if_too_small(source):
        tile.store(column, row, source[row, column])
    for width, whole_rows in _cases(source):
        for top in covering(source.rows, lanes):
            for left in covering(source.columns, width):
                # In memory order, which the CPU cannot guess from loads that skip between rows.
                for ahead in range(_AHEAD_BYTES, _AHEAD_BYTES + width * lanes * size, CACHE_LINE):
                    source.prefetch(top, left * lanes + ahead // size)
                if whole_rows:
                    run = source.load(top, 0, width * lanes)
                    vectors = [run.pick(range(j, run.lanes, width)) for j in range(width)]
                else:
                    vectors = _transpose([source.load(top + i, left, width) for i in range(lanes)])
                for j, vector in enumerate(vectors):
                    tile.store(left + j, top, vector)


@traced
def to_rows(tile: Matrix, target: Matrix) -> None:
    """Fill the rows of `target` from the first columns of `tile`."""
    lanes = tile.lanes
    for row, column in _cells_if_too_small(target):
        target.store(row, column, tile[column, row])
    for width, whole_rows in _cases(target):
        for top in covering(target.rows, lanes):
            for left in covering(target.columns, width):
                block = join([tile.load(left + j, top, lanes) for j in range(width)])
                run = block.pick(j * lanes + i for i in range(lanes) for j in range(width))
                if whole_rows:
                    target.store(top, 0, run)
                else:
                    for i in range(lanes):
                        target.store(top + i, left, run.pick(range(i * width, (i + 1) * width)))
