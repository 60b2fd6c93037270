"""Vector functions in plain loops, one element at a time.

A vector is an `array.array`, which is a list that remembers its dtype. NumPy only carries data in
and out. Where Python would raise, these return the infinity or NaN that NumPy does.
"""

import math
from array import array
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = "array[float]"

LARGEST_EXPONENT = math.log(math.nextafter(math.inf, 0))


def to_device(values: NDArray[Any]) -> Vector:
    return array(values.dtype.char, values.tobytes())


def to_host(values: Vector) -> NDArray[Any]:
    return np.array(values)


def synchronize() -> None:
    """There is nothing to wait for. Having this function keeps `to_host` out of the timings."""


def dot(a: Vector, b: Vector) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


def exp(v: Vector) -> Vector:
    return array(v.typecode, [math.inf if x > LARGEST_EXPONENT else math.exp(x) for x in v])


def log(v: Vector) -> Vector:
    return array(v.typecode, [math.log(x) if x > 0 else math.nan if x else -math.inf for x in v])


def abs(v: Vector) -> Vector:
    return array(v.typecode, [math.fabs(x) for x in v])


def maximum(v: Vector, c: float) -> Vector:
    # A NaN on either side wins, which `max` does not promise.
    return array(v.typecode, [x if x > c or math.isnan(x) else c for x in v])


def square(v: Vector) -> Vector:
    return array(v.typecode, [x * x for x in v])


def reciprocal(v: Vector) -> Vector:
    return array(v.typecode, [1 / x if x else math.copysign(math.inf, x) for x in v])
