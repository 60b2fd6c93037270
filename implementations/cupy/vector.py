"""The `vector` workload in CuPy. Its own ufuncs flush float32 subnormals to zero; these do not."""

import cupy

from harness.contract import Array

from . import device, kernels
from .elementwise import Elementwise

probe, synchronize = device.probe, device.synchronize
to_device, to_host = device.to_device, device.to_host
device_info, peak_device_memory = device.device_info, device.peak_device_memory

_vector = Elementwise(device.advising(cupy.empty_like), kernels.apply)
exp, log, abs, maximum = _vector.exp, _vector.log, _vector.abs, _vector.maximum
square, reciprocal = _vector.square, _vector.reciprocal


def dot(a: Array, b: Array) -> float:
    from cupy import cublas  # Loads the library, whose absence is for `probe` to explain.

    return float(cublas.dot(a, b)) if a.size else 0.0
