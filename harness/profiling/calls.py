"""Which of the user's functions a call runs, and how long each of their lines waits for others."""

import linecache
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter
from types import CodeType, FrameType
from typing import Any, TypeAlias

Place: TypeAlias = tuple[str, int]
"""A file, and the number of a line in it."""

IsOwn: TypeAlias = Callable[[str], bool]
"""Whether a file is the user's."""


def source_of(place: Place) -> str:
    return linecache.getline(*place).strip()


class Calls:
    def __init__(self, is_own: IsOwn) -> None:
        self._is_own = is_own
        self._stack: list[tuple[FrameType, Place | None, float]] = []
        self.code: dict[int, CodeType] = {}
        """By `id`, since the code of two files can be equal."""
        self.waited: dict[Place | None, float] = defaultdict(float)
        """Seconds in the user's functions, by the line that called. `None` is the harness."""
        self.made: dict[Place | None, int] = defaultdict(int)
        """How many such calls each line made."""
        self.threads: set[int] = set()
        """Those that were started meanwhile."""

    @contextmanager
    def recording(self) -> Iterator[None]:
        threading.setprofile(self._on_new_thread)
        sys.setprofile(self._on_event)
        try:
            yield
        finally:
            sys.setprofile(None)
            threading.setprofile(None)

    def _on_event(self, frame: FrameType, event: str, _: Any) -> None:
        stack = self._stack
        if event == "call":
            start, code = perf_counter(), frame.f_code
            # Numba announces a compiled call with a frame that is not on the stack.
            if self._is_own(code.co_filename) and frame.f_back:
                self.code[id(code)] = code
                caller = stack[-1][0] if stack else None
                stack.append(
                    (frame, caller and (caller.f_code.co_filename, caller.f_lineno), start)
                )
        elif event == "return" and stack and stack[-1][0] is frame:
            _, place, start = stack.pop()
            self.made[place] += 1
            self.waited[place] += perf_counter() - start

    def _on_new_thread(self, *_: Any) -> None:
        self.threads.add(threading.get_native_id())
        sys.setprofile(None)
