"""How far honest arithmetic may stray, element by element, given each element's noise."""

from typing import Any

import numpy as np

from harness.trees import Floats

MARGIN = 16
"""The allowance, in multiples of the measured noise."""

# float64 cannot hold a disturbance of its own last bit, so a larger one is scaled back down.
_SMALLEST_JITTER = 2.0**-47
# Past this length a running float32 sum is too wrong to be called honest.
_LONGEST_SUM = 2**21
# Up to this many values, more runs cost little beside Python's own overhead.
_SMALL_CASE = 20_000


def roundoff(dtype: Any) -> float:
    """The largest relative error of one rounding."""
    return float(np.finfo(dtype).eps) / 2


def jitter_size(dtype: Any) -> float:
    return max(roundoff(dtype), _SMALLEST_JITTER)


def runs_for(values: float) -> int:
    """How many disturbed runs to make. With few, some element's noise is small by chance."""
    return 8 if values <= _SMALL_CASE else 4


def sum_roundings(length: float) -> float:
    """The noise of a running sum, in roundings of the sum of its terms' magnitudes.

    Unlike terms' errors add as a random walk. Like terms' errors all fall the same way.
    """
    length = min(length, _LONGEST_SUM)
    return float(0.3 * length**0.5 + length / (4 * MARGIN))


@np.errstate(all="ignore")
def from_noise(exact: Floats, noise: Floats | float, dtype: Any) -> Floats:
    """The one rule: `MARGIN` times the larger of an element's noise and its last rounding.

    A value that is not finite must match. One below the normal numbers may be flushed to zero.
    """
    allowed = MARGIN * np.fmax(noise, np.abs(exact) * roundoff(dtype)) + float(np.finfo(dtype).tiny)
    return np.where(np.isfinite(exact) & np.isfinite(allowed), allowed, 0.0)


@np.errstate(all="ignore")
def spread(exact: Floats, disturbed: Floats, dtype: Any) -> Floats:
    """Each element's noise, from runs along the first axis that were moved by `jitter_size`."""
    largest = np.fmax.reduce(np.abs(disturbed - exact), axis=0)
    return np.asarray(largest * (roundoff(dtype) / jitter_size(dtype)))


def with_sums(exact: Floats, noise: Floats, terms: float, dtype: Any) -> Floats:
    """Moving the inputs cannot show the order of a sum, so this widens the noise for any order."""
    last_rounding = np.abs(exact) * roundoff(dtype)
    return np.asarray(np.fmax(noise * terms**0.5, last_rounding * sum_roundings(terms)))
