"""Turning a caller's array into one that compiled code can trust."""

from typing import Any

import numpy as np

from harness.errors import UsageError
from harness.trees import Floats

_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))


def float_array(
    name: str, value: Any, dimensions: int, dtype: np.dtype[Any] | None = None
) -> Floats:
    """`value` as a writable, aligned, C-contiguous array; a copy only where it has to be."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise UsageError(f"{name} must be an array, but its rows differ in length.") from None
    if array.dtype not in _FLOATS:
        raise UsageError(f"{name} must be float32 or float64, but is {array.dtype}.")
    if dtype is not None and array.dtype != dtype:
        raise UsageError(
            f"All arrays must share one dtype, but {name} is {array.dtype}, not {dtype}."
        )
    if array.ndim != dimensions:
        raise UsageError(f"{name} must be {dimensions}-D, but has shape {array.shape}.")
    return array if array.flags.carray else array.copy()
