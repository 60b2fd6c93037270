"""A worker process, from the outside: a typed proxy for the object in it, and its limits."""

import math
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, Generic, TypeVar, cast

import psutil

from harness import memory
from harness.calling import pickling
from harness.calling.forking import Forked
from harness.calling.messages import StoppedError
from harness.paths import is_library
from harness.results.records import Status

MAX_OUTPUT = 256 * 2**20

_TICK = 0.05
_KEPT_OUTPUT = 8192
_LISTING_SECONDS = 0.25
_START_SECONDS = 60
# Each stays alive, and few runs need more. Further workers are new interpreters.
_FORK_SERVERS = 4

# Leads the worker's process group, and kills the group when its input closes. The system closes
# that even if the parent is killed outright, and the worker may be too stuck to notice.
_GUARD = ["/bin/sh", "-c", "trap '' HUP; read _; kill -s KILL 0"]


_SERVE = "from harness.calling.worker import serve; serve()"
_ENVIRONMENT = {"PYTHONIOENCODING": "utf-8:replace", "PYTHONUNBUFFERED": "1"}

Served = TypeVar("Served")


class _Proxy:
    def __init__(self, request: Callable[..., Any]) -> None:
        self._request = request

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return partial(self._request, name)


class Worker(Generic[Served]):
    def __init__(
        self,
        make: Callable[[Callable[[], None]], Served],
        environment: Mapping[str, str],
        timeout: float,
        cancelled: threading.Event,
        fork_server: int = 0,
        preload: str = "",
    ) -> None:
        """The worker calls `make` with a function that restarts the timeout.

        Workers from one `fork_server` have their code at the same addresses, which affects their
        speed alike. `preload` is a module of the harness that it will need.
        """
        self.remote = cast(Served, _Proxy(self._request))
        """Its methods run in the worker, and raise `StoppedError` if they do not return."""
        self.timeout, self._cancelled = timeout, cancelled
        self._started = False
        self._descendants: list[psutil.Process] = []
        self._descendants_listed = -math.inf
        self._pending: object | None = None
        self._broken_limit: StoppedError | None = None
        self._closed = threading.Event()
        self._tail = b""
        self.printed = 0
        self.idle = True
        """False if its last request was cut short."""
        self._memory_limit = 0.8 * memory.free_memory()

        pipe = subprocess.PIPE
        self._guard = (
            subprocess.Popen(_GUARD, stdin=pipe, process_group=0) if os.name == "posix" else None
        )
        self._popen: subprocess.Popen[bytes] | Forked
        if sys.platform == "linux" and self._guard and fork_server < _FORK_SERVERS:
            self._popen = Forked(
                {**environment, **_ENVIRONMENT}, self._guard.pid, fork_server, preload
            )
        else:
            self._popen = subprocess.Popen(
                [sys.executable, "-P", "-c", _SERVE],
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                env={**environment, **_ENVIRONMENT},
                process_group=self._guard.pid if self._guard else None,
            )
        self._process = psutil.Process(self._popen.pid)
        self._requests = cast(IO[bytes], self._popen.stdin)
        self._replies = cast(IO[bytes], self._popen.stdout)
        self._reader = threading.Thread(target=self._drain, daemon=True)
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._reader.start()
        self._watcher.start()
        pickle.dump(make, self._requests)

    def _request(self, name: str, *arguments: Any) -> Any:
        self._pending, self.idle = object(), False
        try:
            pickling.send((name, arguments), self._requests)
            while not (message := pickle.load(self._replies)):  # An empty one is a heartbeat.
                self._pending, self._started = object(), True
        except (EOFError, OSError, pickle.UnpicklingError):
            raise self._cause_of_death() from None
        finally:
            self._pending, self._started = None, True
        self.idle = True
        if isinstance(message[0], StoppedError):
            raise message[0]
        return message[0]

    def forget_output(self) -> None:
        self._tail = b""

    @property
    def alive(self) -> bool:
        return self._popen.poll() is None

    @property
    def last_output(self) -> str:
        lines = self._tail.decode(errors="replace").strip().splitlines()
        return "\n".join(line[:200] for line in lines[-3:])

    def resident_memory(self) -> int:
        # On Windows the process may be a launcher, whose child does the work.
        family = self._process.children() if os.name == "nt" else []
        return sum(process.memory_info().rss for process in [self._process, *family])

    def suspend(self) -> None:
        """Stop its threads and its children, which could spin while another plugin is timed."""
        with suppress(psutil.NoSuchProcess):
            # Listing them reads every process on the machine, so the group covers the newest.
            if time.monotonic() - self._descendants_listed > _LISTING_SECONDS:
                self._descendants = self._process.children(recursive=True)
                self._descendants_listed = time.monotonic()
        self._signal_group("SIGSTOP")
        deadline = time.monotonic() + 1
        for process in [self._process, *self._descendants]:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
                # On a busy machine the signal takes a while to arrive.
                while process.status() == psutil.STATUS_RUNNING and time.monotonic() < deadline:
                    time.sleep(1e-4)

    def resume(self) -> None:
        self._signal_group("SIGCONT")
        for process in [self._process, *self._descendants]:
            with suppress(psutil.NoSuchProcess):
                process.resume()

    def close(self) -> None:
        self._closed.set()
        self._kill()
        for process in filter(None, [self._popen, self._guard]):
            process.wait()
            for stream in filter(None, [process.stdin, process.stdout]):
                with suppress(OSError):
                    stream.close()

    def _kill(self) -> None:
        family = [self._process, *self._descendants]
        with suppress(psutil.NoSuchProcess):
            family += self._process.children(recursive=True)
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._signal_group("SIGKILL")

    def _signal_group(self, name: str) -> None:
        if self._guard and self._guard.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, getattr(signal, name))
                if name == "SIGSTOP":
                    self._guard.send_signal(signal.SIGCONT)  # It must be able to end the rest.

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
            self._broken_limit = self._find_broken_limit(waited)
            if self._broken_limit or not self.alive or self._cancelled.is_set():
                self._kill()
                return

    def _find_broken_limit(self, waited: float) -> StoppedError | None:
        # Starting Python is not the plugin's time.
        if waited >= (self.timeout if self._started else max(self.timeout, _START_SECONDS)):
            return StoppedError(Status.TIMED_OUT, f"no answer within --timeout {self.timeout:g} s")
        if self.printed > MAX_OUTPUT:
            return StoppedError(Status.CRASHED, f"stopped for printing over {MAX_OUTPUT >> 20} MB")
        with suppress(psutil.NoSuchProcess):
            held = self.resident_memory()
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
        if self._broken_limit:
            return self._broken_limit
        if code >= 0:
            return StoppedError(Status.CRASHED, f"the process exited with status {code}")
        detail = f"killed by {signal.Signals(-code).name} ({signal.strsignal(-code)})"
        # faulthandler prints the stack, innermost first.
        self._tail, _, stack = self._tail.partition(b"Fatal Python error")
        frames = re.findall(r'File "(.*)", line (\d+) in (.*)', stack.decode(errors="replace"))
        if own := [frame for frame in frames if not is_library(frame[0]) and "<" not in frame[0]]:
            detail += f"\nat {Path(own[0][0]).name}, line {own[0][1]}, in {own[0][2]}"
        return StoppedError(Status.CRASHED, detail)
