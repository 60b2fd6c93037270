"""Where jobs run. This machine is the default; `cluster` has the other executor."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Protocol

from harness import machine
from harness.checking.exam import Exam
from harness.jobs.checking import check_plugin
from harness.jobs.timing import Progress, time_plugins
from harness.plugins.selection import Entrant
from harness.results.records import Comparison, Machine, Row


class Executor(Protocol):
    def require_memory(self, exam: Exam, plugins: int) -> None:
        """Refuse a problem that so many live plugins could not hold."""

    def check(
        self, exam: Exam, entrants: Sequence[Entrant], with_problems: bool
    ) -> list[tuple[Machine, Row]]:
        """A row for each entrant, in their order."""

    def time(
        self, exam: Exam, checked: Sequence[tuple[Entrant, Row]], baseline: str
    ) -> list[Comparison]: ...


class Local:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def require_memory(self, exam: Exam, plugins: int) -> None:
        # The parent holds the data too, and makes it in a wider type.
        needed = sum(problem.memory for problem in exam.problems) * (plugins + 1)
        machine.require_memory(needed, f"{exam.problems[0].name} ({exam.problems[0].label})")

    def check(
        self, exam: Exam, entrants: Sequence[Entrant], with_problems: bool
    ) -> list[tuple[Machine, Row]]:
        with ThreadPoolExecutor(machine.cores()) as pool:
            try:
                jobs = {pool.submit(check_plugin, exam, e, with_problems): e for e in entrants}
                waiting = [entrant.name for entrant in entrants]
                self._progress(f"Checking {waiting[0]}")
                for job in as_completed(jobs):
                    waiting.remove(job.result().name)
                    if waiting:
                        done = len(jobs) - len(waiting)
                        self._progress(f"Checking {waiting[0]} ({done} of {len(jobs)} done)")
            except BaseException:
                exam.cancelled.set()
                pool.shutdown(cancel_futures=True)
                raise
        here = machine.describe_machine(exam.settings.threads)
        return [(here, job.result()) for job in jobs]

    def time(
        self, exam: Exam, checked: Sequence[tuple[Entrant, Row]], baseline: str
    ) -> list[Comparison]:
        plugins = [(entrant.implementation, row) for entrant, row in checked]
        return time_plugins(exam, plugins, baseline, self._progress)
