"""`--simulate`: the formulas of `vector.py`, with NumPy standing in for CuPy."""

import numpy as np

from harness.contract import Array

from . import simulated_kernels
from .elementwise import Elementwise

_vector = Elementwise(np.empty_like, simulated_kernels.apply)
exp, log, abs, maximum = _vector.exp, _vector.log, _vector.abs, _vector.maximum
square, reciprocal = _vector.square, _vector.reciprocal


def dot(a: Array, b: Array) -> float:
    return float(np.dot(a, b))
