"""The one way to call a plugin: stage the arguments, bind a call, time it, download the result.

Every time that is reported is read here.
"""

from collections.abc import Callable
from time import perf_counter
from typing import Any, TypeAlias

import numpy as np

from harness.calling import devices
from harness.calling.messages import NotAnArray, Transfers
from harness.calling.plugin import Plugin
from harness.errors import PluginError
from harness.spec import Arguments
from harness.trees import Tree, copied

_CLOCK_TICK = 1e-9

Bound: TypeAlias = Callable[[], Any]


class StagedCall:
    """One function, with its arguments uploaded and prepared."""

    def __init__(self, plugin: Plugin, name: str, arguments: Arguments) -> None:
        if name in plugin.flaws:
            raise PluginError(plugin.flaws[name])
        self.plugin, self.name, self.arguments = plugin, name, arguments
        self.function = plugin.interface.functions[name]
        self.on_device = self.ready = arguments
        self._download_is_timed = False
        upload = prepare = 0.0
        if plugin.uploads():
            self.on_device, upload = self._timed_transfer(lambda: plugin.upload(arguments))
            self.ready = self.on_device
        if plugin.prepares(name):
            self.ready, prepare = self._timed_transfer(
                lambda: plugin.prepare(name, self.on_device, arguments)
            )
        self.transfers = Transfers(upload, prepare)

    def bind(self, replacing: Arguments, as_they_are: Arguments | None = None) -> Bound:
        """One call, ready to go, with fresh copies of what it may overwrite."""
        fresh = {key: self.arguments[key] for key in self.function.overwrites} | replacing
        uploaded = self.plugin.upload(copied(fresh) | (as_they_are or {}))
        values = list((self.ready | uploaded).values())
        self._settle(values)
        self.plugin.heartbeat()
        function = self.plugin.functions[self.name]
        return lambda: function(*values)

    def call_once(self) -> Any:
        """A call on the staged arguments themselves, which it may spoil."""
        return self.finish(self.plugin.functions[self.name](*self.ready.values()))

    def finish(self, result: Any) -> Any:
        """Return the result once it exists."""
        self.plugin.synchronize(result)
        self.plugin.complete(devices.foreign_arrays(result, self.function.depth))
        return result

    def time(self, bound: Bound) -> tuple[Any, float]:
        """The result, still on the device, and the seconds until it existed."""
        start = perf_counter()
        result = bound()
        self.plugin.synchronize(result)
        end = perf_counter()
        # Looking through the result takes time too, which counts only if something was pending.
        if pending := devices.foreign_arrays(result, self.function.depth):
            self._download_is_timed = self.plugin.complete(pending)
            end = perf_counter()
        return result, max(end - start, _CLOCK_TICK)

    def download(self, result: Any) -> tuple[Tree, float]:
        """The result as NumPy arrays and numbers, and the seconds that fetching it took."""
        depth, start = self.function.depth, perf_counter()
        output = self.plugin.download(result, depth)
        seconds = perf_counter() - start
        counts = self.plugin.needs_download(result, depth) and not self._download_is_timed
        return _plain(output, depth), seconds if counts else 0.0

    def _timed_transfer(self, transfer: Callable[[], Arguments]) -> tuple[Arguments, float]:
        self.plugin.heartbeat()
        start = perf_counter()
        arguments = transfer()
        self._settle(list(arguments.values()))
        return arguments, perf_counter() - start

    def _settle(self, values: list[Any]) -> None:
        self.plugin.synchronize(values)
        if self.plugin.uploads():
            for array in devices.foreign_arrays(values, self.function.depth + 1):
                devices.wait_for(array)


def _plain(output: Any, depth: int) -> Tree:
    """Only arrays, numbers, text and their nesting leave the worker."""
    if depth and isinstance(output, dict):
        return {key: _plain(branch, depth - 1) for key, branch in output.items()}
    if depth and isinstance(output, list | tuple):
        return type(output)(_plain(branch, depth - 1) for branch in output)
    if output is None or type(output) in (float, int, bool, complex, str):
        return output
    if not isinstance(output, np.ndarray):
        return NotAnArray(f"a {type(output).__name__}")
    return output if output.dtype.kind in "biufc" else NotAnArray(f"an array of {output.dtype}")
