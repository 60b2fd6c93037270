"""A run's connection to one plugin's worker: starting it, reusing it, and asking its limits."""

from dataclasses import dataclass, replace

from harness.calling.launch import PluginProcess, WorkerSession
from harness.calling.messages import Opened
from harness.calling.pool import Started
from harness.calling.session import Session
from harness.checking.suite import Suite
from harness.contract import Implementation
from harness.spec import Case


@dataclass(frozen=True)
class Use:
    """What a worker is for. In a sweep, it goes on to the same use at the next size."""

    timed: bool
    number: int = 0
    """Which of the plugin's timing processes it is."""


class Connection:
    session_type: type[WorkerSession] = WorkerSession
    opened: Opened
    startup: float
    """Seconds that importing the plugin took."""

    def __init__(self, suite: Suite, implementation: Implementation, use: Use | None) -> None:
        """Without a `use`, its worker is never reused."""
        self.suite, self.implementation, self._use = suite, implementation, use
        self.process: PluginProcess | None = None
        self._reusable = use is not None

    def start(self, watch_files: bool = False, threads: int | None = None) -> None:
        """Start a worker, in place of any earlier one, and import the plugin in it."""
        if self.process:
            self.process.close()
        if self._reusable and (kept := self.suite.pool.take(self._pool_key)):
            self.process, self.opened, self.startup = kept.process, kept.opened, kept.startup
            return
        self.process = PluginProcess(
            self.implementation,
            replace(self.suite.options, threads=threads or self.suite.options.threads),
            self.suite.cancelled,
            self.session_type,
            fork_server=self._use.number if self._use else 0,
            preload=self.suite.workload.module,
            untimed=bool(self._use and not self._use.timed),
        )
        try:
            if watch_files:
                self.session.watch_files()
            self.opened, self.startup = self.process.open(self.suite.interface)
        except BaseException:
            self.do_not_reuse_worker()
            raise

    def do_not_reuse_worker(self) -> None:
        self._reusable = False

    def close(self) -> None:
        if self.process and self._reusable and not self.suite.cancelled.is_set():
            self.suite.pool.put(self._pool_key, Started(self.process, self.opened, self.startup))
        elif self.process:
            self.process.close()
        self.process = None

    @property
    def session(self) -> Session:
        assert self.process, "start() comes first"
        return self.process.remote

    def supports(self, case: Case) -> bool:
        if not self.opened.limit:
            return True
        traits = self.suite.spec.traits(case.arguments)
        return self.session.first_supported(case.function, [traits]) is not None

    def stand_in(self, function: str) -> str | None:
        """The function that is called in its place, given the user's settings."""
        spec = self.suite.spec
        chosen = spec.non_default_settings(self.suite.settings)
        loop = spec.loop(function, chosen, self.opened.defined)
        return loop.function if loop else None

    @property
    def _pool_key(self) -> tuple[object, ...]:
        return self.implementation.name, self._use
