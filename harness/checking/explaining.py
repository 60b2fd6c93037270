"""After a failure: the first step that diverges, and the likely cause."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.checking.trial import Trial
from harness.checking.verdict import judge
from harness.results.records import Row
from harness.spec import Case, Expected, Observation
from harness.trees import arrays, identical

_MOST_STEPS_TO_RETRACE = 20


def explain(trial: Trial, row: Row, seen: Sequence[Observation]) -> None:
    """Fill in `row.failure`. `seen` holds the plugin's answers in the order that it gave them."""
    first = next((observation for observation in seen if not observation.right), None)
    if first is None or row.failure is None:
        return
    earlier = [o for o in seen[: seen.index(first)] if o.case.function == first.case.function]
    state = _stale_data(trial, first, seen) or _unsteadiness(trial, first, earlier)
    same_function = [o for o in seen if o.case.function == first.case.function]
    row.failure.cause = state or trial.exam.spec.diagnose(same_function)
    if not state and first.output is not None and "steps" in first.case.arguments:
        row.failure.step = _first_wrong_step(trial, first.case)


def _first_wrong_step(trial: Trial, case: Case) -> int:
    def wrong_after(steps: int) -> bool:
        return not trial.observe(case.with_steps(steps)).right

    return bisect_left(range(case.steps), True, lo=min(1, case.steps), key=wrong_after)


def _stale_data(trial: Trial, wrong: Observation, seen: Sequence[Observation]) -> str | None:
    """Whether the output is the right answer for some arguments of an earlier call."""
    case = wrong.case
    if wrong.output is None or case.steps > _MOST_STEPS_TO_RETRACE:
        return None
    if not all(np.isfinite(array).all() for array in arrays(wrong.expected.value)):
        return None  # On special values, another call's answer could match by chance.
    prepared = list(trial.exam.spec.functions[case.function].prepared)
    earlier = [other.case for other in seen[: seen.index(wrong)]]
    for other in filter(None, [case.prelude, *earlier]):
        shared = [name for name in case.arguments if name in other.arguments]
        if not all(_form(other, name) == _form(case, name) for name in shared):
            continue
        changed = [n for n in shared if not identical(other.arguments[n], case.arguments[n])]
        if other is not case.prelude:
            # Another setting can match by chance: in an extreme case, or as a count of steps.
            changed = [
                name
                for name in changed
                if not (case.stress or name == "steps") or _form(case, name)
            ]
        for group in filter(None, [*([name] for name in changed), prepared, changed]):
            stale = {name: other.arguments.get(name, case.arguments[name]) for name in group}
            mixed = replace(case, arguments=case.arguments | stale, memo={})
            if _agrees(trial, wrong, trial.exam.expected(mixed)):
                return f"it reuses {' and '.join(group)} from an earlier call"
    return None


def _unsteadiness(trial: Trial, wrong: Observation, earlier: list[Observation]) -> str | None:
    if earlier and not trial.observe(earlier[0].case).right:
        return "a case that it got right at first is now wrong: it keeps state between calls"
    if wrong.case.prelude and trial.observe(replace(wrong.case, prelude=None)).right:
        return "it is wrong only straight after a similar call: it keeps state between calls"
    for _ in range(3 if wrong.output is not None else 0):
        again = trial.observe(wrong.case)
        if not _agrees(trial, again, replace(wrong.expected, value=wrong.output)):
            return (
                "the same arguments give different results: a race, uninitialised memory, "
                "randomness, or state kept between calls"
            )
    return None


def _agrees(trial: Trial, observation: Observation, expected: Expected) -> bool:
    case = observation.case
    function = trial.exam.spec.functions[case.function]
    return not judge(function, case, expected, observation.output).mismatch


def _form(case: Case, name: str) -> list[object]:
    return [(array.shape, array.dtype) for array in arrays(case.arguments.get(name))]
