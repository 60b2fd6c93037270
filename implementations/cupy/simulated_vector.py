"""`--simulate`: the formulas of `vector.py`, with NumPy standing in for CuPy."""

import numpy as np

from harness.contract import Array

from . import arrays, simulated_device

_vector = arrays.Vector(np, simulated_device.apply)
exp, log, abs, maximum = _vector.exp, _vector.log, _vector.abs, _vector.maximum
square, reciprocal = _vector.square, _vector.reciprocal


def dot(a: Array, b: Array) -> float:
    return float(np.dot(a, b))
