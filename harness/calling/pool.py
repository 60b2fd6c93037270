"""Workers that wait, suspended, from one size of a sweep to the next."""

import threading
from collections.abc import Hashable
from dataclasses import dataclass

import psutil

from harness import memory
from harness.calling.launch import PluginProcess
from harness.calling.messages import Opened, StoppedError

# Each holds a few open files, and all of them this share of the memory that was free.
_MOST_WORKERS, _SHARE_OF_MEMORY = 40, 0.25


@dataclass(frozen=True)
class Started:
    process: PluginProcess
    opened: Opened
    startup: float
    """Seconds that importing the plugin took."""


class Pool:
    def __init__(self) -> None:
        self._reusing = False
        self._waiting: dict[Hashable, tuple[Started, int]] = {}
        self._lock = threading.Lock()
        self._room = _SHARE_OF_MEMORY * memory.free_memory()

    def reuse_workers(self) -> None:
        """Until this is called, `put` closes every worker that it is given."""
        self._reusing = True

    def take(self, key: Hashable) -> Started | None:
        with self._lock:
            started, size = self._waiting.pop(key, (None, 0))
            self._room += size
        if started:
            started.process.resume()
        return started

    def put(self, key: Hashable, started: Started) -> None:
        process = started.process
        # A context on a GPU is too dear to hold, and may be the only one allowed.
        if self._reusing and process.idle and not started.opened.device:
            try:
                process.resume()
                process.remote.clear()
                size = process.resident_memory()
            except (StoppedError, psutil.NoSuchProcess):
                size = 0
            with self._lock:
                if 0 < size <= self._room and len(self._waiting) < _MOST_WORKERS:
                    process.suspend()
                    self._waiting[key], self._room = (started, size), self._room - size
                    return
        process.close()

    def close(self) -> None:
        self._reusing = False
        while self._waiting:
            self._waiting.popitem()[1][0].process.close()
