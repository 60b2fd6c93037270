"""One output against the reference: its form first, then its values."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.calling.messages import NotAnArray
from harness.prose import whole_number
from harness.spec import Case, Expected, Function
from harness.trees import (
    Floats,
    Position,
    Tree,
    distance,
    identical,
    is_inexact,
    is_numeric,
    leaves,
)

_KINDS = {"b": "boolean", "f": "floating-point", "c": "complex"} | dict.fromkeys("iuO", "integer")
_DIGITS = {16: 5, 32: 9}
"""By a type's bits: enough to tell any two of its values apart."""

_NEGLIGIBLE = 1e-37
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
    gross: bool = False
    """Whether so many values are so far off that no better measured allowance could pass."""


def judge(function: Function, case: Case, expected: Expected, output: Tree) -> Judgement:
    return judge_nearest(function, case, expected, output)[0]


def judge_nearest(
    function: Function, case: Case, expected: Expected, output: Tree
) -> tuple[Judgement, Expected]:
    """Against the right answer that it is nearest to, if there are two."""
    nearest = latest = _judge(function, case, expected, output), expected
    measured = False
    while (alternative := latest[1].alternative) and latest[0].well_formed:
        if latest[0].error <= _DOUBTFUL or (measured and latest[0].gross):
            break
        other = alternative()
        measured = other.value is latest[1].value  # The same answer, with a better allowance.
        latest = _judge(function, case, other, output), other
        # A wrong output is about as far from both, and is then shown beside the first.
        if measured or latest[0].error < nearest[0].error * (0.5 if latest[0].mismatch else 1):
            nearest = latest
    return nearest


def _judge(function: Function, case: Case, expected: Expected, output: Tree) -> Judgement:
    if not function.strict and identical(output, expected.value):
        return Judgement()
    if flaw := structure_mismatch(function, case.dtype, expected.value, output):
        return Judgement(np.inf, flaw, well_formed=False)
    arrays = zip(leaves(expected.value), leaves(expected.allowance), leaves(output), strict=True)
    judgements = [
        _judge_array(function.array_name(at), case, np.asarray(want), allowed, np.asarray(got))
        for (at, want), (_, allowed), (_, got) in arrays
        if is_numeric(want)
    ]
    return max(judgements, key=lambda judgement: judgement.error, default=Judgement())


def structure_mismatch(
    function: Function, dtype: str, want: Tree, got: Tree, at: Position = ()
) -> str:
    """What is wrong with the nesting, the shapes or the dtype; empty if nothing is."""
    name, rule = function.array_name(at), f"; it must return {function.returns}"
    if not function.strict:
        rule = ", unlike the reference's"
    if isinstance(want, dict):
        if not isinstance(got, dict):
            return _is_not(function, name, got, want)
        if strangers := got.keys() ^ want.keys():
            key = min(strangers, key=repr)
            return f"{name} {'has' if key in got else 'lacks'} the key {key!r}{rule}"
        parts = [(want[key], got[key], (*at, key)) for key in want]
    elif isinstance(want, list | tuple):
        if not isinstance(got, list | tuple):
            return _is_not(function, name, got, want)
        if len(got) != len(want):
            return f"{name} has {len(got)} items, not {len(want)}{rule if function.strict else ''}"
        parts = [(*pair, (*at, index)) for index, pair in enumerate(zip(want, got, strict=True))]
    else:
        return _leaf_mismatch(function, name, dtype, want, got)
    return next(filter(None, (structure_mismatch(function, dtype, *part) for part in parts)), "")


def _leaf_mismatch(function: Function, name: str, dtype: str, want: Any, got: Any) -> str:
    if isinstance(want, str) and isinstance(got, str):
        return "" if got == want else f"{name} is {got[:80]!r}, expected {want[:80]!r}"
    if not is_numeric(want):
        return "" if got is want else _is_not(function, name, got, want)
    if type(got) is float and not np.ndim(want) and function.strict:
        return ""
    if not isinstance(got, np.ndarray if function.strict else np.ndarray | int | float | complex):
        return _is_not(function, name, got, want)
    if np.shape(got) != np.shape(want):
        rule = f"; it must return {function.returns}" if function.strict else ""
        return f"{name} has shape {np.shape(got)}, not {np.shape(want)}{rule}"
    ours, theirs = np.asarray(got).dtype, np.asarray(want).dtype
    if function.strict and ours != dtype:
        return f"{name} is {ours}; it must keep the dtype that it was given, {dtype}"
    if not function.strict and _KINDS[ours.kind] != _KINDS[theirs.kind]:
        return f"{name} is {ours}, and the reference's is {_KINDS[theirs.kind]}"
    return ""


def _is_not(function: Function, name: str, got: Tree, want: Tree) -> str:
    if function.strict:
        return f"{name} is {_kind(got)}; it must return {function.returns}"
    return f"{name} is {_kind(got)}, and the reference's is {_kind(want)}"


def _kind(value: Tree) -> str:
    if isinstance(value, NotAnArray):
        return value.description
    if isinstance(value, np.ndarray):
        return f"an array of shape {value.shape}"
    if type(value) is int:
        return "an integer"
    return "None" if value is None else f"a {type(value).__name__}"


@np.errstate(all="ignore")
def _judge_array(
    name: str, case: Case, want: Floats, allowed: Floats | float, got: Floats
) -> Judgement:
    # Nearly always this is all that is needed.
    if is_inexact(want) and (error := float((np.abs(got - want) / allowed).max(initial=0.0))) <= 1:
        return Judgement(error)
    gaps = distance(got, want)
    shares = np.where((gaps == 0) | np.isinf(allowed), 0.0, gaps / allowed)
    if (error := float(shares.max(initial=0.0))) <= 1:
        return Judgement(error)
    worst = np.unravel_index(shares.argmax(), shares.shape)
    index = f"[{', '.join(map(str, worst))}]" if worst else ""

    def shown(array: Floats) -> str:
        if not is_inexact(array):
            return str(array[worst]) if array.dtype != object else whole_number(array[worst])
        bits = np.finfo(got.dtype if is_inexact(got) else array.dtype).bits
        return f"{array[worst]:.{_DIGITS.get(bits, 17)}g}"

    mismatch = f"{name}{index} is {shown(got)}, expected {shown(want)}"
    margin = np.broadcast_to(allowed, want.shape)[worst]
    if margin > _NEGLIGIBLE or (margin and want[worst]):
        mismatch += f" ± {margin:.1g}"
    key, first = next(iter(case.arguments.items()), ("", None))
    if isinstance(first, np.ndarray) and first.shape == want.shape and key != name:
        mismatch += f", for {key}{index} = {shown(first)}"
    if shares.size > 1:
        mismatch += f" ({np.count_nonzero(shares > 1):,} of {shares.size:,} values off)"
    gross = np.count_nonzero(shares > 100) >= max(20, shares.size / 10)
    return Judgement(error, mismatch, name, gross=bool(gross))
