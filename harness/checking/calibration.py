"""A problem, in checked calls of more and more steps, all from the same start."""

import math
from dataclasses import dataclass

from harness.calling.messages import Reply, Request, StoppedError
from harness.checking.checker import Checker
from harness.checking.stepwise import check_step_by_step
from harness.results.records import Status
from harness.spec import Case, Problem
from harness.trees import Tree

_GROWTH = 4
_ENOUGH_STEPS, _CHEAP_REFERENCE_SECONDS, _ENOUGH_IF_SETTLED_SECONDS = 256, 0.15, 0.001
_LONG_ENOUGH_SECONDS = 0.02
# Checking a run step by step costs the reference's time again for each plugin.
_ENOUGH_IF_STEPWISE_SECONDS = 0.004
_TOO_LONG_SECONDS = 0.25


@dataclass(frozen=True)
class Calibration:
    """What a plugin's first calls on a problem showed."""

    steps_per_call: int
    seconds: float
    """For one warm call of so many steps."""
    first_call: float
    """The first call, and whatever longer calls cost extra on their first use."""
    download: float
    outputs: dict[int, Tree]
    """By the number of steps."""
    one_step_will_do: bool = False
    """Whether a single step is long enough to time, and costs no more than one of several."""

    @property
    def step_seconds(self) -> float:
        return self.seconds / self.steps_per_call


def step_counts(problem: Problem, most: int, reference_seconds: float) -> list[int]:
    """Counts up to `most`, as far as the reference can follow in about so many seconds."""
    if problem.reference_seconds:
        most = min(most, int(reference_seconds / problem.reference_seconds))
    counts = [1]
    while counts[-1] < most:
        counts.append(min(most, counts[-1] * _GROWTH))
    return counts


def enough_steps(problem: Problem) -> float:
    """The steps in which a periodic cost would show, or fewer if the reference is slow."""
    return min(_ENOUGH_STEPS, _CHEAP_REFERENCE_SECONDS / (problem.reference_seconds or 1e-9))


def calibrate(
    checker: Checker, case: Case, slot: int, counts: list[int], enough: float = math.inf
) -> Calibration:
    """Call a staged case with each number of steps, until a call is long enough to time.

    From `enough` steps on, a shorter call will do if its own overhead no longer shows.
    """
    outputs: dict[int, Tree] = {}
    first_call = pace = single = 0.0

    def call(steps: int) -> Reply:
        reply, observation = checker.run(case.with_steps(steps), slot, Request(audit=steps == 1))
        outputs[steps] = observation.output
        return reply

    drifts = False
    for steps in counts:
        longer = case.with_steps(steps)
        if steps > 1 and not checker.stepwise_answer(longer):
            drifts = drifts or not checker.suite.expected(longer).conclusive
            if drifts and not check_step_by_step(checker, longer, slot):
                break
        first, again = call(steps), call(steps)
        warm = min(first.seconds + again.seconds)
        if steps == 1:
            first_call = first.seconds[0]
        elif first.seconds[0] > 2 * warm:
            first_call += first.seconds[0] - warm
        # Until the time grows with the steps, most of it is the call's own overhead.
        steps_dominate = steps > 1 and warm / steps > 0.6 * pace
        settled = steps > 1 and steps >= enough and warm / steps > 0.9 * pace
        pace, download = warm / steps, min(first.download, again.download)
        single = warm if steps == 1 else single
        one_will_do = _LONG_ENOUGH_SECONDS < single < pace / 0.9
        calibration = Calibration(steps, warm, first_call, download, outputs, one_will_do)
        wanted = _ENOUGH_IF_STEPWISE_SECONDS if drifts else _LONG_ENOUGH_SECONDS
        wanted = min(wanted, _ENOUGH_IF_SETTLED_SECONDS) if settled else wanted
        if warm > _TOO_LONG_SECONDS or (steps_dominate and warm > wanted):
            break
    return calibration


def refuse_shortcuts(checker: Checker, case: Case, slot: int, usual_seconds: float) -> None:
    if shortcut := checker.session.find_shortcut(slot, case.steps_argument, usual_seconds):
        raise StoppedError(Status.WRONG, shortcut)
