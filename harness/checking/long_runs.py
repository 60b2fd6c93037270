"""A problem's whole run in one call, held to the same plugin's short calls.

The reference would take too long over it, and the short calls have been checked.
"""

import math

import numpy as np

from harness import allowance
from harness.calling.messages import Request, StoppedError
from harness.checking.checker import Checker
from harness.checking.judging import judge, structure_mismatch
from harness.results.records import Status
from harness.spec import Case, Expected
from harness.trees import Floats, Tree, arrays, identical, largest_difference, map_arrays

_MOST_SHORT_CALLS = 200
# Sizes of disturbance to try. If the long call crossed a threshold by chance, one of them will too.
_ROUNDINGS_TO_FIND_A_JUMP = [1, 8, 64, 64]


def check_long_run(checker: Checker, case: Case, slot: int, checked_steps: int) -> bool:
    """Whether the run could be judged: in a chaotic one, honest rounding changes everything."""
    length = max(checked_steps, math.ceil(case.steps / _MOST_SHORT_CALLS))
    function = checker.suite.spec.functions[case.function]
    start = case.arguments[function.fed_back or ""]
    checker.current = case
    whole = _in_calls_of(case.steps, checker, case, slot)
    pieces = _in_calls_of(length, checker, case, slot)
    if identical(whole, pieces):
        return True
    rng = np.random.default_rng(0)
    for roundings in [1] if case.smooth else _ROUNDINGS_TO_FIND_A_JUMP:
        disturbed = _in_calls_of(length, checker, case, slot, rng, roundings)
        allowances = _allowances(pieces, disturbed, case.dtype)
        if not (mismatch := judge(function, case, Expected(pieces, allowances), whole).mismatch):
            break
    else:
        raise StoppedError(
            Status.WRONG,
            f"one call of {case.steps:,} steps differs from its own calls of {length:,}: "
            + mismatch,
        )
    widest = max(float(np.max(allowed)) for allowed in arrays(allowances))
    return widest <= 0.1 * largest_difference(pieces, start)


def _allowances(end: Tree, disturbed: Tree, dtype: str) -> Tree:
    """One disturbed run measures an array's noise, but not each element's."""
    noise = iter(map(largest_difference, arrays(end), arrays(disturbed)))
    return map_arrays(lambda array: allowance.from_noise(array, next(noise), dtype), end)


def _in_calls_of(
    length: int,
    checker: Checker,
    case: Case,
    slot: int,
    rng: np.random.Generator | None = None,
    roundings: int = 1,
) -> Tree:
    """The end of the run. `rng` disturbs it between calls, by the rounding of so many steps."""
    function = checker.suite.spec.functions[case.function]
    carried = function.fed_back or ""
    value = case.arguments[carried]

    def disturb(array: Floats) -> Floats:
        assert rng
        size = allowance.roundoff(case.dtype) * 2 * roundings * length**0.5 * np.abs(array).max()
        return np.asarray(array + size * rng.standard_normal(array.shape), array.dtype)

    for done in range(0, case.steps, length):
        replacing = case.with_steps(min(length, case.steps - done)).steps_argument
        replacing[carried] = map_arrays(disturb, value) if rng else value
        request = Request(replacing, audit=False, resume=done > 0)
        (value,) = checker.session.call(slot, request).outputs
        if flaw := structure_mismatch(function, case.dtype, case.arguments[carried], value):
            raise StoppedError(Status.WRONG, flaw)
    return value
