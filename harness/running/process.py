"""The parent's hold on a worker: its channel, its limits, and its end."""

import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

import psutil

from harness import machine
from harness.results.records import Status
from harness.running.messages import StoppedError

MAX_OUTPUT = 256 * 2**20

_TICK = 0.05
_KEPT_OUTPUT = 8192

# Leads the worker's process group, and kills the group when its input closes. The system closes
# that even if the parent is killed outright, and the worker may be too stuck to notice.
_GUARD = ["/bin/sh", "-c", "trap '' HUP; read _; kill -s KILL 0"]


class Worker:
    def __init__(
        self, environment: Mapping[str, str], timeout: float, cancelled: threading.Event
    ) -> None:
        self._timeout, self._cancelled = timeout, cancelled
        self._pending: object | None = None
        self._verdict: StoppedError | None = None
        self._closed = threading.Event()
        self._tail = b""
        self.printed = 0
        self._memory_limit = 0.8 * machine.free_memory()

        pipe = subprocess.PIPE
        self._guard = (
            subprocess.Popen(_GUARD, stdin=pipe, process_group=0) if os.name == "posix" else None
        )
        self._popen = subprocess.Popen(
            [sys.executable, "-P", "-m", "harness.running.worker"],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env=environment,
            process_group=self._guard.pid if self._guard else None,
        )
        self._process = psutil.Process(self._popen.pid)
        self._requests = cast(IO[bytes], self._popen.stdin)
        self._replies = cast(IO[bytes], self._popen.stdout)
        self._reader = threading.Thread(target=self._drain, daemon=True)
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._reader.start()
        self._watcher.start()

    def request(self, name: str, *arguments: Any) -> Any:
        """Call a method of the worker's `Session`. Raises `StoppedError` if it does not return."""
        self._pending = object()
        if name == "stage":
            self._tail = b""  # What it printed for an earlier case would mislead.
        try:
            pickle.dump((name, arguments), self._requests, protocol=5)
            self._requests.flush()
            reply = pickle.load(self._replies)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise self._cause_of_death() from None
        finally:
            self._pending = None
        if isinstance(reply, StoppedError):
            raise reply
        return reply

    @property
    def alive(self) -> bool:
        return self._popen.poll() is None

    @property
    def last_output(self) -> str:
        lines = self._tail.decode(errors="replace").strip().splitlines()
        return "\n".join(line[:200] for line in lines[-3:])

    def suspend(self) -> None:
        """Stop its threads, which would otherwise spin while another plugin is timed."""
        with suppress(psutil.NoSuchProcess):
            self._process.suspend()
            # On a busy machine the signal takes a while to arrive.
            deadline = time.monotonic() + 1
            while self._process.status() == psutil.STATUS_RUNNING and time.monotonic() < deadline:
                time.sleep(1e-4)

    def resume(self) -> None:
        with suppress(psutil.NoSuchProcess):
            self._process.resume()

    def close(self) -> None:
        self._closed.set()
        self._kill()
        for process in filter(None, [self._popen, self._guard]):
            process.wait()
            for stream in filter(None, [process.stdin, process.stdout]):
                with suppress(OSError):
                    stream.close()

    def _kill(self) -> None:
        family = [self._process]
        with suppress(psutil.NoSuchProcess):
            family += self._process.children(recursive=True)
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        if self._guard and self._guard.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, signal.SIGKILL)

    def _drain(self) -> None:
        with cast(IO[bytes], self._popen.stderr) as stream:
            while chunk := os.read(stream.fileno(), 2**16):
                self.printed += len(chunk)
                self._tail = (self._tail + chunk)[-_KEPT_OUTPUT:]

    def _watch(self) -> None:
        watched, waited = None, 0.0
        while not self._closed.wait(_TICK):
            if (pending := self._pending) is None:
                continue
            # Ticks are counted, not the clock read, so that Ctrl-Z times nothing out.
            watched, waited = pending, waited + _TICK if pending is watched else 0.0
            self._verdict = self._broken_limit(waited)
            if self._verdict or not self.alive or self._cancelled.is_set():
                self._kill()
                return

    def _broken_limit(self, waited: float) -> StoppedError | None:
        if waited >= self._timeout:
            return StoppedError(Status.TIMED_OUT, f"no answer within --timeout {self._timeout:g} s")
        if self.printed > MAX_OUTPUT:
            return StoppedError(Status.CRASHED, f"stopped for printing over {MAX_OUTPUT >> 20} MB")
        with suppress(psutil.NoSuchProcess):
            held = self._process.memory_info().rss
            # What is free now counts too, since two plugins may be growing at once.
            if held > min(self._memory_limit, 4 * psutil.virtual_memory().available):
                return StoppedError(Status.OUT_OF_MEMORY, f"stopped at {held / 1e9:.1f} GB")
        return None

    def _cause_of_death(self) -> StoppedError:
        with suppress(subprocess.TimeoutExpired):
            self._popen.wait(1)
        self._kill()
        code = self._popen.wait()
        self._reader.join(1)
        if self._verdict:
            return self._verdict
        if code >= 0:
            return StoppedError(Status.CRASHED, f"the process exited with status {code}")
        detail = f"killed by {signal.Signals(-code).name} ({signal.strsignal(-code)})"
        # faulthandler prints the stack, innermost first.
        self._tail, _, stack = self._tail.partition(b"Fatal Python error")
        frames = re.findall(r'File "(.*)", line (\d+) in (.*)', stack.decode(errors="replace"))
        if own := [frame for frame in frames if not frame[0].startswith(sys.base_prefix)]:
            detail += f"\nat {Path(own[0][0]).name}, line {own[0][1]}, in {own[0][2]}"
        return StoppedError(Status.CRASHED, detail)
