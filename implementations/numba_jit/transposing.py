"""Between the caller's layout, one sample a row, and a tile's, one sample a column."""

from implementations.numba_jit.compiling import CACHE_LINE
from implementations.numba_jit.simd import Matrix, Value, join
from implementations.numba_jit.tracing import blocks, loop, traced, when


def _widths(matrix: Matrix) -> list[int]:
    return [width for width in (8, 4, 2, 1) if width <= matrix.lanes]


def _unzip(vectors: list[Value]) -> list[Value]:
    """Deal the elements of n vectors out, like cards, to n vectors."""
    lanes = vectors[0].lanes
    for _ in range(len(vectors).bit_length() - 1):
        pairs = list(zip(vectors[::2], vectors[1::2], strict=True))
        vectors = [a.pick(range(odd, 2 * lanes, 2), b) for odd in (0, 1) for a, b in pairs]
    return vectors


@traced
def to_columns(source: Matrix, tile: Matrix) -> None:
    """Copy the rows of `source` to the columns of `tile`, and zero its other columns."""
    lanes = source.lanes
    for top in loop(tile.columns, lanes):
        rows = [(top + row).at_most(source.rows - 1) for row in range(lanes)]
        for left, width in blocks(source.columns, _widths(source)):
            # The next rows, in memory order: the CPU cannot guess them from these strided loads.
            for ahead in range(0, width * lanes, CACHE_LINE // source.itemsize):
                source.prefetch(top + lanes, left * lanes + ahead)
            pieces = [source.load(row, left, width) for row in rows]
            count = lanes // width
            vectors = [join(pieces[i : i + count]) for i in range(0, lanes, count)]
            for column, vector in enumerate(_unzip(vectors)):
                tile.store(left + column, top, vector.first(source.rows - top))


@traced
def to_rows(tile: Matrix, target: Matrix) -> None:
    """Fill the rows of the contiguous `target` from the first columns of `tile`."""
    for top, lanes in blocks(target.rows, (tile.lanes, 1)):
        for left, width in blocks(target.columns, (4, 2, 1)):
            whole = join([tile.load(left + column, top, lanes) for column in range(width)])
            whole = whole.pick(j * lanes + i for i in range(lanes) for j in range(width))
            with when(target.columns.equals(width)):
                target.store(top, 0, whole)
            with when(target.columns > width):
                for row in range(lanes):
                    target.store(top + row, left, whole.pick(range(row * width, (row + 1) * width)))
