"""One case on a plugin's device, and the only clock: every time that is reported is read here."""

import zlib
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np

from harness.plugins.adapter import Plugin
from harness.running.messages import Foreign, Staged
from harness.spec import Arguments, Function
from harness.trees import Tree, arrays, map_arrays

_CLOCK_TICK = 1e-9


class StagedCase:
    def __init__(self, plugin: Plugin, name: str, function: Function, arguments: Arguments) -> None:
        self.plugin, self.name, self.function, self.arguments = plugin, name, function, arguments
        self._sums = {key: _checksum(value) for key, value in arguments.items()}
        on_device, upload = self.timed(
            lambda: {key: plugin.upload(value) for key, value in arguments.items()}
        )
        self._ready, prepare = self.timed(lambda: plugin.prepare(name, on_device, arguments))
        self._on_device = on_device
        self._ready_sums = {key: _checksum(value) for key, value in self._ready.items()}
        self.cost = Staged(upload, prepare)

    def timed(self, work: Callable[[], Any]) -> tuple[Any, float]:
        start = perf_counter()
        result = work()
        self.plugin.wait(list(result.values()) if isinstance(result, dict) else result)
        return result, max(perf_counter() - start, _CLOCK_TICK)

    def call(self, steps: int, replacing: Arguments | None = None) -> tuple[Any, float]:
        """The result, still on the device, and the seconds until the device had finished it."""
        return self.timed(self.bind(steps, replacing))

    def bind(
        self, steps: int, replacing: Arguments | None = None, as_they_are: Arguments | None = None
    ) -> Callable[[], Any]:
        """One call, ready to go, with fresh copies of what it may overwrite."""
        fresh = {key: self.arguments[key] for key in self.function.overwrites} | (replacing or {})
        copies = {key: map_arrays(np.ndarray.copy, value) for key, value in fresh.items()}
        uploaded = {
            key: self.plugin.upload(value) for key, value in (copies | (as_they_are or {})).items()
        }
        arguments = self._ready | uploaded
        if "steps" in arguments:
            arguments["steps"] = steps
        values, function = list(arguments.values()), self.plugin.functions[self.name]
        self.plugin.wait(values)
        return lambda: function(*values)

    def download(self, result: Any) -> tuple[Tree, float]:
        start = perf_counter()
        output = _plain(self.plugin.download(self.name, result), self.function.depth)
        return output, perf_counter() - start

    def changed_arguments(self) -> list[str]:
        """Those that the plugin altered and had no right to, on the host or on its device."""
        return [
            key
            for key, value in self.arguments.items()
            if key not in self.function.overwrites
            and arrays(value)
            and (
                _checksum(value) != self._sums[key]
                or (self._on_device[key] is not value and self._differs_on_device(key))
                or (self._ready[key] is not value and self._differs_as_prepared(key))
            )
        ]

    def arguments_within(self, result: Any) -> list[str]:
        """Those whose memory the result shares."""
        return [
            key
            for key, value in self.arguments.items()
            if any(np.may_share_memory(a, b) for a in arrays(value) for b in arrays(result))
        ]

    def _differs_on_device(self, key: str) -> bool:
        if not isinstance(self.arguments[key], np.ndarray):
            return False
        back = self.plugin.to_host(self._on_device[key])
        return not np.array_equal(np.ravel(back), self.arguments[key].ravel(), equal_nan=True)

    def _differs_as_prepared(self, key: str) -> bool:
        # What `prepare` bundles with the data, such as scratch space, is the plugin's own.
        ready = self._ready[key]
        return isinstance(ready, np.ndarray) and _checksum(ready) != self._ready_sums[key]


def _checksum(tree: Tree) -> list[tuple[tuple[int, ...], int]]:
    return [(array.shape, zlib.crc32(array.ravel("K").data)) for array in arrays(tree)]


def _plain(result: Any, depth: int) -> Tree:
    """Only arrays, floats, lists and tuples leave the worker."""
    if depth and isinstance(result, list | tuple):
        branches = [_plain(branch, depth - 1) for branch in result]
        return tuple(branches) if isinstance(result, tuple) else branches
    if type(result) is float:
        return result
    if not hasattr(result, "__array__"):
        return Foreign("None" if result is None else f"a {type(result).__name__}")
    array = np.asarray(result)
    return array if array.dtype.kind in "biufc" else Foreign(f"an array of {array.dtype}")
