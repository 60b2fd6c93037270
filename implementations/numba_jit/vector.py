"""The `vector` workload: one SIMD loop for each function, in chunks on the pool's threads."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

from . import elementary, threads
from .compiling import CACHE_LINE, Array
from .products import sum_each
from .simd import Matrix, Value, Variable
from .tracing import blocks, traced, view, when

_AHEAD_BYTES = 1024  # Far enough to hide the latency of the last cache.
_MAX_DOT_CHUNKS = 16  # Memory is saturated by fewer threads than this.
_MIN_CHUNK_BYTES = 64 << 10  # Less takes no longer than handing it to another thread.
_NO_SUMS = np.empty(0)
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
            for start, lanes in blocks(v.columns, (4 * v.lanes, v.lanes, 1)):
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


class _Job(NamedTuple):
    v: Array
    other: Array
    """The second operand of `dot`, or where the results go."""
    sums: Array
    """In `dot`, where each chunk's sum goes."""
    chunks: int
    formula: int = 0
    c: float = 0.0


def _elementwise_chunk(jobs: Any, step: int, layer: int, chunk: int, thread: int) -> None:
    job = jobs[0]
    start, stop = threads.share(len(job.v), 128, job.chunks, chunk)
    v, result = view(job.v, start, 1, stop - start, 0), view(job.other, start, 1, stop - start, 0)
    _evaluate(v, job.formula, job.c, result)


def _dot_chunk(jobs: Any, step: int, layer: int, chunk: int, thread: int) -> None:
    job = jobs[0]
    start, stop = threads.share(len(job.v), 128, job.chunks, chunk)
    a, b = view(job.v, start, 1, stop - start, 0), view(job.other, start, 1, stop - start, 0)
    job.sums[chunk] = _sum_of_products(a, b)


@functools.cache
def _program(function: Callable[..., None], chunks: int, dtype: np.dtype[Any]) -> threads.Program:
    job_type = numba.typeof(_Job(np.empty(0, dtype), np.empty(0, dtype), _NO_SUMS, chunks))
    return threads.Program([threads.Stage(function, chunks)], job_type)


def _apply(formula: int, v: Array, c: float = 0.0) -> Array:
    shared = threads.pool(v.nbytes >= 2 * _MIN_CHUNK_BYTES)
    chunks = min(v.nbytes // _MIN_CHUNK_BYTES or 1, 2 * threads.size(shared), threads.MAX_CHUNKS)
    result = np.empty(len(v), v.dtype)
    job = _Job(v, result, _NO_SUMS, chunks, formula, c)
    _program(_elementwise_chunk, chunks, v.dtype).run(shared, job)
    return result


def dot(a: Array, b: Array) -> Any:
    # The order of a sum shows in its result, so these chunks must not depend on the threads.
    chunks = min(a.nbytes // _MIN_CHUNK_BYTES or 1, _MAX_DOT_CHUNKS)
    job = _Job(a, b, np.empty(chunks), chunks)
    _program(_dot_chunk, chunks, a.dtype).run(threads.pool(chunks > 1), job)
    return a.dtype.type(sum(job.sums.tolist()))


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
