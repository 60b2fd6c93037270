"""Starting a plugin in a worker process of its own."""

import os
import threading
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from harness import machine
from harness.calling import jax_cache, workspace
from harness.calling.messages import Opened, StoppedError
from harness.calling.process import Worker
from harness.calling.session import Session
from harness.contract import Implementation, Workload
from harness.options import Options
from harness.results.records import Status
from harness.selecting import sources
from harness.selecting.registry import missing
from harness.spec import Interface


class WorkerSession(Session):
    """A session that has its process to itself, so the plugin's imports stay in force."""

    def open(self, workload: Workload | Interface, implementation: Implementation) -> Opened:
        opened = super().open(workload, implementation)
        assert self.importer
        self.importer.stay_in_force()
        return opened

    def work_in(self, scratch: Path, beside: Path) -> None:
        workspace.enter(scratch, beside)


class PluginProcess(Worker[WorkerSession]):
    """`remote` is the plugin's `Session`."""

    def __init__(
        self,
        implementation: Implementation,
        options: Options,
        cancelled: threading.Event,
        session_type: type[WorkerSession] = WorkerSession,
        fork_server: int = 0,
        preload: str = "",
        untimed: bool = False,
    ) -> None:
        environment = machine.worker_environment(options.threads)
        # JAX would take three quarters of a GPU's memory in each process.
        environment.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        environment["MPLBACKEND"] = "Agg"  # A window would wait for someone to close it.
        if untimed:  # A first call that is timed must be as its user would meet it.
            environment = jax_cache.environment() | environment
        if options.simulate and (simulation := implementation.simulation):
            implementation = replace(
                implementation, module=simulation.module, requires=simulation.requires, gpu=False
            )
            environment |= simulation.environment
        if reason := missing(implementation):
            raise StoppedError(Status.UNAVAILABLE, reason)
        self.first_calls: dict[int, float] = {}
        """The longest that a first call has taken in each slot."""
        self._implementation = implementation
        self._scratch: TemporaryDirectory[str] | None = None
        super().__init__(
            session_type, environment, options.timeout, cancelled, fork_server, preload
        )

    def open(self, workload: Workload | Interface) -> tuple[Opened, float]:
        """Import the plugin. Returns the seconds that took, too."""
        self.remote.clear()  # Python itself has started once it answers.
        start = perf_counter()
        # On Windows, making a link takes a privilege.
        if sources.is_file(self._implementation) and os.name == "posix":
            self._scratch = TemporaryDirectory(prefix="harness-", ignore_cleanup_errors=True)
            self.remote.work_in(Path(self._scratch.name), Path(self._implementation.module).parent)
        opened = self.remote.open(workload, self._implementation)
        return opened, perf_counter() - start

    def close(self) -> None:
        super().close()
        if self._scratch:
            self._scratch.cleanup()
