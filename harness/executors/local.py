"""Checking and timing on this machine."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Protocol

from harness import machine, memory
from harness.checking.plugin import Check, check_plugin
from harness.checking.suite import Suite
from harness.events import Event, Progress, Stage
from harness.results.records import Machine
from harness.selecting.candidates import Candidate
from harness.timing.benchmark import Entry, ProblemTimings, time_plugins


class Executor(Protocol):
    parallel_checks: int

    def require_memory(self, suite: Suite, plugins: int) -> None:
        """Refuse a problem that so many live plugins could not hold."""

    def check(
        self, suite: Suite, candidates: Sequence[Candidate], earlier: Mapping[str, Check]
    ) -> Iterator[tuple[str, Machine, Check]]:
        """Each candidate's name and check, and where it ran, as they finish."""

    def time(self, suite: Suite, entries: Sequence[Entry]) -> list[list[ProblemTimings]]:
        """For each job, which ran on one machine, the timings of each problem."""


class Local:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self.parallel_checks = machine.most_workers(machine.cores())

    def require_memory(self, suite: Suite, plugins: int) -> None:
        # The parent holds the data too, and makes it in a wider type.
        needed = sum(problem.memory for problem in suite.problems) * (plugins + 1)
        memory.require_memory(needed, f"{suite.problems[0].name} ({suite.problems[0].label})")

    def check(
        self, suite: Suite, candidates: Sequence[Candidate], earlier: Mapping[str, Check]
    ) -> Iterator[tuple[str, Machine, Check]]:
        here = machine.describe_machine(suite.options.threads)
        waiting = [candidate.name for candidate in candidates]
        with ThreadPoolExecutor(self.parallel_checks) as pool:
            try:
                jobs = {
                    pool.submit(check_plugin, suite, c, earlier.get(c.name)): c.name
                    for c in candidates
                }
                self._progress(Event(Stage.CHECKING, waiting[0]))
                for done, job in enumerate(as_completed(jobs), 1):
                    waiting.remove(jobs[job])
                    yield jobs[job], here, job.result()
                    if waiting:
                        self._progress(Event(Stage.CHECKING, waiting[0], done, len(jobs)))
            except BaseException:
                suite.cancelled.set()
                pool.shutdown(cancel_futures=True)
                raise

    def time(self, suite: Suite, entries: Sequence[Entry]) -> list[list[ProblemTimings]]:
        return [time_plugins(suite, entries, self._progress)]
