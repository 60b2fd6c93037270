"""One plugin, alive in its worker, with everything that it returns judged."""

import math
from time import perf_counter

from harness.checking.exam import Exam
from harness.checking.verdict import Verdict, judge
from harness.contract import Implementation
from harness.paths import without_home
from harness.plugins.registry import missing
from harness.results.records import Failure, Row, Status
from harness.running.launch import as_launched
from harness.running.messages import Foreign, Opened, Ran, Staged, StoppedError, Usage
from harness.running.process import Worker
from harness.spec import Case, Observation
from harness.trees import Tree, leaves

SCRATCH = -1
"""The slot for cases that are staged, called and forgotten."""


class WrongError(StoppedError):
    def __init__(self, verdict: Verdict, observation: Observation) -> None:
        super().__init__(Status.WRONG, verdict.mismatch)
        self.verdict, self.observation = verdict, observation


class Trial:
    """Each method raises `StoppedError` if the plugin fails, or `WrongError` if it is wrong."""

    def __init__(self, exam: Exam, implementation: Implementation) -> None:
        self.exam = exam
        self.current: Case | None = None
        self._implementation, self._environment = as_launched(implementation, exam.settings)
        self._worker: Worker | None = None

    def open(self) -> tuple[Opened, float]:
        """Start the worker and import the plugin. Returns how long that took, too."""
        if reason := missing(self._implementation):
            raise StoppedError(Status.UNAVAILABLE, reason)
        start = perf_counter()
        self._worker = Worker(self._environment, self.exam.settings.timeout, self.exam.cancelled)
        opened = self.worker.request("open", self.exam.workload, self._implementation)
        return opened, perf_counter() - start

    def close(self) -> None:
        if self._worker:
            self._worker.close()

    @property
    def worker(self) -> Worker:
        assert self._worker, "open() comes first"
        return self._worker

    def supports(self, case: Case) -> bool:
        traits = self.exam.spec.traits(case.arguments)
        return self.worker.request("first_supported", case.function, [traits]) is not None

    def within_limit(self, case: Case) -> Case | None:
        """The first of a case's alternatives that the plugin supports."""
        alternatives = case.alternatives()
        traits = [traits for traits, _ in alternatives]
        index = self.worker.request("first_supported", case.function, traits)
        return None if index is None else alternatives[index][1]()

    def stage(self, case: Case, slot: int = SCRATCH) -> Staged:
        if case.prelude and self.supports(case.prelude):
            self.stage(case.prelude, slot)
            self.worker.request("run", slot, case.prelude.steps, 0.0, True)
        self.current = case
        staged: Staged = self.worker.request("stage", slot, case.function, case.arguments)
        return staged

    def run(
        self, case: Case, slot: int = SCRATCH, seconds: float = 0.0, audit: bool = True
    ) -> tuple[Ran, Observation]:
        """Call a staged case, at `case.steps`. `audit` also looks for changed arguments."""
        self.current = case
        if case.prelude:
            ran: Ran = self.worker.request("follow", slot, case.steps)
        else:
            ran = self.worker.request("run", slot, case.steps, seconds, audit)
        expected, function = self.exam.expected(case), self.exam.spec.functions[case.function]
        verdict, output = max(
            ((judge(function, case, expected, output), output) for output in ran.outputs),
            key=lambda pair: pair[0].error,
        )
        if ran.misconduct and verdict.well_formed:
            verdict = Verdict(math.inf, ran.misconduct, well_formed=False)
        output = output if verdict.well_formed else None
        observation = Observation(case, expected, output, not verdict.mismatch, verdict.error)
        if verdict.mismatch:
            raise WrongError(verdict, observation)
        return ran, observation

    def observe(self, case: Case) -> Observation:
        """Stage and call a case. Being wrong or raising is part of the answer here."""
        try:
            self.stage(case)
            return self.run(case)[1]
        except WrongError as wrong:
            return wrong.observation
        except StoppedError as stop:
            if stop.status is not Status.RAISED:
                raise
            return Observation(case, self.exam.expected(case), None, False, math.inf, stop.detail)

    def unjudged(self, case: Case) -> tuple[Tree, float]:
        self.stage(case)
        ran: Ran = self.worker.request("run", SCRATCH, case.steps, 0.0, False)
        (output,) = ran.outputs
        for _, leaf in leaves(output):
            if isinstance(leaf, Foreign):
                raise StoppedError(Status.WRONG, f"it returned {leaf.description}")
        return output, ran.seconds[0]

    def usage(self) -> Usage:
        usage: Usage = self.worker.request("usage")
        return usage

    def record(self, row: Row, stop: StoppedError) -> None:
        """Make `stop` the row's outcome."""
        row.status, row.detail = stop.status, without_home(stop.detail)
        if stop.status.failed and self.current:
            row.failure = Failure(self.current.function, str(self.current))
        if isinstance(stop, WrongError):
            case = stop.observation.case
            row.failure = Failure(case.function, str(case), stop.verdict.array)
            note_error(row, stop.observation)
        if stop.status.failed and self._worker and (printed := self._worker.last_output):
            row.notes.append(f"It last printed: {without_home(printed)}")


def note_error(row: Row, observation: Observation) -> None:
    if math.isfinite(observation.error):
        row.error = max(row.error or 0.0, observation.error)
