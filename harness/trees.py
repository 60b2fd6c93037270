"""Arguments and results are trees: arrays and numbers, nested in lists and tuples."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Tree: TypeAlias = Any
Floats: TypeAlias = NDArray[Any]
Position: TypeAlias = tuple[int, ...]


def map_arrays(function: Callable[[Floats], Any], tree: Tree) -> Tree:
    """Apply `function` to each NumPy array, keeping the nesting and the plain numbers."""
    if isinstance(tree, np.ndarray):
        return function(tree)
    if isinstance(tree, list):
        return [map_arrays(function, branch) for branch in tree]
    if isinstance(tree, tuple):
        return tuple([map_arrays(function, branch) for branch in tree])
    return tree


def leaves(tree: Tree, position: Position = ()) -> Iterator[tuple[Position, Any]]:
    if isinstance(tree, list | tuple):
        for index, branch in enumerate(tree):
            yield from leaves(branch, (*position, index))
    else:
        yield position, tree


def arrays(tree: Tree) -> list[Floats]:
    return [leaf for _, leaf in leaves(tree) if isinstance(leaf, np.ndarray)]


def widened(tree: Tree) -> Tree:
    return map_arrays(lambda array: array.astype(np.float64), tree)


def identical(first: Tree, second: Tree) -> bool:
    """Whether two trees hold the same bits."""
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return len(first) == len(second) and all(map(identical, first, second))
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        if first.dtype != second.dtype:
            return False
        bits = f"u{first.itemsize}" if first.itemsize in (4, 8) else first.dtype
        return np.array_equal(first.view(bits), second.view(bits))
    return type(first) is type(second) and repr(first) == repr(second)


def largest_difference(first: Tree, second: Tree) -> float:
    """The largest absolute difference between the finite values of two like trees."""
    largest = 0.0
    with np.errstate(invalid="ignore"):
        for (_, one), (_, other) in zip(leaves(first), leaves(second), strict=True):
            gap = np.abs(np.subtract(one, other, dtype=np.float64))
            largest = max(largest, float(np.max(gap, where=np.isfinite(gap), initial=0.0)))
    return largest
