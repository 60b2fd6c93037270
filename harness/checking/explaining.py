"""After a failure: the first step that diverges, the likely cause, and what is still right."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from time import monotonic

import numpy as np

from harness.calling.messages import StoppedError
from harness.checking.checker import Checker, WrongError
from harness.checking.judging import judge_nearest
from harness.results.records import Status, Verdict
from harness.spec import STATE, Case, Expected, Observation
from harness.trees import Tree, arrays, identical, is_inexact, leaves

_MOST_STEPS_TO_RETRACE = 20
_DISTINCT_VALUES = 8
_FEWEST_REPEATS, _MOST_REPEATS, _REPEAT_SECONDS = 3, 200, 0.5


def explained(
    checker: Checker,
    function: str,
    stop: StoppedError,
    seen: Sequence[Observation] = (),
    remaining: Iterable[Case] = (),
    problems: Iterable[Case] = (),
) -> Verdict:
    """The verdict for `stop`. `seen` passed before it; `remaining` is run now, as evidence.

    `problems` count only for what is still right: they were not made to show a cause.
    """
    verdict, case = checker.verdict(function, stop), checker.current
    explicable = isinstance(stop, WrongError) or stop.status is Status.RAISED
    if not (explicable and case and verdict.failure):
        return verdict
    failure = verdict.failure
    with suppress(StoppedError):
        first = stop.observation if isinstance(stop, WrongError) else checker.observe(case)
        # A failure that was found step by step cannot be repeated in one call, for evidence.
        if first.right or (case.steps > 1 and not checker.suite.expected(case).conclusive):
            return verdict
        if cause := _stale_data(checker, first, seen) or _unsteadiness(checker, first, seen):
            return replace(verdict, failure=replace(failure, cause=cause))
        evidence = [*seen, first, *map(checker.observe, remaining)]
        spec = checker.suite.spec
        cause = _jax_in_float32(first, checker) or spec.investigate(evidence, checker.observe)
        evidence += map(checker.observe, problems)
        still_right = spec.still_right(evidence) or _ordinary_cases_pass(evidence)
        failure = replace(failure, cause=cause, still_right=still_right)
        if first.output is not None and case.has_steps:
            failure = replace(failure, step=_first_wrong_step(checker, case))
    return replace(verdict, failure=failure)


def _needs_state(checker: Checker, function: str) -> bool:
    """Whether the user chose settings, and the function could name its state but does not."""
    suite, named = checker.suite, checker.opened.defined.get(function, ())
    unnamed = STATE in suite.spec.functions[function].settings and STATE not in named
    return unnamed and bool(suite.spec.non_default_settings(suite.settings))


def smallest_failure(checker: Checker, stop: StoppedError, seen: list[Observation]) -> StoppedError:
    """Narrow down between the last case that passed and the one that failed. `seen` grows."""
    failing = checker.current
    while seen and failing and stop.status in (Status.WRONG, Status.RAISED):
        if not (middle := checker.suite.spec.between(seen[-1].case, failing)):
            break
        try:
            checker.stage(middle)
            seen.append(checker.run(middle)[1])
        except StoppedError as smaller:
            stop, failing = smaller, middle
    checker.current = failing
    return stop


def _ordinary_cases_pass(evidence: Sequence[Observation]) -> str | None:
    ordinary = [observation for observation in evidence if not observation.case.unusual]
    if len(ordinary) > 1 and all(observation.right for observation in ordinary):
        return "every ordinary case passes"
    return None


def _jax_in_float32(wrong: Observation, checker: Checker) -> str | None:
    returned = arrays([wrong.output, wrong.ill_formed])
    narrowed = wrong.case.dtype == "float64" and any(a.dtype == "float32" for a in returned)
    if narrowed and checker.session.usage().jax_in_float32:
        return (
            "JAX works in float32 until it is told otherwise: call "
            'jax.config.update("jax_enable_x64", True), or check with --dtype float32'
        )
    return None


def _first_wrong_step(checker: Checker, case: Case) -> int:
    def wrong_after(steps: int) -> bool:
        return not checker.observe(case.with_steps(steps)).right

    return bisect_left(range(case.steps), True, lo=min(1, case.steps), key=wrong_after)


def _stale_data(checker: Checker, wrong: Observation, seen: Sequence[Observation]) -> str | None:
    """Whether the output is the right answer for some arguments of an earlier call."""
    case = wrong.case
    if wrong.output is None or case.steps > _MOST_STEPS_TO_RETRACE:
        return None
    if not all(np.isfinite(a).all() for a in arrays(wrong.expected.value) if is_inexact(a)):
        return None  # On special values, another call's answer could match by chance.
    if not _is_distinctive(wrong.output):
        return None
    prepared = list(checker.suite.spec.functions[case.function].prepared)
    for other in filter(None, [case.preceding_call, *(earlier.case for earlier in seen)]):
        shared = [name for name in case.arguments if name in other.arguments]
        if not all(_form(other, name) == _form(case, name) for name in shared):
            continue
        changed = [n for n in shared if not identical(other.arguments[n], case.arguments[n])]
        if other is not case.preceding_call:
            # Another number can match by chance: in an extreme case, or as a count of steps.
            changed = [
                name
                for name in changed
                if not (case.unusual or name == case.steps_parameter) or _form(case, name)
            ]
        for group in filter(None, [*([name] for name in changed), prepared, changed]):
            stale = {name: other.arguments.get(name, case.arguments[name]) for name in group}
            guess = checker.suite.expected(case.with_arguments(stale))
            if (guess.conclusive or case.smooth) and _agrees(checker, wrong, guess):
                return f"it reuses {' and '.join(group)} from an earlier call"
    return None


def _is_distinctive(output: Tree) -> bool:
    """A few whole numbers could be another call's answer by chance."""
    found = [np.ravel(leaf)[:1000] for _, leaf in leaves(output) if leaf is not None]
    if any(is_inexact(values) and np.any(values != np.round(values)) for values in found):
        return True
    return len({value for values in found for value in values.tolist()}) >= _DISTINCT_VALUES


def _unsteadiness(checker: Checker, wrong: Observation, seen: Sequence[Observation]) -> str | None:
    case, advice = wrong.case, ""
    if _needs_state(checker, case.function):
        advice = f". What a run must remember belongs in a `{STATE}` parameter"
    if wrong.output is not None and _varies(checker, wrong):
        if _is_right_on_one_thread(checker, case):
            return "a race: the same arguments give different results, and right ones on one thread"
        return (
            "the same arguments give different results: a race, uninitialised memory, "
            f"randomness, or state kept between calls{advice}"
        )
    keeps_state = f"it keeps state between calls{advice}"
    if seen and not any(checker.observe(seen[0].case).right for _ in range(_FEWEST_REPEATS)):
        return f"a case that it got right at first is now wrong: {keeps_state}"
    if case.preceding_call and checker.observe(replace(case, preceding_call=None)).right:
        return f"it is wrong only straight after a similar call: {keeps_state}"
    return None


def _varies(checker: Checker, wrong: Observation) -> bool:
    like_before = replace(wrong.expected, value=wrong.output, alternative=None)
    repeats = (checker.observe(wrong.case) for _ in range(_FEWEST_REPEATS))
    return not all(_agrees(checker, again, like_before) for again in repeats)


def _is_right_on_one_thread(checker: Checker, case: Case) -> bool:
    """Whether new processes are always right with one thread, and not with their usual threads."""

    def always_right(threads: int | None) -> bool:
        with closing(Checker(checker.suite, checker.implementation)) as fresh:
            fresh.start(threads=threads)
            right, deadline = fresh.observe(case).right, monotonic() + _REPEAT_SECONDS
            for repeat in range(_MOST_REPEATS):
                if not right or (repeat >= _FEWEST_REPEATS and monotonic() > deadline):
                    break
                right = fresh.observe(case).right
            return right

    return always_right(threads=1) and not always_right(threads=None)


def _agrees(checker: Checker, observation: Observation, expected: Expected) -> bool:
    case = observation.case
    function = checker.suite.spec.functions[case.function]
    judgement, nearest = judge_nearest(function, case, expected, observation.output)
    return not judgement.mismatch and (nearest is expected or nearest.conclusive)


def _form(case: Case, name: str) -> list[object]:
    return [(array.shape, array.dtype) for array in arrays(case.arguments.get(name))]
