"""The worker process: it runs one plugin on request, and never sees an expected answer."""

import faulthandler
import os
import pickle
import threading
import traceback
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from harness import machine
from harness.contract import Implementation, Workload
from harness.errors import PluginError, UnavailableError, describe
from harness.plugins.adapter import Plugin
from harness.plugins.importing import import_plugin
from harness.plugins.registry import load_spec
from harness.results.records import Status
from harness.running.messages import Opened, Ran, Staged, StoppedError, Usage
from harness.running.shortcuts import find_shortcut
from harness.running.staging import StagedCase
from harness.spec import Arguments, Traits
from harness.trees import Tree, arrays, identical, leaves, map_arrays

_MOST_CALLS = 41
_MOST_OUTPUTS = 5


class Session:
    """The requests that a parent can make. Cases are staged in numbered slots."""

    def __init__(self) -> None:
        self.folder = Path()
        self._slots: dict[int, StagedCase] = {}
        self._earlier: tuple[StagedCase, Any, Tree] | None = None

    def open(self, workload: Workload, implementation: Implementation) -> Opened:
        self._spec = load_spec(workload)
        self.folder = Path(implementation.module).parent
        module = import_plugin(implementation)
        self.folder = Path(module.__file__ or "").parent
        self._plugin = Plugin(module, self._spec)
        return Opened(self._plugin.limit, self._plugin.device_info())

    def first_supported(self, function: str, candidates: list[Traits]) -> int | None:
        supported = (self._plugin.supports(function, traits) for traits in candidates)
        return next((index for index, yes in enumerate(supported) if yes), None)

    def stage(self, slot: int, function: str, arguments: Arguments) -> Staged:
        if before := self._slots.pop(slot, None):
            arguments = {
                key: value
                if key in before.function.overwrites
                else _refilled(before.arguments.get(key), value)
                for key, value in arguments.items()
            }
        staged = StagedCase(self._plugin, function, self._spec.functions[function], arguments)
        self._slots[slot] = staged
        return staged.cost

    def run(self, slot: int, steps: int, seconds: float, audit: bool) -> Ran:
        """Call it until `seconds` have been timed, and at least once."""
        staged, ran = self._slots[slot], Ran()
        while True:
            result, elapsed = staged.call(steps)
            output, ran.download = staged.download(result)
            ran.seconds.append(elapsed)
            if not any(identical(output, other) for other in ran.outputs):
                ran.outputs.append(map_arrays(np.ndarray.copy, output))
            enough = len(ran.seconds) == _MOST_CALLS or len(ran.outputs) == _MOST_OUTPUTS
            if enough or sum(ran.seconds) >= seconds:
                break
            del result, output  # As a caller would, so that the next call can reuse the memory.
        if audit:
            ran.misconduct = self._misconduct(staged, result)
        self._earlier = (staged, result, map_arrays(np.ndarray.copy, output)) if audit else None
        return ran

    def follow(self, slot: int, steps: int) -> Ran:
        """Call it on the very arrays that it last returned, refilled, as a training loop may."""
        staged = self._slots[slot]
        key, value = next(iter(staged.arguments.items()))
        returned = self._earlier[1] if self._earlier else None
        if not (isinstance(value, list) and _refilled(returned, value) is returned):
            return self.run(slot, steps, 0.0, True)
        self._earlier = None
        result, elapsed = staged.timed(staged.bind(steps, as_they_are={key: returned}))
        return Ran([elapsed], [staged.download(result)[0]])

    def find_shortcut(self, slot: int, steps: int) -> str:
        self._earlier = None
        return find_shortcut(self._slots[slot], steps)

    def usage(self) -> Usage:
        return Usage(
            machine.peak_memory(),
            self._plugin.peak_device_memory(),
            threading.active_count() - 1,
            len(psutil.Process().children(recursive=True)),
        )

    def _misconduct(self, staged: StagedCase, result: Any) -> str:
        if changed := staged.changed_arguments():
            return f"it changed {' and '.join(changed)}, which it must leave alone"
        if shared := staged.arguments_within(result):
            return f"it returned {shared[0]} itself, and must return a new array"
        if self._earlier:
            earlier, returned, output = self._earlier
            if not identical(earlier.download(returned)[0], output):
                return "it overwrote the result that it returned from the call before"
        return ""


def _refilled(old: Tree, new: Tree) -> Tree:
    """`old` with the values of `new`, if they fit, or else `new`. That exposes a cache by `id`."""

    def form(tree: Tree) -> list[object]:
        return [
            isinstance(leaf, np.ndarray) and leaf.flags.carray and (at, leaf.shape, leaf.dtype)
            for at, leaf in leaves(tree)
        ]

    if not all(form(new)) or form(old) != form(new):
        return new
    for target, source in zip(arrays(old), arrays(new), strict=True):
        target[...] = source
    return old


def _outcome(error: BaseException, folder: Path) -> StoppedError:
    if isinstance(error, UnavailableError):
        return StoppedError(Status.UNAVAILABLE, str(error))
    if isinstance(error, PluginError):
        return StoppedError(Status.RAISED, str(error))
    detail = describe(error)[:1500]
    frames = traceback.extract_tb(error.__traceback__)
    if own := [frame for frame in frames if Path(frame.filename).is_relative_to(folder)]:
        detail += f"\nat {Path(own[-1].filename).name}, line {own[-1].lineno}: {own[-1].line}"
    # PyTorch's error is no MemoryError.
    no_memory = isinstance(error, MemoryError) or "OutOfMemory" in type(error).__name__
    return StoppedError(Status.OUT_OF_MEMORY if no_memory else Status.RAISED, detail)


def serve() -> None:
    # The channel moves off the standard streams, where a plugin's print or input would reach it.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()
    session = Session()
    while requests.peek(1):
        name, arguments = pickle.load(requests)
        try:
            reply = getattr(session, name)(*arguments)
        except BaseException as error:
            reply = _outcome(error, session.folder)
        pickle.dump(reply, replies, protocol=5)
        replies.flush()
    os._exit(0)  # A plugin's leftover threads must not keep the process alive.


if __name__ == "__main__":
    serve()
