"""Arrays that are not NumPy's: waiting for them and fetching them, without a plugin's hooks."""

import sys
from typing import Any

import numpy as np

ANY_DEPTH = 100

_NUMBERS = {bool, int, float, complex, np.float64, np.int64}
_PLAIN = (np.ndarray, np.generic, float, int, complex, str, type(None))


def foreign_arrays(tree: Any, depth: int) -> list[Any]:
    """The leaves of a result that may not exist yet, since they are neither NumPy's nor numbers."""
    if isinstance(tree, _PLAIN) or (depth and holds_only_numbers(tree)):
        return []
    if depth and isinstance(tree, list | tuple | dict):
        branches = tree.values() if isinstance(tree, dict) else tree
        return [leaf for branch in branches for leaf in foreign_arrays(branch, depth - 1)]
    return [tree]


def holds_only_numbers(tree: Any) -> bool:
    """Whether it is a long list that needs no look at each item."""
    return type(tree) is list and len(tree) > 100 and set(map(type, tree)) <= _NUMBERS


def wait_for(array: Any) -> bool:
    """Wait until its library has computed it. False if the library is not one that we know."""
    library = type(array).__module__.partition(".")[0]
    if hasattr(array, "block_until_ready"):
        array.block_until_ready()
    elif library == "torch":
        if array.device.type != "cpu":
            getattr(sys.modules["torch"], array.device.type).synchronize()
    elif library == "cupy":
        array.device.synchronize()
    elif hasattr(array, "copy_to_host"):
        sys.modules["numba.cuda"].synchronize()
    else:
        return False
    return True


def fetch(array: Any) -> Any:
    """As a NumPy array, if it is any kind of array."""
    library = type(array).__module__.partition(".")[0]
    if library == "torch":
        return array.numpy(force=True)
    if library == "cupy":
        return array.get()
    if hasattr(array, "copy_to_host"):
        return array.copy_to_host()
    return np.asarray(array) if hasattr(array, "__array__") else array
