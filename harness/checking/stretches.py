"""The timed problem, in checked stretches of growing length from the same start."""

from dataclasses import dataclass, field

import numpy as np

from harness.checking.exam import Exam
from harness.checking.trial import Trial, note_error
from harness.errors import UsageError
from harness.results.records import Row, Status
from harness.running.messages import Ran, StoppedError
from harness.spec import Case, Problem
from harness.trees import Tree, arrays

_GROWTH = 4
_LONG_ENOUGH_SECONDS = 0.02
_TOO_LONG_SECONDS = 0.25
_HOPELESSLY_SLOWER = 20


@dataclass
class Climb:
    """What a plugin's first calls on a problem showed."""

    stretch: int = 1
    seconds: float = 0.0
    """For one warm call of `stretch` steps."""
    first_call: float = 0.0
    """The first call, and whatever longer stretches cost extra on their first use."""
    download: float = 0.0
    outputs: dict[int, Tree] = field(default_factory=dict)


def require_finite(exam: Exam) -> None:
    for problem in exam.problems:
        case = exam.case(problem).with_steps(1)
        largest = np.finfo(case.dtype).max
        if not all((np.abs(array) <= largest).all() for array in arrays(exam.expected(case).value)):
            raise UsageError(f"The problem overflows {case.dtype} at once; lower --lr or --reg.")


def admit(trial: Trial, row: Row, case: Case, limit: str, usual_pace: float | None = None) -> None:
    """Raise if the plugin does not support `case`, or would take too long over one step of it."""
    if not trial.supports(case):
        row.limit = limit
        raise StoppedError(Status.UNSUPPORTED, f"{case.label}, {case.dtype} is outside its limit")
    settings = trial.exam.settings
    forecast = case.flops * (row.seconds_per_flop or 0)
    outclassed = forecast > case.flops * (usual_pace or 1e-10) * _HOPELESSLY_SLOWER
    if forecast > settings.timeout / 2:
        option = "--timeout"
    elif forecast > settings.budget / 10 and outclassed:
        option = "--budget"
    else:
        return
    raise StoppedError(
        Status.TOO_SLOW, f"one step would take about {forecast:.2g} s; raise {option} to run it"
    )


def climb(trial: Trial, row: Row, problem: Problem, slot: int, lengths: list[int]) -> Climb:
    """Run a staged problem for each number of steps, until a call is long enough to time."""
    case, result = trial.exam.case(problem), Climb()

    def call(steps: int) -> Ran:
        ran, observation = trial.run(case.with_steps(steps), slot, audit=steps == 1)
        note_error(row, observation)
        result.outputs[steps] = observation.output
        return ran

    for steps in lengths:
        if steps > 1 and not trial.exam.expected(case.with_steps(steps)).decisive:
            break
        first, again = call(steps), call(steps)
        warm = min(first.seconds + again.seconds)
        extra = first.seconds[0] - warm
        if steps == 1:
            result.first_call = first.seconds[0]
        elif extra > warm:
            result.first_call += extra
        # Until the time grows with the steps, most of it is the call's own overhead.
        steps_dominate = steps > 1 and warm / result.seconds > 0.6 * steps / result.stretch
        result.stretch, result.seconds, result.download = steps, warm, again.download
        if warm > _TOO_LONG_SECONDS or (steps_dominate and warm > _LONG_ENOUGH_SECONDS):
            break
    return result


def lengths_up_to(most: int, seconds: float, exam: Exam, problem: Problem) -> list[int]:
    """Stretches of at most `most` steps, which the reference can follow in about `seconds`."""
    affordable = int(seconds / problem.reference_seconds) if problem.reference_seconds else most
    top = min(most, affordable, exam.case(problem).steps)
    lengths = [1]
    while lengths[-1] < top:
        lengths.append(min(top, lengths[-1] * _GROWTH))
    return lengths


def refuse_shortcuts(trial: Trial, slot: int, result: Climb) -> None:
    if result.seconds > _TOO_LONG_SECONDS:
        return  # Nothing this slow is saving time.
    if shortcut := trial.worker.request("find_shortcut", slot, result.stretch):
        raise StoppedError(Status.WRONG, shortcut)
