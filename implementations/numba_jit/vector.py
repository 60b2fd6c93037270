"""The `vector` workload: one SIMD loop for each function, in chunks on the pool's threads."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import elementary, threads
from .compiling import CACHE_LINE, Array, compiled, jit
from .native import bind
from .products import sum_each
from .simd import Matrix, Value, Variable
from .tracing import blocks, traced, view, when

_AHEAD_BYTES = 1024  # Far enough to hide the latency of the last cache.
_MAX_DOT_CHUNKS = 16  # Memory is saturated by fewer threads than this.
_MIN_CHUNK_BYTES = 64 << 10  # Less takes no longer than handing it to another thread.
_FORMULAS: tuple[Callable[[Value, Value], Value], ...] = (
    lambda v, c: elementary.exp(v),
    lambda v, c: elementary.log(v),
    lambda v, c: elementary.absolute(v),
    lambda v, c: v.where(v.equals(v), c).where(v > c, v),  # A NaN on either side wins.
    lambda v, c: v * v,
    lambda v, c: v.like(1) / v,
)
_EXP, _LOG, _ABS, _MAXIMUM, _SQUARE, _RECIPROCAL = range(len(_FORMULAS))


@traced
def _evaluate(v: Matrix, formula: Value, c: Value, result: Matrix) -> None:
    for index, function in enumerate(_FORMULAS):
        with when(formula.equals(index)):
            for start, lanes in blocks(v.columns, (2 * v.lanes, 1)):
                result.store(0, start, function(v.load(0, start, lanes), c))


@traced
def _sum_of_products(a: Matrix, b: Matrix) -> Value:
    # Several registers of sums, so that no addition waits for the one before it.
    sums = {lanes: Variable(a.zeros(lanes)) for lanes in (8 * a.lanes, a.lanes, 1)}
    for start, lanes in blocks(a.columns, list(sums)):
        for ahead in range(_AHEAD_BYTES, _AHEAD_BYTES + lanes * a.itemsize, CACHE_LINE):
            a.prefetch(0, start + ahead // a.itemsize)
            b.prefetch(0, start + ahead // b.itemsize)
        sums[lanes].value += a.load(0, start, lanes) * b.load(0, start, lanes)
    long, short, single = (sum_each([total.value]).lane(0) for total in sums.values())
    return long + short + single


@jit
def _elementwise_chunk(
    chunk: int, thread: int, chunks: int, formula: int, v: Array, c: float, result: Array
) -> None:
    start, stop = threads.share(len(v), 128, chunks, chunk)
    size = stop - start
    _evaluate(view(v, start, 1, size, 0), formula, c, view(result, start, 1, size, 0))


def _elementwise(
    shared: Array, chunks: int, formula: int, v: Array, c: float, result: Array
) -> None:
    task = bind(_elementwise_chunk, (chunks, formula, v, v.dtype.type(c), result))
    threads.run(shared, task, chunks)


@jit
def _dot_chunk(chunk: int, thread: int, a: Array, b: Array, sums: Array) -> None:
    start, stop = threads.share(len(a), 128, len(sums), chunk)
    size = stop - start
    sums[chunk] = _sum_of_products(view(a, start, 1, size, 0), view(b, start, 1, size, 0))


def _dot(shared: Array, a: Array, b: Array, sums: Array) -> float:
    threads.run(shared, bind(_dot_chunk, (a, b, sums)), len(sums))
    total = 0.0
    for chunk in range(len(sums)):
        total += sums[chunk]
    return total


def _apply(formula: int, v: Array, c: float = 0.0) -> Array:
    shared = threads.pool(v.nbytes >= 2 * _MIN_CHUNK_BYTES)
    chunks = min(v.nbytes // _MIN_CHUNK_BYTES or 1, 2 * threads.size(shared), threads.MAX_CHUNKS)
    result = np.empty(len(v), v.dtype)
    compiled(_elementwise, v.dtype)(shared, chunks, formula, v, c, result)
    return result


def dot(a: Array, b: Array) -> Any:
    # The order of a sum shows in its result, so these chunks must not depend on the threads.
    sums = np.empty(min(a.nbytes // _MIN_CHUNK_BYTES or 1, _MAX_DOT_CHUNKS))
    return a.dtype.type(compiled(_dot, a.dtype)(threads.pool(len(sums) > 1), a, b, sums))


def exp(v: Array) -> Array:
    return _apply(_EXP, v)


def log(v: Array) -> Array:
    return _apply(_LOG, v)


def abs(v: Array) -> Array:
    return _apply(_ABS, v)


def maximum(v: Array, c: float) -> Array:
    return _apply(_MAXIMUM, v, float(c))


def square(v: Array) -> Array:
    return _apply(_SQUARE, v)


def reciprocal(v: Array) -> Array:
    return _apply(_RECIPROCAL, v)
