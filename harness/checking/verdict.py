"""One output against the reference: its form first, then its values."""

from dataclasses import dataclass

import numpy as np

from harness.running.messages import Foreign
from harness.spec import Case, Expected, Function
from harness.trees import Floats, Position, Tree, leaves


@dataclass(frozen=True)
class Verdict:
    error: float = 0.0
    """The largest error, as a share of the allowance; infinite for an unexpected NaN."""
    mismatch: str = ""
    array: str | None = None
    well_formed: bool = True


def judge(function: Function, case: Case, expected: Expected, output: Tree) -> Verdict:
    if flaw := _flaw_of_form(function, case.dtype, expected.value, output, ()):
        return Verdict(np.inf, flaw, well_formed=False)
    arrays = zip(leaves(expected.value), leaves(expected.allowance), leaves(output), strict=True)
    verdicts = [
        _judge_array(
            function.array_name(position), case, np.asarray(want), allowed, np.asarray(got)
        )
        for (position, want), (_, allowed), (_, got) in arrays
    ]
    return max(verdicts, key=lambda verdict: verdict.error)


def _flaw_of_form(function: Function, dtype: str, want: Tree, got: Tree, at: Position) -> str:
    name = function.array_name(at)
    if isinstance(want, list | tuple):
        if not isinstance(got, list | tuple):
            return f"{name} is {_kind(got)}; it must return {function.returns}"
        if len(got) != len(want):
            return (
                f"{name} has {len(got)} items, not {len(want)}; it must return {function.returns}"
            )
        flaws = (
            _flaw_of_form(function, dtype, *pair, (*at, index))
            for index, pair in enumerate(zip(want, got, strict=True))
        )
        return next(filter(None, flaws), "")
    if type(got) is float and not np.ndim(want):
        return ""
    if not isinstance(got, np.ndarray):
        return f"{name} is {_kind(got)}; it must return {function.returns}"
    if got.shape != np.shape(want):
        return (
            f"{name} has shape {got.shape}, not {np.shape(want)}; it must return {function.returns}"
        )
    if got.dtype != dtype:
        return f"{name} is {got.dtype}; it must keep the dtype that it was given, {dtype}"
    return ""


def _kind(value: Tree) -> str:
    if isinstance(value, Foreign):
        return value.description
    return f"an array of shape {value.shape}" if isinstance(value, np.ndarray) else "a float"


@np.errstate(all="ignore")
def _judge_array(
    name: str, case: Case, want: Floats, allowed: Floats | float, got: Floats
) -> Verdict:
    same = (got == want) | (np.isnan(got) & np.isnan(want))
    shares = np.where(same, 0.0, np.abs(got - want) / allowed)
    shares = np.where(np.isnan(shares), np.inf, shares)
    error = float(shares.max(initial=0.0))
    if error <= 1:
        return Verdict(error)
    worst = np.unravel_index(shares.argmax(), shares.shape)
    index = f"[{', '.join(map(str, worst))}]" if worst else ""
    digits = 9 if got.dtype == np.float32 else 17
    margin = np.broadcast_to(allowed, want.shape)[worst]
    mismatch = f"{name}{index} is {got[worst]:.{digits}g}, expected {want[worst]:.{digits}g}"
    mismatch += f" ± {margin:.1g}" * bool(margin)
    key, first = next(iter(case.arguments.items()))
    if isinstance(first, np.ndarray) and first.shape == want.shape:
        mismatch += f", for {key}{index} = {first[worst]:.{digits}g}"
    if shares.size > 1:
        mismatch += f" ({np.count_nonzero(shares > 1):,} of {shares.size:,} values off)"
    return Verdict(error, mismatch, name)
