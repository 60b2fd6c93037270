"""Arguments and results are trees: arrays and numbers, nested in lists, tuples and dicts."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Tree: TypeAlias = Any
Floats: TypeAlias = NDArray[Any]
Position: TypeAlias = tuple[Any, ...]
"""The indices and keys that lead to a leaf."""


def map_leaves(function: Callable[..., Any], tree: Tree, *others: Tree) -> Tree:
    """Apply `function` to each leaf, and to the same leaf of each of `others`."""
    if isinstance(tree, dict):
        return {key: map_leaves(function, tree[key], *(o[key] for o in others)) for key in tree}
    if isinstance(tree, list | tuple):
        branches = [map_leaves(function, *group) for group in zip(tree, *others, strict=True)]
        return branches if isinstance(tree, list) else tuple(branches)
    return function(tree, *others)


def map_arrays(function: Callable[[Floats], Any], tree: Tree) -> Tree:
    """Apply `function` to each NumPy array, keeping the nesting and the other leaves."""
    if isinstance(tree, np.ndarray):
        return function(tree)
    if isinstance(tree, list):
        return [map_arrays(function, branch) for branch in tree]
    if isinstance(tree, tuple):
        branches = [map_arrays(function, branch) for branch in tree]
        return tree._make(branches) if hasattr(tree, "_make") else tuple(branches)
    if isinstance(tree, dict):
        return {key: map_arrays(function, branch) for key, branch in tree.items()}
    return tree


def leaves(tree: Tree, position: Position = ()) -> Iterator[tuple[Position, Any]]:
    if isinstance(tree, list | tuple | dict):
        for key, branch in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from leaves(branch, (*position, key))
    else:
        yield position, tree


def arrays(tree: Tree) -> list[Floats]:
    return [leaf for _, leaf in leaves(tree) if isinstance(leaf, np.ndarray)]


def copied(tree: Tree) -> Tree:
    """With a C-contiguous copy of each array."""
    return map_arrays(np.ndarray.copy, tree)


def is_inexact(array: Floats) -> bool:
    return array.dtype.kind in "fc"


def widened(tree: Tree) -> Tree:
    """With a float64 or complex128 copy of each inexact array."""

    def widen(array: Floats) -> Floats:
        return array.astype(np.result_type(array, np.float64)) if is_inexact(array) else array

    return map_arrays(widen, tree)


def identical(first: Tree, second: Tree) -> bool:
    """Whether two trees hold the same bits."""
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(identical(first[k], second[k]) for k in first)
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return len(first) == len(second) and all(map(identical, first, second))
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        if first.dtype != second.dtype or first.shape != second.shape:
            return False
        if first.dtype.kind == "f" and first.itemsize <= 8:
            bits = f"u{first.itemsize}"
            return np.array_equal(first.view(bits), second.view(bits))
        return np.array_equal(first, second, equal_nan=is_inexact(first))
    return type(first) is type(second) and repr(first) == repr(second)


def largest_difference(first: Tree, second: Tree) -> float:
    """The largest absolute difference between the finite values of two like trees."""
    gaps = arrays(map_leaves(_finite_gaps, first, second))
    return max((float(gap.max(initial=0.0)) for gap in gaps), default=0.0)


@np.errstate(all="ignore")
def _finite_gaps(one: Any, other: Any) -> Floats | None:
    if one is None or isinstance(one, str) or np.shape(one) != np.shape(other):
        return None
    gaps = np.abs(np.subtract(one, other, dtype=np.result_type(one, other, np.float64)))
    return np.where(np.isfinite(gaps), gaps, 0.0)
