"""The bytes that each of the user's lines allocates, from tracemalloc, and its float64 arrays."""

import re
import sys
import tracemalloc
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType
from typing import Any

import numpy as np

from harness.profiling.calls import IsOwn, Place, source_of
from harness.profiling.records import Widening

_RUNS_TO_INSPECT = 8
# Less than this may be what tracing allocates itself, such as a frame.
_LEAST_BYTES = 1024


@dataclass
class Allocated:
    total: int = 0
    largest: int = 0
    runs: int = 0
    float64: bool = False


class Allocations:
    """A line allocates as much as memory in use rises while it runs, so temporaries count."""

    def __init__(self, is_own: IsOwn, wide_size: int | None) -> None:
        """A float64 array of `wide_size` elements or more is noted, unless that is `None`."""
        self._is_own, self._wide_size = is_own, wide_size
        self._running: list[Place | None] = []
        """The present line of each of the user's functions on the stack."""
        self._in_use = 0
        self.lines: dict[Place, Allocated] = defaultdict(Allocated)
        self.widening: Widening | None = None

    @contextmanager
    def recording(self) -> Iterator[None]:
        tracemalloc.start()
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(None)
            tracemalloc.stop()

    def _on_call(self, frame: FrameType, event: str, value: Any) -> Any:
        return (
            self._on_event(frame, event, value) if self._is_own(frame.f_code.co_filename) else None
        )

    def _on_event(self, frame: FrameType, event: str, value: Any) -> Any:
        rise, running = tracemalloc.get_traced_memory()[1] - self._in_use, self._running
        if running and (place := running[-1]):
            line = self.lines[place]
            if rise >= _LEAST_BYTES:
                line.total, line.largest = line.total + rise, max(line.largest, rise)
            if event in ("line", "return") and line.runs < _RUNS_TO_INSPECT:
                line.runs += 1
                self._look_for_float64(place, frame, value)
        if event == "call":
            running.append(None)
        elif event == "return":
            running.pop()
        elif event == "line":
            running[-1] = frame.f_code.co_filename, frame.f_lineno
        self._in_use = tracemalloc.get_traced_memory()[0]
        tracemalloc.reset_peak()
        return self._on_event

    def _look_for_float64(self, place: Place, frame: FrameType, returned: Any) -> None:
        """Among the variables that a finished line names, and in what it returned."""
        if self._wide_size is None:
            return
        variables = frame.f_locals
        named = {name: variables.get(name) for name in re.findall(r"\w+", source_of(place))}
        for name, value in (named | {"": returned}).items():
            large = isinstance(value, np.ndarray) and value.size >= self._wide_size
            if large and np.asarray(value).dtype in (np.float64, np.complex128):
                self.lines[place].float64 = True
                self.widening = self.widening or Widening(*place, name)
