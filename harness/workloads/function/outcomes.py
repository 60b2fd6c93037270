"""A call's outcome: its result, and the arguments that it changes."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from harness.calling import devices
from harness.calling.messages import NotAnArray
from harness.calling.reachable import is_users
from harness.trees import Floats, Position, Tree, leaves

RESULT = "the result"
"""Where a function changes arguments, its outcome is a dict of this and their names."""

_SCALARS = (bool, int, float, complex)
# More arrays than this in a list are the rows of one array, and not separate results.
_MOST_SEPARATE_ARRAYS = 8


def array_name(in_place: bool, position: Position) -> str:
    name, keys = (position[0], position[1:]) if in_place and position else (RESULT, position)
    return str(name) + "".join(f"[{key!r}]" for key in keys)


def precision(tree: Tree) -> str:
    """The narrowest floating-point type of its arrays; empty if it has none."""
    dtypes = {leaf.dtype for _, leaf in leaves(tree) if isinstance(leaf, np.ndarray | np.generic)}
    dtypes |= {field[0].base for dtype in dtypes for field in (dtype.fields or {}).values()}
    bits = [np.finfo(dtype.name).bits for dtype in dtypes if dtype.kind in "fc"]
    return f"float{min(*bits, 64)}" if bits else ""


def plain(value: Any) -> Tree:
    """As NumPy arrays, Python numbers and text, in tuples, lists and dicts."""
    if value is None or type(value) in (*_SCALARS, str):
        return value
    if isinstance(value, np.random.Generator):
        return None  # Drawing from it changes it, but only the draws matter.
    # A container of the user's own could put its work off until the clock has stopped.
    if isinstance(value, Mapping) and not is_users(type(value)):
        return {plain(key): plain(branch) for key, branch in value.items()}
    if isinstance(value, tuple):
        return tuple(map(plain, value))
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Sequence) and not is_users(type(value)):
        return _from_list(list(value))
    array = devices.fetch(value)
    if not isinstance(array, np.ndarray):
        return NotAnArray(f"a {type(value).__name__}")
    if array.dtype.names:
        return {field: plain(array[field]) for field in array.dtype.names}
    if not _is_numeric(array):
        return NotAnArray(f"an array of {array.dtype}")
    return array.item() if not array.ndim and array.dtype in _SCALARS else array


def conformed(
    got: Tree, want: Tree, align: Callable[[Floats, Floats], Floats] | None = None
) -> Tree:
    """`got` in the form of `want`, where the two differ only as a caller would not mind.

    `align` gets each pair of arrays that differ in their length alone.
    """
    if isinstance(want, dict) and isinstance(got, dict) and got.keys() == want.keys():
        # Work in place may hand back its argument too.
        return {
            key: None if key == RESULT and value is None else conformed(got[key], value, align)
            for key, value in want.items()
        }
    if isinstance(want, list | tuple):
        has_items = isinstance(got, list | tuple) or (isinstance(got, np.ndarray) and got.ndim)
        if has_items and len(got) == len(want):
            return [conformed(plain(a), b, align) for a, b in zip(got, want, strict=True)]
    elif isinstance(want, np.ndarray):
        if isinstance(got, list | tuple) and (array := _as_array(got)) is not None:
            got = array
        # An empty list has neither a type nor a width.
        empty = isinstance(got, np.ndarray) and not (got.size or want.size)
        if empty and (got.shape == want.shape or (0,) in (got.shape, want.shape)):
            return want
        if align and isinstance(got, np.ndarray) and got.ndim == want.ndim > 0:
            only_length = got.shape != want.shape and got.shape[1:] == want.shape[1:]
            return align(got, want) if only_length else got
    if isinstance(got, np.ndarray) and not got.ndim and type(want) is int:
        return int(got) if want in (-1, 0, 1) and got == want else got
    # Python's own whole numbers stand for any kind, as the 0 that starts a sum does.
    if type(want) is int and want in (-1, 0, 1) and type(got) is float and got == want:
        return want
    if type(got) is int and abs(got) <= 2**53 and np.asarray(want).dtype.kind in "fc":
        return np.asarray(got, np.asarray(want).dtype)
    return got


def _from_list(items: list[Any]) -> Tree:
    few_arrays = 0 < len(items) <= _MOST_SEPARATE_ARRAYS and bool(getattr(items[0], "shape", ()))
    if not few_arrays and (array := _as_array(items)) is not None:
        return array
    return list(map(plain, items))


def _as_array(items: Sequence[Any]) -> Floats | None:
    with suppress(ValueError, TypeError, RuntimeError):  # They are ragged, or on a device.
        if _is_numeric(array := np.array(items)):
            whole = array.dtype.kind == "f" and array.ndim == 1 and array.size
            # NumPy would round integers from 2**63 on, beside smaller ones.
            return np.array(items, object) if whole and set(map(type, items)) == {int} else array
    return None


def _is_numeric(array: Floats) -> bool:
    if array.dtype == object:
        return all(type(item) is int for item in array.flat)
    return array.dtype.kind in "biufc"
