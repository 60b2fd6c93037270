"""Arguments and results are trees: arrays and numbers, nested in lists, tuples and dicts."""

import copy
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


def fresh(tree: Tree) -> Tree:
    """A copy that shares nothing with the original, and whose arrays keep their layout."""
    if type(tree) in (list, tuple):
        return type(tree)(map(fresh, tree))
    if type(tree) is dict:
        return {key: fresh(branch) for key, branch in tree.items()}
    if isinstance(tree, np.ndarray) and not tree.dtype.hasobject:
        return tree.copy("K") if tree.flags.forc else with_strides(tree, tree.strides)
    return tree if isinstance(tree, float | int) else copy.deepcopy(tree)


def with_strides(values: Floats, strides: tuple[int, ...]) -> Floats:
    """A copy in new memory, with gaps between its elements if the strides say so."""
    reaches = [stride * (length - 1) for stride, length in zip(strides, values.shape, strict=True)]
    memory = np.empty(sum(map(abs, reaches)) + values.itemsize, np.uint8)
    start = -sum(reach for reach in reaches if reach < 0)
    array: Floats = np.ndarray(values.shape, values.dtype, memory.data, start, strides)
    array[...] = values
    return array


def is_numeric(leaf: Tree) -> bool:
    """Any other leaf of a result is text or `None`."""
    return not (leaf is None or isinstance(leaf, str))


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
    if type(first) is int:  # It may be too long for `repr`.
        return type(second) is int and first == second
    return type(first) is type(second) and repr(first) == repr(second)


def same_structure(first: Tree, second: Tree) -> bool:
    """Whether two trees nest alike, and their arrays have the same shapes."""

    def form(tree: Tree) -> list[object]:
        return [(at, getattr(leaf, "shape", ()), leaf is None) for at, leaf in leaves(tree)]

    return form(first) == form(second)


@np.errstate(all="ignore")
def distance(one: Floats, other: Floats) -> Floats:
    """Element by element: 0 where two are equal or both NaN, and infinite where only one is."""
    if object in (one.dtype, other.dtype):  # Python's integers may be past a float's range.
        gap = np.frompyfunc(lambda a, b: min(abs(a - b), 10**308), 2, 1)
        return np.asarray(gap(one.astype(object), other.astype(object)), float)
    gaps = np.abs(np.subtract(one, other, dtype=np.result_type(one, other, np.float64)))
    if not (is_inexact(one) or is_inexact(other)):
        return np.asarray(np.maximum(gaps, one != other))  # A float cannot tell 2**60 + 1 apart.
    same = (one == other) | (np.isnan(one) & np.isnan(other))
    return np.where(same, 0.0, np.where(np.isnan(gaps), np.inf, gaps))


def largest_difference(first: Tree, second: Tree) -> float:
    """The largest absolute difference between the finite values of two like trees."""
    worst = 0.0
    for (_, one), (_, other) in zip(leaves(first), leaves(second), strict=False):
        if is_numeric(one) and np.shape(one) == np.shape(other):
            gaps = distance(np.asarray(one), np.asarray(other))
            worst = max(worst, float(np.max(gaps, where=np.isfinite(gaps), initial=0.0)))
    return worst
