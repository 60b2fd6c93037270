"""How far honest arithmetic may stray: measured by disturbing the reference slightly."""

from collections.abc import Callable
from typing import Any

import numpy as np

from harness.trees import Floats, Tree, leaves, map_arrays

MARGIN = 16
"""The allowance, in multiples of the measured noise."""

RUNS = 4

# float64 cannot hold a disturbance of its own last bit, so a larger one is scaled back down.
_SMALLEST_JITTER = 2.0**-47

# Past this length a running float32 sum is too wrong to be called honest.
_LONGEST_SUM = 2**21


def roundoff(dtype: str) -> float:
    """The largest relative error of one rounding."""
    return float(np.finfo(dtype).eps) / 2


def jitter_size(dtype: str) -> float:
    return max(roundoff(dtype), _SMALLEST_JITTER)


def sum_roundings(length: int) -> float:
    """The noise of a running sum, in roundings of the sum of its terms' magnitudes.

    Unlike terms' errors add as a random walk. Like terms' errors all fall the same way.
    """
    length = min(length, _LONGEST_SUM)
    return float(0.3 * length**0.5 + length / (4 * MARGIN))


def allowance(exact: Floats, disturbed: Floats, dtype: str) -> float:
    """One allowance for a whole array, from runs that were disturbed by `jitter_size(dtype)`."""
    spread = np.max(np.abs(disturbed - exact), initial=0.0) * roundoff(dtype) / jitter_size(dtype)
    last_rounding = np.max(np.abs(exact), initial=0.0) * roundoff(dtype)
    return float(MARGIN * max(spread, last_rounding, float(np.finfo(dtype).tiny)))


def measure(function: Callable[..., Tree], arguments: list[Any], dtype: str) -> tuple[Tree, Tree]:
    """A float64 function's result and its allowances, from runs on jittered arguments."""
    rng = np.random.default_rng(0)

    def jitter(array: Floats) -> Floats:
        return np.asarray(array * (1 + jitter_size(dtype) * rng.standard_normal(array.shape)))

    exact = _as_arrays(function(*arguments))
    runs = [function(*map_arrays(jitter, arguments)) for _ in range(RUNS)]
    by_leaf = zip(*([leaf for _, leaf in leaves(run)] for run in runs), strict=True)
    return exact, map_arrays(lambda array: allowance(array, np.stack(next(by_leaf)), dtype), exact)


def _as_arrays(tree: Tree) -> Tree:
    if isinstance(tree, list | tuple):
        return [_as_arrays(branch) for branch in tree]
    return np.asarray(tree)
