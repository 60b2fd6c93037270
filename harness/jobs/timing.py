"""The job of timing plugins side by side: shuffled rounds, in set after set of fresh processes."""

import random
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from copy import deepcopy
from itertools import count
from time import monotonic

import numpy as np

from harness import machine
from harness.checking import stretches
from harness.checking.exam import Exam
from harness.checking.trial import Trial
from harness.contract import Implementation
from harness.jobs.lanes import Lane
from harness.results import statistics
from harness.results.records import Comparison, Pictures, ProblemInfo, Row
from harness.running.messages import StoppedError
from harness.spec import Problem
from harness.trees import Floats, largest_difference

Progress = Callable[[str], None]

_MOST_ROUNDS, _FEWEST_ROUNDS = 10, 2


def describe_problem(exam: Exam, problem: Problem) -> ProblemInfo:
    case = exam.case(problem)
    return ProblemInfo(
        problem.name,
        exam.workload.name,
        problem.function,
        problem.label,
        dict(problem.settings),
        case.arguments.get("steps"),
        case.flops,
        problem.bytes_moved,
    )


def time_plugins(
    exam: Exam, checked: Sequence[tuple[Implementation, Row]], baseline: str, progress: Progress
) -> list[Comparison]:
    """One comparison for each of the exam's problems. Only rows that are right are timed."""
    stretches.require_finite(exam)
    race = _Race(exam, checked, baseline, progress)
    start, settings = monotonic(), exam.settings
    for process in count():
        began = monotonic()
        with ExitStack() as workers:
            race.run(process, workers)
        no_time_for_another = 2 * monotonic() - began - start > settings.budget
        if process + 1 >= settings.processes and (no_time_for_another or race.is_precise()):
            break
    return race.comparisons()


class _Race:
    def __init__(
        self,
        exam: Exam,
        checked: Sequence[tuple[Implementation, Row]],
        baseline: str,
        progress: Progress,
    ) -> None:
        self._exam, self._baseline, self._progress = exam, baseline, progress
        self._shuffler = random.Random(exam.settings.seed)
        self._plugins = [
            (plugin, [Lane(deepcopy(row), p, slot) for slot, p in enumerate(exam.problems)])
            for plugin, row in checked
        ]
        self._heats = list(zip(*(lanes for _, lanes in self._plugins), strict=True))
        paces = {row.name: row.seconds_per_flop for _, row in checked if row.status.agrees}
        self._usual_pace = paces.get(baseline) or min(filter(None, paces.values()), default=None)
        self._pictures: dict[int, Pictures | None] = {}

    def run(self, process: int, workers: ExitStack) -> None:
        for plugin, lanes in self._shuffler.sample(self._plugins, len(self._plugins)):
            if any(lane.running for lane in lanes):
                self._progress(f"Starting {plugin.name}, process {process + 1}")
                trial = workers.enter_context(closing(Trial(self._exam, plugin)))
                self._start(trial, lanes, process)
        for heat in self._heats:
            if process == 0:
                self._even_stretches(heat)
            self._time_rounds(heat, process)
        for lane in (lane for heat in self._heats for lane in heat if lane.running):
            with lane.awake():
                lane.note_memory()
        for slot, heat in enumerate(self._heats if process == 0 else ()):
            self._compare_outputs(heat)
            if self._exam.settings.pictures:
                self._progress("Drawing loss curves and boundaries")
                self._pictures[slot] = self._illustrate(heat)

    def is_precise(self) -> bool:
        estimates = []
        for heat in self._heats:
            baseline = self._baseline_of(heat)
            rows = [lane.row for lane in heat if lane.running]
            if baseline and len(rows) > 1:
                estimates += [statistics.speedup(row, baseline.row) for row in rows]
            else:
                estimates += [statistics.step_time(row) for row in rows]
        return all(estimate.margin <= self._exam.settings.precision for estimate in estimates)

    def comparisons(self) -> list[Comparison]:
        here = machine.describe_machine(self._exam.settings.threads)
        return [
            Comparison(
                describe_problem(self._exam, problem),
                here,
                [lane.row for lane in heat],
                copy_rate=machine.copy_rate(problem.bytes_moved) if problem.bytes_moved else None,
                pictures=self._pictures.get(slot),
            )
            for slot, (problem, heat) in enumerate(
                zip(self._exam.problems, self._heats, strict=True)
            )
        ]

    def _start(self, trial: Trial, lanes: list[Lane], process: int) -> None:
        running = [lane for lane in lanes if lane.running]
        try:
            opened, startup = trial.open()
        except StoppedError as stop:
            for lane in running:
                trial.record(lane.row, stop)
            return
        for lane in running:
            lane.trial = trial
            with lane.awake():
                lane.warm_up(process, opened, startup, self._usual_pace)

    def _even_stretches(self, heat: Sequence[Lane]) -> None:
        """Close rivals take equal stretches, so that each call's overhead weighs on them alike."""
        if not (baseline := self._baseline_of(heat)):
            return
        pace = {lane: lane.climb.seconds / lane.climb.stretch for lane in heat if lane.running}
        rivals = [lane for lane in pace if 1 / 2 < pace[lane] / pace[baseline] < 2]
        stretch = min(lane.climb.stretch for lane in rivals)
        for lane in rivals:
            lane.climb.stretch = stretch

    def _time_rounds(self, heat: Sequence[Lane], process: int) -> None:
        settings = self._exam.settings
        entries = sum(lane.running for other in self._heats for lane in other)
        share = settings.budget / settings.processes / max(1, entries) / 2
        for number in range(_MOST_ROUNDS):
            self._progress(f"Timing {heat[0].problem.function}, process {process + 1}")
            for lane in self._shuffler.sample(heat, len(heat)):
                if lane.running and (number < _FEWEST_ROUNDS or lane.seconds_in(process) < share):
                    with lane.awake():
                        lane.time_round(process, number)

    def _compare_outputs(self, heat: Sequence[Lane]) -> None:
        """Each row against the baseline, after the longest stretch that both have run."""
        if not (baseline := self._baseline_of(heat)):
            return
        theirs: dict[int, Floats | None] = {}
        for lane in [baseline, *(lane for lane in heat if lane.running and lane is not baseline)]:
            steps = max(lane.climb.outputs.keys() & baseline.climb.outputs.keys())
            outputs = lane.climb.outputs[steps], baseline.climb.outputs[steps]
            lane.row.difference = largest_difference(*outputs)
            if steps not in theirs:
                theirs[steps] = self._labels(baseline, steps)
            ours = theirs[steps] if lane is baseline else self._labels(lane, steps)
            if ours is not None and theirs[steps] is not None:
                lane.row.labels = len(ours)
                lane.row.identical_labels = int(np.sum(ours == theirs[steps]))

    def _labels(self, lane: Lane, steps: int) -> Floats | None:
        return self._exam.spec.labels(lane.case, lane.climb.outputs[steps], lane.call)

    def _illustrate(self, heat: Sequence[Lane]) -> Pictures | None:
        lanes = sorted(heat, key=lambda lane: lane.row.name != self._baseline)
        runners = {lane.row.name: lane.call for lane in lanes if lane.running}
        return self._exam.spec.illustrate(heat[0].problem, runners) if runners else None

    def _baseline_of(self, heat: Sequence[Lane]) -> Lane | None:
        return next((x for x in heat if x.running and x.row.name == self._baseline), None)
