"""How far honest arithmetic may stray, element by element, found by disturbing the reference."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from harness.trees import Floats, Tree, arrays, is_inexact, map_arrays, map_leaves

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


def moved(tree: Tree, size: float, rng: np.random.Generator) -> Tree:
    """With each inexact value changed at random by about `size` of itself.

    Whole numbers, and arrays of nothing else, stay as they are: their ties are meant.
    """

    def move(leaf: Any) -> Any:
        if isinstance(leaf, float) and not leaf.is_integer():
            return type(leaf)(leaf * (1 + size * rng.standard_normal()))
        if not isinstance(leaf, np.ndarray):
            return leaf
        if not is_inexact(leaf) or np.array_equal(leaf, np.round(leaf), equal_nan=True):
            return leaf.copy()
        return np.asarray(leaf * (1 + size * rng.standard_normal(leaf.shape)), leaf.dtype)

    return map_leaves(move, tree)


@np.errstate(all="ignore")
def measure(function: Callable[[Tree], Tree], arguments: Tree, dtype: Any) -> tuple[Tree, Tree]:
    """A float64 function's result, and the allowances for computing it in `dtype`."""
    rng = np.random.default_rng(0)

    def run(given: Tree) -> Tree:
        return map_leaves(np.asarray, function(given))

    exact = run(map_arrays(np.copy, arguments))
    size = sum(array.size for array in arrays(arguments))
    disturbed = [run(moved(arguments, jitter_size(dtype), rng)) for _ in range(runs_for(size))]
    singly = [run(with_one_value_moved(arguments, rng)) for _ in range(3)]

    def allow(value: Floats, *others: Floats) -> Floats:
        noise = spread(value, np.stack(others[: len(disturbed)]), dtype)
        terms = count_terms(value, others[len(disturbed) :], size)
        return from_noise(value, with_sums(value, noise, terms, dtype), dtype)

    return exact, map_leaves(allow, exact, *disturbed, *singly)


def with_one_value_moved(tree: Tree, rng: np.random.Generator) -> Tree:
    def move(array: Floats) -> Floats:
        array = array.copy()
        if is_inexact(array) and array.size:
            array.flat[rng.integers(array.size)] *= 1 + 2.0**-16
        return array

    return map_arrays(move, tree)


def count_terms(exact: Floats, singly_moved: Sequence[Floats], inputs: int) -> float:
    """How many of the inputs an element depends on, from how many elements one input changes."""
    changed = max(np.count_nonzero((run != exact) & np.isfinite(exact)) for run in singly_moved)
    return max(1.0, inputs * max(1, int(changed)) / max(1, exact.size))


def with_sums(exact: Floats, noise: Floats, terms: float, dtype: Any) -> Floats:
    """Moving the inputs cannot show the order of a sum, so this widens the noise for any order."""
    last_rounding = np.abs(exact) * roundoff(dtype)
    return np.asarray(np.fmax(noise * terms**0.5, last_rounding * sum_roundings(terms)))
