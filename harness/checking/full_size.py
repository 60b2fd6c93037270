"""The user's own problem, at its real size, for one function."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from harness.calling.messages import StoppedError
from harness.checking import calibration, races
from harness.checking.checker import Checker
from harness.checking.long_runs import check_long_run
from harness.checking.pace import Pace
from harness.results.records import Status
from harness.spec import Case, Problem

_SLOT = 0
_MOST_STEPS, _REFERENCE_SECONDS = 64, 2.0
_SECONDS_FOR_ALL_DATA = 10.0
# Twenty times what NumPy takes. A plugin that is slower is not worth much of the budget.
_HOPELESS_SECONDS_PER_FLOP = 2e-9
_LONG_CALL = 8.0
_ERROR_OF_A_FORECAST = 3
# A call this slow is not returning a cached result. Timing looks for that again.
_NO_SHORTCUT_SECONDS = 0.05
_BUDGET_FOR_A_STEP, _BUDGET_FOR_A_LONG_RUN = 1 / 10, 1 / 20


class IfSlow(Enum):
    """What to do with a plugin that is too slow for the budget."""

    SKIP = auto()
    """It was checked at a sweep's smaller sizes, and is not called at this one."""
    CHECK_ONLY = auto()
    """One call of some seconds shows whether it is right, and it is not timed."""
    TIME_ANYWAY = auto()
    """It may take up to the timeout."""


@dataclass(frozen=True)
class FullSize:
    cases: int
    steps: int | None
    """The most steps that were checked in one call."""
    notes: tuple[str, ...] = ()
    too_slow_to_time: str = ""
    """The reason, if timing it would take too much of the budget."""


def check_problem(checker: Checker, problem: Problem, pace: Pace, if_slow: IfSlow) -> FullSize:
    suite, case = checker.suite, checker.suite.case(problem)
    one_step = case.with_steps(1)
    options = suite.options
    hopeless = case.cost * _HOPELESS_SECONDS_PER_FLOP
    affordable = max(options.budget * _BUDGET_FOR_A_STEP, hopeless)
    longest_step = max(options.budget, _LONG_CALL, hopeless)
    if if_slow is IfSlow.SKIP:
        longest_step = min(longest_step, _ERROR_OF_A_FORECAST * affordable)
    if pace.exceeds(checker, one_step, options.longest_call):
        raise StoppedError(Status.TOO_SLOW, _too_slow(one_step, pace.forecast(one_step), "timeout"))
    if if_slow is not IfSlow.TIME_ANYWAY and pace.exceeds(checker, one_step, longest_step):
        raise StoppedError(Status.TOO_SLOW, _too_slow(one_step, pace.forecast(one_step), "budget"))
    # With no probe cases before it, this is all that the user has asked of the plugin.
    time_anyway = if_slow is IfSlow.TIME_ANYWAY or not pace.history
    checker.stage(one_step, _SLOT)
    reply, observation = checker.run(one_step, _SLOT)
    seconds = reply.seconds[0]
    single = FullSize(1, 1 if case.has_steps else None, tuple(suite.spec.notes([observation])))
    pace.add(one_step, seconds)
    if problem not in suite.problems:
        return single
    if not time_anyway and seconds > affordable:
        seconds = checker.run(one_step, _SLOT)[0].seconds[0]  # The first call may have compiled.
        pace.add(one_step, seconds, warm=True)
        if seconds > affordable:
            return replace(single, too_slow_to_time=_too_slow(one_step, seconds, "budget"))
    if not options.probes:
        return single

    counts = calibration.step_counts(problem, min(_MOST_STEPS, case.steps), _REFERENCE_SECONDS)
    found = calibration.calibrate(checker, case, _SLOT, counts, calibration.enough_steps(problem))
    whole = min(problem.steps_for_all_data, case.steps)
    step_seconds = problem.reference_seconds + 4 * found.step_seconds
    if found.steps_per_call < whole < _SECONDS_FOR_ALL_DATA / step_seconds:
        longer = calibration.calibrate(checker, case, _SLOT, [1, whole])
        found = max(found, longer, key=lambda calibrated: calibrated.steps_per_call)
    longest = case.with_steps(found.steps_per_call)
    pace.add(longest, found.seconds, warm=True)
    races.look_for_race(checker, one_step, _SLOT, found.step_seconds)
    if found.seconds < _NO_SHORTCUT_SECONDS:
        calibration.refuse_shortcuts(checker, longest, _SLOT, found.seconds)
    if not case.has_steps:
        return single
    if not _wants_long_run(checker, case, longest, found.seconds):
        return FullSize(len(found.outputs), longest.steps)
    if check_long_run(checker, case, _SLOT, longest.steps):
        return FullSize(len(found.outputs) + 1, case.steps)
    note = f"Rounding changes its {case.steps:,} steps too much for them to be judged."
    return FullSize(len(found.outputs), longest.steps, (note,))


def _too_slow(case: Case, seconds: float, option: str) -> str:
    unit = "step" if case.has_steps else "call"
    return f"one {unit} would take about {seconds:.2g} s; raise --{option} to run it"


def _wants_long_run(checker: Checker, case: Case, checked: Case, seconds: float) -> bool:
    """Only a plugin's own loop can go wrong with more steps. `checked` took `seconds`."""
    suite = checker.suite
    own_loop = case.function in checker.opened.defined and not checker.stand_in(case.function)
    if (
        not (own_loop and suite.spec.functions[case.function].fed_back)
        or checked.steps == case.steps
    ):
        return False
    forecast = seconds * case.steps / checked.steps
    if getattr(suite.settings, case.steps_parameter or "", None) is None:
        return forecast < min(suite.options.budget * _BUDGET_FOR_A_LONG_RUN, suite.options.timeout)
    if forecast > suite.options.timeout:
        checker.current = None
        raise StoppedError(
            Status.UNPROVEN,
            f"the {case.steps:,} steps that were asked for would take about {forecast:,.0f} s in "
            "one call; raise --timeout, or ask for fewer",
        )
    return True
