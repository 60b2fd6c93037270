"""Past the allowance: is the error only rounding, from cancellation or the order of operations?

When the inputs move slightly, rounding error is drawn afresh. A wrong formula's error stays where
it is, and so does that of a narrower type, whose steps are too coarse to notice the move.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import median
from typing import TypeAlias

import numpy as np

from harness import allowance, noise
from harness.spec import Case, Expected, Spec
from harness.trees import (
    Floats,
    Tree,
    arrays,
    distance,
    is_inexact,
    is_numeric,
    leaves,
    same_structure,
)

Caller: TypeAlias = Callable[[Case, Tree], Tree]
"""Gives the plugin's output for a case if it is shaped as the tree, and otherwise `None`."""

# The relative change to the inputs, by the type's bits. A narrower type would not notice it.
_MOVES = {16: 2.0**-7, 32: 2.0**-20, 64: 2.0**-36}
_LARGE_MOVE = 2.0**-5
# An error that changes by this share of itself counts as a different one.
_CHANGED = 0.5
# The fewer elements an error lies in, the likelier it is to recur or to vanish by chance.
_TRIALS_FOR_FEW, _TRIALS, _TRIALS_FOR_MANY = 40, 8, 2
_FEW, _MANY = 8, 200


@dataclass(frozen=True)
class _Errors:
    """Of one array."""

    signed: Floats
    allowed: Floats
    want: Floats

    def within(self, allowances: float = 1.0) -> bool:
        return bool(np.all(np.abs(self.signed) <= allowances * self.allowed))


def lost_digits(case: Case, expected: Expected, output: Tree) -> int | None:
    """How many it loses; `None` if under a third of them are right, which is no rounding."""
    lost = 0
    for errors in (errors for errors in _errors(output, expected) if not errors.within()):
        if not is_inexact(errors.want):
            return None
        worst = np.max(np.abs(errors.signed), where=np.isfinite(errors.allowed), initial=0)
        widest = np.max(errors.allowed, where=np.isfinite(errors.allowed), initial=0)
        largest, unit = noise.largest(errors.want), allowance.roundoff(case.dtype)
        if largest <= widest:  # It is all zeros, which have no digits of their own.
            largest = noise.largest(case.arguments)
            widest = max(widest, allowance.MARGIN * unit * largest)
        if not (widest and worst <= largest * (2 * unit) ** (1 / 3)):
            return None
        if worst > widest:
            lost = max(lost, round(math.log10(allowance.MARGIN * worst / widest)))
    return lost


def loses_no_more(case: Case, expected: Expected, output: Tree, known_digits: int) -> bool:
    """Whether its error is about as small as one that has been shown to be rounding."""
    digits = lost_digits(case, expected, output)
    return digits is not None and digits <= known_digits + 1


def is_rounding(spec: Spec, case: Case, expected: Expected, output: Tree, call: Caller) -> bool:
    first = _errors(output, expected)
    wrong = [index for index, errors in enumerate(first) if not errors.within()]
    if (repeated := call(case, output)) is None:
        return False
    again = _errors(repeated, expected)
    # A race, or state kept between calls, changes the error too, with no move at all.
    if max(_change(first[index].signed, again[index].signed) for index in wrong) > 0.01:
        return False
    if not noise.has_movable_array(case.arguments) and arrays(case.arguments):
        # Nothing can be moved, so only the error's size speaks for it.
        return all(errors.within(allowance.roundoff(case.dtype) ** -0.2) for errors in first)

    def error_changes(move: float) -> bool:
        spread = min(_spread(first[index].signed) for index in wrong)
        count = (
            _TRIALS_FOR_FEW if spread <= _FEW else _TRIALS_FOR_MANY if spread > _MANY else _TRIALS
        )
        trials = []
        for trial in _trials(spec, case, expected.value, move, count, call):
            if trial is None:
                return False
            trials.append(trial)
            verdicts = (_differs(first[i].signed, [t[i] for t in trials]) for i in wrong)
            if len(trials) >= min(count, _TRIALS) and all(verdicts):
                return True
        return False

    if error_changes(_MOVES[np.finfo(case.dtype).bits]):
        return True
    # Small terms that are added to a large value round alike, or vanish, after a small move too.
    reach = max((len(np.atleast_1d(a)) for a in arrays(case.arguments)), default=0) ** 0.5 / 4
    if not all(errors.within(reach) for errors in first):
        return False
    if magnified := spec.magnified(case):
        got = call(magnified, output)
        return got is not None and all(
            e.within(reach) for e in _errors(got, spec.expect(magnified))
        )
    return error_changes(_LARGE_MOVE)


def _trials(
    spec: Spec, case: Case, form: Tree, move: float, count: int, call: Caller
) -> Iterator[list[Floats] | None]:
    """Each array's errors on moved inputs; `None` where the plugin failed on them."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        moved = case.with_arguments(noise.moved(case.arguments, move, int(rng.integers(2**63))))
        if (want := spec.exact(moved)) is None or not same_structure(want, form):
            continue  # The move broke a precondition, or changed a length.
        got = call(moved, want)
        yield None if got is None else [_signed(g, w) for g, w in _pairs(got, want)]


def _differs(before: Floats, after: list[Floats]) -> bool:
    # An error that vanishes belonged to those exact values, and is no rounding either.
    if _spread(before) > _FEW:
        size = median(map(_norm, after)) / _norm(before)
        return median(_change(before, error) for error in after) >= _CHANGED and 0.02 < size < 50
    changed = [error for error in after if _change(before, error) >= _CHANGED]
    alike = [error for error in after if 0.02 < _norm(error) / _norm(before) < 50]
    return len(changed) >= max(2, len(after) / 8) and len(alike) >= 2


def _errors(output: Tree, expected: Expected) -> list[_Errors]:
    pairs = zip(leaves(expected.value), leaves(expected.allowance), strict=True)
    allowances = [np.asarray(allowed) for (_, want), (_, allowed) in pairs if is_numeric(want)]
    return [
        _Errors(np.where(np.isinf(allowed), 0.0, _signed(got, want)), allowed, want)
        for (got, want), allowed in zip(_pairs(output, expected.value), allowances, strict=True)
    ]


def _pairs(output: Tree, value: Tree) -> Iterator[tuple[Floats, Floats]]:
    for (_, got), (_, want) in zip(leaves(output), leaves(value), strict=True):
        if is_numeric(want):
            yield np.asarray(got), np.asarray(want)


@np.errstate(all="ignore")
def _signed(got: Floats, want: Floats) -> Floats:
    """A NaN or an infinity that matches has no error."""
    gaps = distance(got, want)
    if not is_inexact(want):
        return gaps
    signed = np.subtract(got, want, dtype=np.result_type(got, want, float))
    return np.where((gaps > 0) & np.isfinite(gaps), signed, gaps)


def _spread(error: Floats) -> int:
    """How many elements hold most of an error."""
    return int(np.count_nonzero(np.abs(error) >= 0.1 * np.abs(error).max()))


def _norm(error: Floats) -> float:
    scale = float(np.abs(error).max())  # Squares of tiny errors would vanish.
    return scale * float(np.linalg.norm(np.ravel(error / scale))) if 0 < scale < np.inf else scale


@np.errstate(all="ignore")
def _change(before: Floats, after: Floats) -> float:
    return _norm(after - before) / _norm(before)
