"""Vector functions as NumPy has them: each is one compiled loop over the whole array."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.floating[Any]]


def dot(a: Vector, b: Vector) -> float:
    return float(np.dot(a, b))


def exp(v: Vector) -> Vector:
    return np.exp(v)


def log(v: Vector) -> Vector:
    return np.log(v)


def abs(v: Vector) -> Vector:
    return np.abs(v)


def maximum(v: Vector, c: float) -> Vector:
    return np.maximum(v, c)


def square(v: Vector) -> Vector:
    return np.square(v)


def reciprocal(v: Vector) -> Vector:
    return np.reciprocal(v)
