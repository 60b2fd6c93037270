"""A plugin's worker, which can also make a staged call under each profiler."""

import linecache
import os
import sys
import threading
from contextlib import AbstractContextManager, ExitStack
from functools import cache, partial
from time import perf_counter, process_time, thread_time
from typing import Any

from harness import machine
from harness.calling.launch import WorkerSession
from harness.calling.messages import Opened
from harness.contract import Implementation, Workload
from harness.paths import is_library
from harness.profiling.allocations import Allocated, Allocations
from harness.profiling.calls import Calls, source_of
from harness.profiling.compiled import inspect_numba
from harness.profiling.lines import time_lines
from harness.profiling.records import Compiled, Line, Threads, Widening
from harness.spec import Arguments, Interface
from harness.trees import arrays, is_inexact

_THREAD_SECONDS = 0.15
# A float64 array with this share of the largest argument's elements is no mere table or sum.
_LARGE_SHARE = 1 / 20


class ProfilingSession(WorkerSession):
    """Each method takes a slot whose call is warm, and the arguments that replace its own."""

    def open(self, workload: Workload | Interface, implementation: Implementation) -> Opened:
        opened = super().open(workload, implementation)
        # An installed plugin's own package is the code in question, not a library that it uses.
        module = sys.modules.get(implementation.module)
        file = getattr(module, "__file__", None) or ""
        own = os.path.dirname(file) + os.sep if getattr(module, "__package__", "") else file  # noqa: PTH120

        @cache
        def is_own(name: str) -> bool:
            in_package = bool(own) and name.startswith(own)
            return (in_package or not is_library(name)) and bool(linecache.getlines(name))

        self._is_own = is_own
        return opened

    def threads(self, slot: int, replacing: Arguments) -> Threads:
        waits, began = machine.core_waits(), perf_counter()
        process, thread = process_time(), thread_time()
        while perf_counter() - began < _THREAD_SECONDS:
            self._run(slot, replacing)
        busy, own = process_time() - process, thread_time() - thread
        passed = perf_counter() - began
        waiting = sum(now - waits.get(name, 0.0) for name, now in machine.core_waits().items())
        alive, calls = threading.active_count() - 1, Calls(lambda file: False)
        self._run(slot, replacing, calls.recording())
        started = alive + len(calls.threads)
        return Threads(busy / passed, (busy - own) / passed, waiting / passed, started)

    def compiled(self, slot: int, replacing: Arguments) -> Compiled:
        narrow = self._wide_size(slot) is not None
        return inspect_numba(partial(self._run, slot, replacing), self._is_own, narrow)

    def lines(self, slot: int, replacing: Arguments, steps: int) -> list[Line]:
        run, calls = partial(self._run, slot, replacing), Calls(self._is_own)
        run(calls.recording())
        lines, covered = time_lines(run, self._is_own, calls.code)
        total = sum(line.seconds for line in lines.values()) or 1.0
        return [
            Line(*place, source_of(place), covered * line.seconds / total, line.runs / steps)
            for place, line in lines.items()
        ]

    def allocations(
        self, slot: int, replacing: Arguments
    ) -> tuple[dict[tuple[str, int], Allocated], Widening | None]:
        allocations = Allocations(self._is_own, self._wide_size(slot))
        self._run(slot, replacing, allocations.recording())
        return allocations.lines, allocations.widening

    def _run(
        self, slot: int, replacing: Arguments, *profilers: AbstractContextManager[Any]
    ) -> float:
        staged = self._slots[slot].staged
        bound = staged.bind(replacing)
        with ExitStack() as stack:
            for profiler in profilers:
                stack.enter_context(profiler)
            return staged.time(bound)[1]

    def _wide_size(self, slot: int) -> int | None:
        """How large a float64 array must be to matter; `None` if the caller asked for float64."""
        held = self._slots[slot]
        given = list(filter(is_inexact, arrays(held.staged.arguments)))
        both = [*given, *filter(is_inexact, arrays(held.output))]
        if not given or any(array.ndim and array.real.itemsize > 4 for array in both):
            return None
        return max(2, int(_LARGE_SHARE * max(array.size for array in given)))
