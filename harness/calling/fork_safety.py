"""Making a fork wait for the calls that other threads are in.

OpenBLAS shuts its threads down at a fork. A call that is under way then hangs, and so does the
child's first one.
"""

import os
import threading
from contextlib import ContextDecorator

# Its own hook takes a lock that calls need, and must run after this one: so it registers first.
from harness.calling import scope  # noqa: F401

# A call may itself be waiting for the thread that forks.
_MOST_WAIT_SECONDS = 30


class _Calls(ContextDecorator):
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._changed = threading.Condition()
        self._callers: list[int] = []
        self._forking: set[int] = set()

    def __enter__(self) -> None:
        thread = threading.get_ident()
        with self._changed:
            while self._forking and thread not in self._callers:
                self._changed.wait()
            self._callers.append(thread)

    def __exit__(self, *_: object) -> None:
        with self._changed:
            if (thread := threading.get_ident()) in self._callers:  # In a new child, none is.
                self._callers.remove(thread)
            if self._forking:
                self._changed.notify_all()

    def before_fork(self) -> None:
        with self._changed:
            self._forking.add(threading.get_ident())
            self._changed.notify_all()
            self._changed.wait_for(lambda: set(self._callers) <= self._forking, _MOST_WAIT_SECONDS)

    def after_fork(self) -> None:
        with self._changed:
            self._forking.discard(threading.get_ident())
            self._changed.notify_all()


calls = _Calls()
"""Decorates each function that a fork must wait for."""

if hasattr(os, "register_at_fork"):  # Windows cannot fork.
    os.register_at_fork(
        before=calls.before_fork, after_in_parent=calls.after_fork, after_in_child=calls.reset
    )
