"""The reference's worker, from the outside. Whatever goes wrong there is blamed on its file."""

import os
import threading
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from math import inf
from typing import Any, TypeVar

from harness import machine
from harness.calling.messages import StoppedError
from harness.calling.process import Worker
from harness.contract import Workload
from harness.errors import UsageError
from harness.options import Options
from harness.paths import cache_folder, without_home
from harness.results.records import Status
from harness.spec import Arguments
from harness.workloads.function.session import Answer, ReferenceSession

T = TypeVar("T")


class DefinitionError(UsageError):
    """The user's `reference`, `inputs` or `edge_cases` failed."""

    def __init__(self, message: str, status: Status = Status.RAISED) -> None:
        super().__init__(without_home(message))
        self.status = status


class Reference:
    def __init__(self, workload: Workload, options: Options, cancelled: threading.Event) -> None:
        assert workload.definition
        self._source, self._options, self._cancelled = workload.definition, options, cancelled
        self._file = "" if self._source.pickled else workload.name
        self._lock, self._quiet = threading.Lock(), False
        self._worker: Worker[ReferenceSession] | None = None
        self.description = self._ask("", "", lambda _: self._description)

    def blame(self, message: str, status: Status = Status.RAISED) -> DefinitionError:
        """`message` is a sentence without its capital."""
        if self._file:
            return DefinitionError(f"In {self._file}, {message}", status)
        return DefinitionError(message.replace("the ", "The ", message.startswith("the ")), status)

    def draw(self, function: str, n: int, seed: int, keywords: Mapping[str, Any]) -> Arguments:
        return self._ask("inputs", f" at n = {n:,}", lambda s: s.draw(function, n, seed, keywords))

    def edge_cases(self, function: str, seed: int, keywords: Mapping[str, Any]) -> list[Arguments]:
        return self._ask("edge_cases", "", lambda s: s.edge_cases(function, seed, keywords))

    def call(self, function: str, arguments: Arguments, where: str) -> Answer:
        subject = f"the reference {function}".removesuffix(" reference")
        return self._ask(subject, f" {where}", lambda s: s.call(function, arguments, inf))

    def attempt(
        self, function: str, arguments: Arguments, seconds: float, most_bytes: float = inf
    ) -> Answer | None:
        """A call on arguments that the user did not make, and that it may therefore refuse."""
        with suppress(DefinitionError):
            return self._ask("", "", lambda s: s.call(function, arguments, most_bytes), seconds)
        return None

    def keep_quiet(self) -> None:
        """From now on its process runs only while it answers."""
        with self._lock:
            self._quiet = True
            if self._worker:
                self._worker.suspend()

    def close(self) -> None:
        if self._worker:
            self._finalizer()
            self._worker = None

    def _ask(
        self, subject: str, where: str, ask: Callable[[ReferenceSession], T], seconds: float = inf
    ) -> T:
        with self._lock:
            worker = self._worker or self._start()
            worker.timeout = min(seconds, self._options.timeout)
            if self._quiet:
                worker.resume()
            try:
                return ask(worker.remote)
            except StoppedError as stop:
                if stop.status is not Status.RAISED:
                    self.close()
                raise self.blame(_sentence(subject, where, stop), stop.status) from None
            finally:
                if self._quiet and self._worker:
                    worker.suspend()

    def _start(self) -> Worker[ReferenceSession]:
        if self._cancelled.is_set():
            raise DefinitionError("The run was stopped.", Status.CRASHED)
        environment = machine.worker_environment(self._options.threads)
        # A compiled reference that reads past a small array must raise, and not answer.
        cache = os.environ.get("NUMBA_CACHE_DIR") or cache_folder() / "numba"
        environment |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": f"{cache}/reference"}
        worker = Worker(
            ReferenceSession, environment, self._options.timeout, self._cancelled, preload=__name__
        )
        self._worker, self._finalizer = worker, weakref.finalize(self, worker.close)
        try:
            self._description = worker.remote.open(self._source)
        except StoppedError as stop:
            self.close()
            name = self._file or "The call"
            if stop.detail.startswith(("has ", "must ")):
                raise DefinitionError(f"{name} {stop.detail}.") from None
            raise DefinitionError(f"{name} cannot be loaded: {stop.detail}", stop.status) from None
        return worker


def _sentence(subject: str, where: str, stop: StoppedError) -> str:
    if stop.detail.startswith(("gives ", "gave ", "takes ", "yields ")):
        return f"{subject} {stop.detail.removesuffix('.')}."
    verbs = {Status.OUT_OF_MEMORY: "ran out of memory", Status.UNAVAILABLE: "failed"}
    return f"{subject} {verbs.get(stop.status, stop.status)}{where}: {stop.detail}"
