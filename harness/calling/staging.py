"""The one way to call a plugin: upload and prepare the arguments, time a call, fetch the result.

The time of every call and transfer is read here.
"""

from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import Any, TypeAlias

from harness.calling import devices
from harness.calling.messages import Transfers
from harness.calling.plugin import Plugin
from harness.errors import PluginError
from harness.spec import Arguments
from harness.trees import Tree, fresh

_CLOCK_TICK = 1e-9

Bound: TypeAlias = Callable[[], Any]


class StagedCall:
    """One function, with its arguments uploaded and prepared."""

    def __init__(self, plugin: Plugin, name: str, arguments: Arguments) -> None:
        if name in plugin.flaws:
            raise PluginError(str(plugin.flaws[name]))
        self.plugin, self.name, self.arguments = plugin, name, arguments
        self.function = plugin.interface.functions[name]
        self.on_device = self.ready = arguments
        self.transfers = Transfers()
        self._download_is_timed = False
        traits = plugin.interface.traits(arguments) if self.function.settings else {}
        self._loop = loop = plugin.loop(name, traits)
        self._call = plugin.with_settings(loop.function if loop else name, traits)
        if loop and loop.batch:
            self.ready = self._in_batches(loop.batch, traits["rows"])
        else:
            self.on_device, self.ready = self._transfer(arguments, arguments)

    def bind(
        self,
        replacing: Arguments,
        uncopied: Arguments | None = None,
        state: dict[str, Any] | None = None,
    ) -> Bound:
        """One call, ready to go, with fresh copies of what it may overwrite.

        It starts a run, unless it is given the `state` of one.
        """
        overwritten = self.arguments.keys() & self.function.overwrites
        own = fresh({key: self.arguments[key] for key in overwritten} | replacing)
        given = self.ready | self.plugin.upload(self.name, own | (uncopied or {}))
        self._settle(given)
        self.plugin.heartbeat()
        return self._bound(given, state)

    def call_once(self, state: dict[str, Any] | None = None) -> Any:
        """A call on the staged arguments themselves, which it may spoil."""
        return self.finish(self._bound(self.ready, state)())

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
        return self.plugin.plain(output, depth), seconds if counts else 0.0

    def _bound(self, given: Arguments, state: dict[str, Any] | None) -> Bound:
        state = {} if state is None else state
        if not (loop := self._loop):
            return self.plugin.bind(self.name, self._call, given, state)
        if not loop.batch:
            given = given | {key: [given[key]] for key in self.function.prepared}
        return partial(loop.run, self._call, given, state)

    def _values(self, arguments: Arguments) -> list[Any]:
        return [value for key, value in arguments.items() if key not in self.function.settings]

    def _transfer(self, wanted: Arguments, on_host: Arguments) -> tuple[Arguments, Arguments]:
        """Some of a call's arguments, uploaded, and then prepared too."""
        plugin, upload, prepare = self.plugin, 0.0, 0.0
        on_device = ready = wanted
        if plugin.uploads(self.name):
            on_device, upload = self._timed_transfer(lambda: plugin.upload(self.name, wanted))
            ready = on_device
        if plugin.prepares(self.name):
            ready, prepare = self._timed_transfer(
                lambda: plugin.prepare(self.name, on_device, on_host)
            )
        if upload or prepare:
            so_far = self.transfers
            self.transfers = Transfers(so_far.upload + upload, so_far.prepare + prepare)
        return on_device, ready

    def _in_batches(self, size: int, rows: int) -> Arguments:
        names, whole = self.function.prepared, self.arguments
        batches = []
        for start in range(0, rows, size):
            part = {key: whole[key][start : start + size] for key in names}
            batches.append(self._transfer(part, whole | part)[1])
        others: Arguments = self.plugin.upload(
            self.name, {key: whole[key] for key in whole if key not in names}
        )
        return whole | others | {key: [batch[key] for batch in batches] for key in names}

    def _timed_transfer(self, transfer: Callable[[], Arguments]) -> tuple[Arguments, float]:
        self.plugin.heartbeat()
        start = perf_counter()
        arguments = transfer()
        self._settle(arguments)
        return arguments, perf_counter() - start

    def _settle(self, arguments: Arguments) -> None:
        values = self._values(arguments)
        self.plugin.synchronize(values)
        if self.plugin.uploads(self.name):
            for array in devices.foreign_arrays(values, self.function.depth + 1):
                devices.wait_for(array)
