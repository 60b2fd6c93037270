"""Vector functions in PyTensor, each compiled on its first use with a dtype."""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import pytensor
import pytensor.tensor as pt
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[Any]

# A compiled function keeps its arguments in storage that every caller shares.
in_use = threading.Lock()


@cache
def compiled(operation: Callable[..., Any], dtype: np.dtype[Any], *ndims: int) -> Any:
    inputs = [pt.tensor(dtype=dtype.name, shape=(None,) * ndim) for ndim in ndims]
    return pytensor.function(inputs, operation(*inputs), trust_input=True)


def run(operation: Callable[..., Any], *arrays: Vector) -> Vector:
    with in_use:
        return np.asarray(compiled(operation, arrays[0].dtype, *(a.ndim for a in arrays))(*arrays))


def sum_of_products(a: Any, b: Any) -> Any:
    # One fused loop. `pt.dot` becomes a product of two matrices, which is several times slower.
    return (a * b).sum()


def dot(a: Vector, b: Vector) -> float:
    return float(run(sum_of_products, a, b))


def exp(v: Vector) -> Vector:
    return run(pt.exp, v)


def log(v: Vector) -> Vector:
    return run(pt.log, v)


def abs(v: Vector) -> Vector:
    return run(pt.abs, v)


def maximum(v: Vector, c: float) -> Vector:
    return run(pt.maximum, v, np.array(c, v.dtype))


def square(v: Vector) -> Vector:
    return run(pt.square, v)


def reciprocal(v: Vector) -> Vector:
    return run(pt.reciprocal, v)
