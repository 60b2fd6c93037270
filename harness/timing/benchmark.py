"""Timing plugins side by side: shuffled rounds, in set after set of fresh processes."""

import random
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import count
from time import monotonic

from harness import machine, memory
from harness.calling.messages import StoppedError
from harness.checking.checker import Checker
from harness.checking.connection import Use
from harness.checking.suite import Suite
from harness.events import Event, Progress, Stage
from harness.results.records import Machine, Pictures
from harness.selecting.candidates import Candidate
from harness.timing import agreement, stopping
from harness.timing.measurement import Measurement, Timing

_GROUP_SIZE = 12
"""The most plugins that are alive at once, beside the baseline."""
MOST_TIMED_AT_ONCE = _GROUP_SIZE + 1

_MOST_ROUNDS, _FEWEST_ROUNDS = 10, 2
# For one plugin in one process. More processes narrow an interval better than more rounds do.
_MOST_SHARE_OF_BUDGET = 1 / 32
# So that a gate sees a cost that comes only now and then.
_STEPS_FOR_A_GATE = 200
_PROCESSES_PER_GROUP = 10_000

Entry = tuple[Candidate, Sequence[int]]
"""A candidate, and the positions in `Suite.problems` of the problems to time it on."""


@dataclass(frozen=True)
class ProblemTimings:
    """Of one problem, on one machine."""

    machine: Machine
    by_name: dict[str, Timing]
    copy_rate: float | None = None
    pictures: Pictures | None = None


def in_groups(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Each has the baseline, so that every ratio is from plugins that ran side by side."""
    baseline = [entry for entry in entries if entry[0].baseline]
    others = [entry for entry in entries if not entry[0].baseline]
    size = machine.most_workers(_GROUP_SIZE)
    return [baseline + others[start : start + size] for start in range(0, len(others) or 1, size)]


def time_plugins(
    suite: Suite, entries: Sequence[Entry], progress: Progress
) -> list[ProblemTimings]:
    """One result for each of the suite's problems."""
    suite.spec.before_timing()
    merged: list[dict[str, Timing]] = [{} for _ in suite.problems]
    pictures: list[Pictures | None] = []
    for number, group in enumerate(in_groups(entries)):
        benchmark = _Benchmark(suite, group, progress)
        for found, timings in zip(
            merged, benchmark.run(number * _PROCESSES_PER_GROUP), strict=True
        ):
            for name, timing in timings.items():
                found[name] = _joined(found[name], timing) if name in found else timing
        pictures = pictures or benchmark.pictures
    here = machine.describe_machine(suite.options.threads)
    rates = [memory.copy_rate(p.bytes_moved) if p.bytes_moved else None for p in suite.problems]
    return [ProblemTimings(here, *parts) for parts in zip(merged, rates, pictures, strict=True)]


def _joined(first: Timing, second: Timing) -> Timing:
    """The baseline's timings in two groups."""
    worse = max(first, second, key=lambda timing: timing.verdict.status.severity)
    return replace(
        worse, phases=first.phases + second.phases, samples=first.samples + second.samples
    )


class _Benchmark:
    def __init__(self, suite: Suite, entries: Sequence[Entry], progress: Progress) -> None:
        self._suite, self._progress = suite, progress
        self._shuffler = random.Random(suite.options.seed)
        self._baseline = next((c.name for c, _ in entries if c.baseline), None)
        self._by_plugin = [
            (candidate, [Measurement(candidate.name, suite.problems[slot], slot) for slot in slots])
            for candidate, slots in entries
        ]
        self._by_problem = [
            [m for _, own in self._by_plugin for m in own if m.problem is problem]
            for problem in suite.problems
        ]
        self._agreements: list[Mapping[str, agreement.WithBaseline]] = []
        self.pictures: list[Pictures | None] = []

    def run(self, first_process: int) -> list[dict[str, Timing]]:
        options, start = self._suite.options, monotonic()
        for done in count(1):
            began = monotonic()
            with ExitStack() as workers:
                self._start_processes(workers, first_process + done - 1)
                self._time_processes(first_process + done - 1)
                seconds = monotonic() - began
                if done == 1:
                    self._compare_outputs()
            if done >= options.processes:
                verdict = stopping.assess(self._suite, self._by_problem, self._baseline)
                if verdict.settled or monotonic() + seconds - start > verdict.budget:
                    break
        adaptive = verdict.settled or done > options.processes
        return [
            {
                m.name: Timing(
                    m.verdict,
                    m.phases,
                    m.samples,
                    *found.get(m.name, ()),
                    stopped_adaptively=adaptive,
                )  # type: ignore[misc]
                for m in measurements
            }
            for measurements, found in zip(self._by_problem, self._agreements, strict=True)
        ]

    def _start_processes(self, workers: ExitStack, process: int) -> None:
        order = self._shuffler.sample(self._by_plugin, len(self._by_plugin))
        order = [(c, running) for c, own in order if (running := [m for m in own if m.running])]
        for candidate, measurements in order:
            use = Use(timed=True, number=process % _PROCESSES_PER_GROUP)
            checker = Checker(self._suite, candidate.implementation, use)
            workers.callback(checker.close)
            for measurement in measurements:
                measurement.checker = checker
        with ThreadPoolExecutor(machine.cores()) as pool:
            try:
                list(pool.map(_start, [measurements for _, measurements in order]))
            except BaseException:
                self._suite.cancelled.set()
                raise
        for candidate, measurements in order:
            self._progress(Event(Stage.TIMING, f"{candidate.name}, first calls"))
            for measurement in measurements:
                if measurement.running:
                    measurement.warm_up(process)

    def _time_processes(self, process: int) -> None:
        options = self._suite.options
        running = sum(m.running for measurements in self._by_problem for m in measurements)
        # Half of a set's time goes on starting it, unless a gate wants all that it can get.
        share = options.budget / options.processes / max(1, running)
        if not options.has_gate:
            share = min(share / 2, options.budget * _MOST_SHARE_OF_BUDGET)

        def wants_round(measurement: Measurement, number: int) -> bool:
            samples = measurement.samples_of(process)
            steps = sum(sample.steps_in_all for sample in samples)
            wanted = number < _MOST_ROUNDS or (options.has_gate and steps < _STEPS_FOR_A_GATE)
            affordable = sum(sum(sample.seconds) for sample in samples) < share
            return measurement.running and (number < _FEWEST_ROUNDS or (wanted and affordable))

        for problem, measurements in zip(self._suite.problems, self._by_problem, strict=True):
            subject = f"{problem.function}, process {process % _PROCESSES_PER_GROUP + 1}"
            self._progress(Event(Stage.TIMING, subject))
            if not any(measurement.samples for measurement in measurements):
                self._even_out_steps(measurements)
            for number in count():
                if not (turns := [m for m in measurements if wants_round(m, number)]):
                    break
                for measurement in self._shuffler.sample(turns, len(turns)):
                    measurement.time_round(process, number)
                exacting = options.has_gate or options.precision is not None
                if not exacting and stopping.rounds_suffice(measurements, self._baseline, process):
                    break
            for measurement in measurements:
                if measurement.running:
                    measurement.finish_process(process)

    def _even_out_steps(self, measurements: Sequence[Measurement]) -> None:
        """Close rivals take equal steps in a call, so that its overhead weighs on them alike."""
        pace = {m.name: m.calibration.step_seconds for m in measurements if m.running}
        if self._baseline in pace:
            usual = pace[self._baseline or ""]
            rivals = [m for m in measurements if m.running and 1 / 2 < pace[m.name] / usual < 2]
            steps = min(rival.steps_per_call for rival in rivals)
            for rival in rivals:
                rival.steps_per_call = steps

    def _compare_outputs(self) -> None:
        spec, options = self._suite.spec, self._suite.options
        for problem, measurements in zip(self._suite.problems, self._by_problem, strict=True):
            self._agreements.append(agreement.with_baseline(spec, measurements, self._baseline))
            runners = {m.name: m.call for m in measurements if m.running}
            pictures = None
            if options.pictures and runners:
                self._progress(Event(Stage.DRAWING))
                pictures = spec.illustrate(problem, runners, options.include_data)
            self.pictures.append(pictures)


def _start(measurements: Sequence[Measurement]) -> None:
    """Start one plugin's process, and suspend it until its turn."""
    checker = measurements[0].checker
    try:
        checker.start()
    except StoppedError as stop:
        for measurement in measurements:
            measurement.fail(stop)
    if checker.process:
        checker.process.suspend()
