"""One output against the reference: its form first, then its values."""

from dataclasses import dataclass

import numpy as np

from harness.calling.messages import NotAnArray
from harness.spec import Case, Expected, Function
from harness.trees import Floats, Position, Tree, leaves

# Honest code seldom uses more of its allowance than this.
_DOUBTFUL = 0.5


@dataclass(frozen=True)
class Judgement:
    error: float = 0.0
    """The largest error, as a share of the allowance; infinite for an unexpected NaN."""
    mismatch: str = ""
    """Empty if the output is right."""
    array: str | None = None
    well_formed: bool = True


def judge(function: Function, case: Case, expected: Expected, output: Tree) -> Judgement:
    return judge_nearest(function, case, expected, output)[0]


def judge_nearest(
    function: Function, case: Case, expected: Expected, output: Tree
) -> tuple[Judgement, Expected]:
    """Against the right answer that it is nearest to, if there are two."""
    judgement = _judge(function, case, expected, output)
    if expected.alternative and judgement.well_formed and judgement.error > _DOUBTFUL:
        other = judge_nearest(function, case, expected.alternative(), output)
        # A wrong output is about as far from both, and is then shown beside the first.
        if other[0].error < judgement.error * (0.5 if other[0].mismatch else 1):
            return other
    return judgement, expected


def _judge(function: Function, case: Case, expected: Expected, output: Tree) -> Judgement:
    if flaw := flaw_of_form(function, case.dtype, expected.value, output):
        return Judgement(np.inf, flaw, well_formed=False)
    arrays = zip(leaves(expected.value), leaves(expected.allowance), leaves(output), strict=True)
    judgements = [
        _judge_array(function.array_name(at), case, np.asarray(want), allowed, np.asarray(got))
        for (at, want), (_, allowed), (_, got) in arrays
    ]
    return max(judgements, key=lambda judgement: judgement.error)


def flaw_of_form(function: Function, dtype: str, want: Tree, got: Tree, at: Position = ()) -> str:
    """What is wrong with the nesting, the shapes or the dtype; empty if nothing is."""
    name, rule = function.array_name(at), f"it must return {function.returns}"
    if isinstance(want, list | tuple):
        if not isinstance(got, list | tuple):
            return f"{name} is {_kind(got)}; {rule}"
        if len(got) != len(want):
            return f"{name} has {len(got)} items, not {len(want)}; {rule}"
        flaws = (
            flaw_of_form(function, dtype, *pair, (*at, index))
            for index, pair in enumerate(zip(want, got, strict=True))
        )
        return next(filter(None, flaws), "")
    if type(got) is float and not np.ndim(want):
        return ""
    if not isinstance(got, np.ndarray):
        return f"{name} is {_kind(got)}; {rule}"
    if got.shape != np.shape(want):
        return f"{name} has shape {got.shape}, not {np.shape(want)}; {rule}"
    if got.dtype != dtype:
        return f"{name} is {got.dtype}; it must keep the dtype that it was given, {dtype}"
    return ""


def _kind(value: Tree) -> str:
    if isinstance(value, NotAnArray):
        return value.description
    if isinstance(value, np.ndarray):
        return f"an array of shape {value.shape}"
    return "None" if value is None else f"a {type(value).__name__}"


@np.errstate(all="ignore")
def _judge_array(
    name: str, case: Case, want: Floats, allowed: Floats | float, got: Floats
) -> Judgement:
    shares = np.abs(got - want) / allowed
    if (error := float(shares.max(initial=0.0))) <= 1:
        return Judgement(error)
    same = (got == want) | (np.isnan(got) & np.isnan(want))
    shares = np.where(same, 0.0, np.where(np.isnan(shares), np.inf, shares))
    if (error := float(shares.max())) <= 1:
        return Judgement(error)
    worst = np.unravel_index(shares.argmax(), shares.shape)
    index = f"[{', '.join(map(str, worst))}]" if worst else ""
    digits = 9 if got.dtype == np.float32 else 17
    mismatch = f"{name}{index} is {got[worst]:.{digits}g}, expected {want[worst]:.{digits}g}"
    if margin := np.broadcast_to(allowed, want.shape)[worst]:
        mismatch += f" ± {margin:.1g}"
    key, first = next(iter(case.arguments.items()), ("", None))
    if isinstance(first, np.ndarray) and first.shape == want.shape:
        mismatch += f", for {key}{index} = {first[worst]:.{digits}g}"
    if shares.size > 1:
        mismatch += f" ({np.count_nonzero(shares > 1):,} of {shares.size:,} values off)"
    return Judgement(error, mismatch, name)
