"""Simple passes over matrices whose rows are padded to whole registers."""

from .simd import Matrix, Value
from .tracing import blocks, cells, traced


@traced
def fill(matrix: Matrix, number: Value) -> None:
    for cell in cells(matrix):
        matrix.store(*cell, matrix.zeros(matrix.lanes).like(number))


@traced
def prefetch(matrix: Matrix) -> None:
    for cell in cells(matrix):
        matrix.prefetch(*cell)


@traced
def add(source: Matrix, target: Matrix) -> None:
    """target += source. With a stride of 0, the source is broadcast, or the target is a sum."""
    for cell in cells(target):
        target.add(*cell, source.load(*cell, source.lanes))


@traced
def scale(source: Matrix, factor: Value, target: Matrix) -> None:
    """target = factor * source, for contiguous matrices. They need no padding."""
    for start, lanes in blocks(source.rows * source.columns, (source.lanes, 1)):
        vector = source.load(0, start, lanes)
        target.store(0, start, vector * factor)
