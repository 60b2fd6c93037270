"""Whether a call left its arguments alone, and returned memory of its own."""

import zlib
from typing import Any

import numpy as np

from harness.calling import devices
from harness.calling.reachable import is_users
from harness.calling.staging import StagedCall
from harness.spec import Arguments
from harness.trees import Tree, arrays, is_inexact


class Audit:
    """Made before the first call on what is staged."""

    def __init__(self, staged: StagedCall, before: dict[str, object]) -> None:
        """`before` has the `checksums` from before staging, which may spoil them too."""
        self._staged, self._checksums = staged, before
        self._prepared = {
            key: checksum(value)
            for key, value in staged.ready.items()
            # What `prepare` bundles with the data, such as scratch space, is the plugin's own.
            if isinstance(value, np.ndarray) and value is not staged.arguments[key]
        }

    def violation(self, result: Any) -> str:
        staged = self._staged
        fixed = [key for key in staged.arguments if key not in staged.function.overwrites]
        if changed := [key for key in fixed if self._is_changed(key)]:
            return f"it changed {' and '.join(changed)}, which it must leave alone"
        if staged.function.strict and (key := self.viewed_argument(result)):
            return f"it returned {key} itself, and must return a new array"
        return ""

    def viewed_argument(self, result: Any) -> str:
        """The name of an argument that shares memory with the result, if one does."""
        returned = arrays(result)
        for key, value in self._staged.arguments.items():
            if any(np.may_share_memory(a, b) for a in arrays(value) for b in returned):
                return key
        return ""

    def _is_changed(self, key: str) -> bool:
        staged, value = self._staged, self._staged.arguments[key]
        if checksum(value) != self._checksums[key]:
            return True
        if key in self._prepared and checksum(staged.ready[key]) != self._prepared[key]:
            return True
        if not isinstance(value, np.ndarray) or staged.on_device[key] is value:
            return False
        back = np.ravel(staged.plugin.download(staged.on_device[key]))
        return not np.array_equal(back, value.ravel(), equal_nan=is_inexact(value))


def checksums(arguments: Arguments) -> dict[str, object]:
    return {key: checksum(value) for key, value in arguments.items()}


def checksum(tree: Tree) -> object:
    """It changes with any number in an array, a list or an object's attributes."""
    if isinstance(tree, list) and devices.holds_only_numbers(tree):
        return hash(tuple(tree))
    if isinstance(tree, list | tuple):
        return list(map(checksum, tree))
    if isinstance(tree, dict):
        return {key: checksum(branch) for key, branch in tree.items()}
    if isinstance(tree, int | float | complex | str | bytes | bytearray | set):
        return repr(tree) if isinstance(tree, float | complex | bytearray | set) else tree
    if isinstance(tree, np.random.Generator):
        return repr(tree.bit_generator.state)
    if is_users(type(tree)):
        attributes = getattr(tree, "__dict__", {})
        return {key: checksum(value) for key, value in attributes.items() if arrays(value)}
    if not hasattr(tree, "__array__") or (array := np.asarray(tree)).dtype.hasobject:
        return None
    return array.shape, zlib.crc32(array.ravel("K").view(np.uint8).data)
