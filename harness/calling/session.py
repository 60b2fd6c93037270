"""One imported plugin, and what can be asked of it. It never sees an expected answer.

`stage` copies a case's arguments to the plugin's device, and keeps them under a number, the
`slot`. `call` then calls the function on them, as often as wanted.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from time import process_time, thread_time
from typing import Any

import numpy as np
import psutil

from harness import machine, memory
from harness.calling import numba_cache, shortcuts
from harness.calling.audit import Audit, checksums
from harness.calling.importing import Importer
from harness.calling.messages import Opened, Reply, Request, Transfers, Usage
from harness.calling.staging import StagedCall
from harness.contract import Implementation, Workload
from harness.paths import is_library
from harness.selecting import sources
from harness.selecting.registry import load_spec
from harness.spec import Arguments, Interface, Traits
from harness.trees import Tree, arrays, copied, identical, leaves

_MOST_CALLS = 41
_MOST_OUTPUTS = 5
# After a pause, short calls run on cold caches and sleeping threads for about this long.
_WARM_UP_SECONDS = 5e-4


@dataclass
class _Slot:
    staged: StagedCall
    audit: Audit
    # These three are of the last call.
    output: Tree = None
    seconds: float = np.inf
    state: dict[str, Any] = field(default_factory=dict)


class Session:
    def __init__(self, heartbeat: Callable[[], None] = lambda: None) -> None:
        self._heartbeat = heartbeat
        self._slots: dict[int, _Slot] = {}
        self._audited: tuple[_Slot, Any] | None = None
        """The last audited call, and the very objects that it returned."""
        self._files_read: set[str] = set()
        self.importer: Importer | None = None

    def open(self, workload: Workload | Interface, implementation: Implementation) -> Opened:
        interface = load_spec(workload) if isinstance(workload, Workload) else workload
        self.importer = importer = Importer(implementation, interface.functions)
        self._plugin = plugin = importer.plugin(interface)
        plugin.heartbeat = self._heartbeat
        with importer.scope:
            device = plugin.device_info()
        # Looking for a clash reads files that the plugin itself may never use.
        read, clash = set(self._files_read), importer.clash()
        self._files_read = read
        return Opened(
            plugin.limit, device, plugin.named_settings, plugin.flaws, clash, tuple(importer.notes)
        )

    def first_supported(self, function: str, candidates: Sequence[Traits]) -> int | None:
        supported = (self._plugin.supports(function, traits) for traits in candidates)
        return next((index for index, yes in enumerate(supported) if yes), None)

    def settings_not_taken(self, chosen: Arguments) -> list[str]:
        return self._plugin.settings_not_taken(chosen)

    def stage(self, slot: int, function: str, arguments: Arguments) -> Transfers:
        if before := self._slots.pop(slot, None):
            old = before.staged
            kept = [key for key in arguments if key not in old.function.overwrites]
            arguments = arguments | {
                k: _overwritten(old.arguments.get(k), arguments[k]) for k in kept
            }
        unspoilt = checksums(arguments)
        staged = StagedCall(self._plugin, function, arguments)
        self._slots[slot] = _Slot(staged, Audit(staged, unspoilt))
        return staged.transfers

    def call(self, slot: int, request: Request) -> Reply:
        """Call what is staged at least once, and until `request.seconds` have been timed."""
        held = self._slots[slot]
        staged, replacing = held.staged, request.replacing
        if request.resume and staged.function.fed_back and held.output is not None:
            replacing = {staged.function.fed_back: held.output} | replacing
        reused = self._last_result_overwritten(staged) if request.reuse_result else None
        warm_up = _WARM_UP_SECONDS if request.seconds and held.seconds < _WARM_UP_SECONDS else 0.0
        times: list[float] = []
        outputs: list[Tree] = []
        waits = machine.core_waits() if request.seconds else {}
        thread, process = thread_time(), process_time()
        with _eager_thread_switches(request.provoke_races):
            while True:
                if request.seconds and not request.provoke_races:
                    self._plugin.forget(staged.name)
                held.state = held.state if request.resume else {}
                result, held.seconds = staged.time(staged.bind(replacing, reused, held.state))
                output, download = staged.download(result)
                if not any(identical(output, other) for other in outputs):
                    outputs.append(copied(output))
                if warm_up > 0 and len(outputs) < _MOST_OUTPUTS:
                    warm_up -= held.seconds + 1e-5
                else:
                    times.append(held.seconds)
                enough = len(times) == _MOST_CALLS or len(outputs) == _MOST_OUTPUTS
                if times and (enough or sum(times) >= request.seconds):
                    break
                del result, output  # As a caller would, so that their memory is reused.
        own_thread = thread_time() - thread
        other_threads = process_time() - process - own_thread
        now = machine.core_waits() if request.seconds else {}
        waited = max((now[thread] - waits.get(thread, 0.0) for thread in now), default=0.0)
        violation = self._violation(held, result) if request.audit else ""
        held.output = outputs[-1]
        # A view of an argument changes when the next case refills that.
        steady = request.audit and len(outputs) == 1 and not held.audit.viewed_argument(output)
        self._audited = (replace(held), result) if steady else None
        return Reply(times, outputs, download, violation, waited, other_threads, own_thread)

    def clear(self) -> None:
        """Free everything that is staged."""
        self._slots.clear()
        self._audited = None

    def find_shortcut(self, slot: int, replacing: Arguments, usual_seconds: float) -> str:
        self._audited = None
        staged = self._slots[slot].staged
        return shortcuts.find_shortcut(staged, replacing, usual_seconds)

    def time_transfers(self, slot: int) -> Transfers:
        return shortcuts.time_transfers(self._slots[slot].staged)

    def usage(self) -> Usage:
        return Usage(
            memory.peak_memory(),
            self._plugin.peak_device_memory(),
            threading.active_count() - 1,
            len(psutil.Process().children(recursive=True)),
            "jax" in sys.modules and not sys.modules["jax"].config.jax_enable_x64,
        )

    def watch_files(self) -> None:
        """Note each file that is read or linked from now on. This slows the process a little."""

        def note(event: str, details: tuple[Any, ...]) -> None:
            writing = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
            if event in ("open", "ctypes.dlopen") and not writing and isinstance(details[0], str):
                self._files_read.add(os.path.abspath(details[0]))  # noqa: PTH100

        sys.addaudithook(note)

    def sources(self) -> dict[str, str]:
        """The digest of each of the user's files that the plugin has imported or read."""
        read = filter(_is_users_file, list(self._files_read))
        # A path through the worker's own folder would be gone with it.
        files = map(os.path.realpath, [*(self.importer.files if self.importer else ()), *read])
        return sources.digests(files)

    def _last_result_overwritten(self, staged: StagedCall) -> Arguments | None:
        key, returned = staged.function.fed_back, self._audited and self._audited[1]
        if key and _overwritten(returned, staged.arguments[key]) is returned:
            self._audited = None
            return {key: returned}
        return None

    def _violation(self, held: _Slot, result: Any) -> str:
        if violation := held.audit.violation(result):
            return violation
        if self._audited:
            earlier, returned = self._audited
            if not identical(earlier.staged.download(returned)[0], earlier.output):
                return "it overwrote the result that it returned from the call before"
        return ""


@contextmanager
def _eager_thread_switches(wanted: bool) -> Iterator[None]:
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6 if wanted else interval)
    try:
        yield
    finally:
        sys.setswitchinterval(interval)


def _is_users_file(file: str) -> bool:
    system = file.startswith(("/proc/", "/sys/", "/dev/", "/etc/", "/usr/", "/lib"))
    cached = file.endswith((".pyc", ".nbi", ".nbc", numba_cache.MANIFEST))
    return not (system or cached or is_library(file)) and os.path.isfile(file)  # noqa: PTH113


def _overwritten(old: Tree, new: Tree) -> Tree:
    """`old`, overwritten with the values of `new` if they fit; or else `new`.

    A plugin that caches by `id(array)` then gives a stale answer, and is caught.
    """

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
