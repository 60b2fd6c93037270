"""One plugin on one timed problem, across the processes that time it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from harness.checking import stretches
from harness.checking.trial import Trial, note_error
from harness.jobs.checking import record_failure
from harness.results.records import Phases, Row, Sample, Status
from harness.running.messages import Opened, StoppedError
from harness.spec import Arguments, Case, Problem
from harness.trees import Tree

_LONGEST_STRETCH = 1024
_LEAST_REFERENCE_SECONDS = 3.0
_ROUND_SECONDS = 0.01


@dataclass(eq=False)
class Lane:
    row: Row
    problem: Problem
    slot: int
    trial: Trial = field(init=False)
    climb: stretches.Climb = field(default_factory=stretches.Climb)
    """From the first process, which settles the stretch."""

    @property
    def running(self) -> bool:
        return self.row.status is Status.RIGHT

    @property
    def case(self) -> Case:
        return self.trial.exam.case(self.problem).with_steps(self.climb.stretch)

    @contextmanager
    def awake(self) -> Iterator[None]:
        """Let its worker run, alone. A failure inside becomes the row's outcome."""
        self.trial.worker.resume()
        try:
            yield
        except StoppedError as stop:
            record_failure(self.trial, self.row, stop)
        finally:
            self.trial.worker.suspend()

    def warm_up(
        self, process: int, opened: Opened, startup: float, usual_pace: float | None
    ) -> None:
        trial, row = self.trial, self.row
        lengths = sorted({1, self.climb.stretch})
        if process == 0:
            row.device = opened.device
            stretches.admit(trial, row, self.case, opened.limit, usual_pace)
            seconds = max(_LEAST_REFERENCE_SECONDS, trial.exam.settings.budget)
            lengths = stretches.lengths_up_to(_LONGEST_STRETCH, seconds, trial.exam, self.problem)
        staged = trial.stage(self.case.with_steps(1), self.slot)
        climb = stretches.climb(trial, row, self.problem, self.slot, lengths)
        if process == 0:
            self.climb = climb
            row.cases += len(climb.outputs)
            stretches.refuse_shortcuts(trial, self.slot, climb)
        row.phases.append(
            Phases(
                process, startup, staged.upload, staged.prepare, climb.first_call, climb.download
            )
        )

    def time_round(self, process: int, number: int) -> None:
        case = self.case
        ran, observation = self.trial.run(case, self.slot, _ROUND_SECONDS, audit=False)
        note_error(self.row, observation)
        seconds = [float(f"{value:.5g}") for value in ran.seconds]
        self.row.samples.append(Sample(self.problem.name, process, number, case.steps, seconds))

    def call(self, function: str, arguments: Arguments) -> tuple[Tree, float]:
        """A call for which there is no reference, and its time. A failure gives `None`."""
        case = Case(function, arguments, f"{self.problem.name}, after timing")
        with self.awake():
            if self.running and self.trial.supports(case):
                return self.trial.unjudged(case)
        return None, math.inf

    def seconds_in(self, process: int) -> float:
        return sum(sum(sample.seconds) for sample in self.row.samples if sample.process == process)

    def note_memory(self) -> None:
        usage, phases = self.trial.usage(), self.row.phases[-1]
        phases.peak_memory, phases.peak_device_memory = usage.peak_memory, usage.peak_device_memory
