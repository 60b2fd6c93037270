"""One plugin on one problem, across the processes that time it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from statistics import median

from harness.calling.messages import Request, StoppedError
from harness.checking import calibration
from harness.checking.calibration import Calibration
from harness.checking.checker import Checker
from harness.checking.explaining import explained
from harness.results.records import Agreement, Phases, Sample, Status, Verdict
from harness.results.verdicts import combined
from harness.spec import Case, Problem
from harness.trees import Tree

_MOST_STEPS_PER_CALL = 1024
_LEAST_REFERENCE_SECONDS = 3.0
_ROUND_SECONDS = 0.01


@dataclass(frozen=True)
class Timing:
    """What timing showed of one plugin on one problem."""

    verdict: Verdict
    phases: list[Phases] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    difference: float | None = None
    agreement: Agreement | None = None
    stopped_adaptively: bool = False


class Measurement:
    checker: Checker
    calibration: Calibration
    """From the first process."""

    def __init__(self, name: str, problem: Problem, slot: int) -> None:
        self.name, self.problem, self._slot = name, problem, slot
        self.verdict = Verdict(Status.RIGHT)
        self.phases: list[Phases] = []
        self.samples: list[Sample] = []
        self.steps_per_call = 1

    @property
    def running(self) -> bool:
        return self.verdict.status is Status.RIGHT

    @property
    def case(self) -> Case:
        return self.checker.suite.case(self.problem).with_steps(self.steps_per_call)

    def samples_of(self, process: int) -> list[Sample]:
        return [sample for sample in self.samples if sample.process == process]

    def warm_up(self, process: int) -> None:
        """Stage the problem in a new process, and make the first calls."""
        checker, counts = self.checker, sorted({1, self.steps_per_call})
        if not self.phases:
            most = min(_MOST_STEPS_PER_CALL, checker.suite.case(self.problem).steps)
            seconds = max(_LEAST_REFERENCE_SECONDS, checker.suite.options.budget)
            counts = calibration.step_counts(self.problem, most, seconds)
        enough = (
            math.inf if checker.suite.options.has_gate else calibration.enough_steps(self.problem)
        )
        with self.awake():
            cold = checker.stage(self.case.with_steps(1), self._slot)
            found = calibration.calibrate(checker, self.case, self._slot, counts, enough)
            if not self.phases:
                self.calibration, self.steps_per_call = found, found.steps_per_call
                if found.one_step_will_do and not checker.suite.options.has_gate:
                    self.steps_per_call = 1
            warm = checker.session.time_transfers(self._slot)
            first_use = max(0.0, cold.upload + cold.prepare - warm.upload - warm.prepare)
            first_call = found.first_call + first_use
            # A worker from a smaller size has compiled already, which a new one would have to.
            assert checker.process
            earlier = checker.process.first_calls
            first_call = earlier[self._slot] = max(first_call, earlier.get(self._slot, 0.0))
            self.phases.append(
                Phases(
                    process, checker.startup, warm.upload, warm.prepare, first_call, found.download
                )
            )

    def time_round(self, process: int, number: int) -> None:
        with self.awake():
            request = Request(seconds=_ROUND_SECONDS, audit=False)
            reply, _ = self.checker.run(self.case, self._slot, request)
            seconds = [float(f"{value:.5g}") for value in reply.seconds]
            steps, threads = (
                self.steps_per_call,
                (round(reply.waited, 6), round(reply.other_threads, 6)),
            )
            self.samples.append(
                Sample(self.problem.name, process, number, steps, seconds, *threads)
            )

    def finish_process(self, process: int) -> None:
        """Make sure that the times were earned, and note the memory."""
        with self.awake():
            usage = self.checker.session.usage()
            memory = {
                "peak_memory": usage.peak_memory,
                "peak_device_memory": usage.peak_device_memory,
            }
            self.phases[-1] = replace(self.phases[-1], **memory)  # type: ignore[arg-type]
            usual = median(median(sample.seconds) for sample in self.samples_of(process))
            calibration.refuse_shortcuts(self.checker, self.case, self._slot, usual)
            shown = self.checker.verdict(self.problem.function)
            steps = max(self.calibration.outputs) if self.case.has_steps else None
            self.verdict = combined(self.verdict, replace(shown, steps=steps))

    def call(self, case: Case, like: Tree, resume: bool = False) -> tuple[Tree, float] | None:
        """This is a workload's `Runner`."""
        if self.running and case.function not in self.checker.opened.flaws:
            with self.awake():
                if resume or self.checker.supports(case):
                    return self.checker.call_unjudged(case, like, resume)
        return None

    def fail(self, stop: StoppedError) -> None:
        self.verdict = explained(self.checker, self.problem.function, stop)

    @contextmanager
    def awake(self) -> Iterator[None]:
        """Let its worker run, alone. A failure inside becomes its verdict."""
        process = self.checker.process
        assert process
        process.resume()
        try:
            yield
        except StoppedError as stop:
            self.fail(stop)
        finally:
            process.suspend()
