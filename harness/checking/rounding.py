"""Past the allowance: is the error only rounding, from cancellation or the order of operations?

When the inputs move slightly, rounding error is drawn afresh. A wrong formula's error stays where
it is, and so does that of a narrower type, whose steps are too coarse to notice the move.
"""

import math
from collections.abc import Callable
from statistics import median

import numpy as np

from harness import allowance
from harness.spec import Case, Expected, Spec
from harness.trees import Floats, Tree, arrays, leaves

# By the type's bits: many of its roundings, and far less than one of the next narrower type's.
_MOVES = {16: 2.0**-7, 32: 2.0**-20, 64: 2.0**-36}
_LARGE_MOVE = 2.0**-5
_TRIALS = 8
_REDRAWN = 0.5


def is_rounding(
    spec: Spec, case: Case, expected: Expected, output: Tree, call: Callable[[Case], Tree]
) -> bool:
    """`call` gives the plugin's output for a case like this one, or `None` if that fails."""
    wrong = [np.any(np.abs(error) > allowed) for error, allowed in _errors(output, expected)]

    def errors(got: Tree, want: Tree) -> list[Floats]:
        """Of the arrays that were wrong; none if the call failed."""
        if got is None:
            return []
        parts = _errors(got, Expected(want, expected.allowance))
        return [error for (error, _), was_wrong in zip(parts, wrong, strict=True) if was_wrong]

    first, again = errors(output, expected.value), errors(call(case), expected.value)
    # A race, or state kept between calls, changes the error too, with no move at all.
    if not again or max(map(_change, first, again)) > 0.01:
        return False

    def is_redrawn(move: float) -> bool:
        rng, trials = np.random.default_rng(0), []
        for _ in range(_TRIALS):
            moved = case.with_arguments(allowance.moved(case.arguments, move, rng))
            trials.append(errors(call(moved), spec.exact(moved)))
        return all(trials) and all(map(_is_redrawn, first, *trials))

    if is_redrawn(_MOVES[np.finfo(case.dtype).bits]):
        return True
    # Small terms that are added to a large value round alike, or vanish, after a small move too.
    reach = max(len(np.atleast_1d(array)) for array in arrays(case.arguments)) ** 0.5 / 4
    if not _is_within(output, expected, reach):
        return False
    if magnified := spec.magnified(case):
        got = call(magnified)
        return got is not None and _is_within(got, spec.expect(magnified), reach)
    return is_redrawn(_LARGE_MOVE)


def lost_digits(case: Case, expected: Expected, output: Tree) -> int | None:
    """How many it loses; `None` if an array keeps under a third, against its largest value."""
    if not case.dtype or np.dtype(case.dtype).kind not in "fc":
        return None
    lost, parts = 1, zip(_errors(output, expected), leaves(expected.value), strict=True)
    for (error, allowed), (_, want) in parts:
        if np.all(np.abs(error) <= allowed):
            continue
        largest = np.max(np.abs(want), where=np.isfinite(want), initial=0)
        worst, noise = np.abs(error).max(), np.max(allowed) / allowance.MARGIN
        if not (noise and worst <= largest * float(np.finfo(case.dtype).eps) ** (1 / 3)):
            return None
        lost = max(lost, round(math.log10(worst / noise)))
    return lost


def _is_within(output: Tree, expected: Expected, allowances: float) -> bool:
    parts = _errors(output, expected)
    return all(np.all(np.abs(error) <= allowances * allowed) for error, allowed in parts)


def _is_redrawn(before: Floats, *after: Floats) -> bool:
    size = median(_norm(error) for error in after) / _norm(before)
    # An error that vanishes belonged to those exact values, and is no rounding either.
    return median(_change(before, error) for error in after) >= _REDRAWN and 0.02 < size < 50


@np.errstate(all="ignore")
def _errors(output: Tree, expected: Expected) -> list[tuple[Floats, Floats]]:
    """Each array's errors and allowances. A NaN or an infinity that matches has no error."""
    found = []
    trees = map(leaves, [output, expected.value, expected.allowance])
    for (_, got), (_, want), (_, allowed) in zip(*trees, strict=True):
        same = (got == want) | (np.isnan(got) & np.isnan(want))
        error = np.where(same, 0.0, np.subtract(got, want, dtype=np.result_type(got, want, float)))
        found.append((np.where(np.isnan(error), np.inf, error), np.asarray(allowed)))
    return found


def _norm(error: Floats) -> float:
    scale = float(np.abs(error).max())  # Squares of tiny errors would vanish.
    return scale * float(np.linalg.norm(np.ravel(error / scale))) if 0 < scale < np.inf else scale


@np.errstate(all="ignore")
def _change(before: Floats, after: Floats) -> float:
    return _norm(after - before) / _norm(before)
