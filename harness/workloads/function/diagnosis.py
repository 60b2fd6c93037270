"""From a rival's wrong outcomes to what can be shown about them."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from harness import allowance, noise
from harness.prose import listed
from harness.spec import Case, Function, Observation
from harness.trees import (
    Floats,
    Position,
    Tree,
    arrays,
    distance,
    identical,
    is_numeric,
    leaves,
    map_arrays,
    same_structure,
)
from harness.workloads.function import differences
from harness.workloads.function.cases import Call
from harness.workloads.function.differences import Difference

_MOST_ARRAYS = 2
_FEWEST_CASES = 3


def diagnose(
    observations: Sequence[Observation],
    function: Function,
    outputs: Sequence[str],
    observe: Callable[[Case], Observation],
    exact: Callable[[Case], Tree],
) -> str | None:
    """`outputs` are the arguments that start as junk. `exact` gives the reference's outcome."""
    ordinary = [seen for seen in observations if not seen.case.unusual]
    wrong = [seen for seen in ordinary if not seen.right]
    wrong = wrong or [seen for seen in observations if not seen.right]
    compared = [seen for seen in wrong if seen.output is not None]
    causes = []
    if cause := _overflow(compared, observe, exact):
        causes.append(cause)
    else:
        for at, found in list(_wrong_arrays(wrong).items())[:_MOST_ARRAYS]:
            name = function.array_name(at)
            if cause := _argument(name, found, outputs) or differences.describe(name, found):
                causes.append(cause)
        if not causes and (cause := _narrow_arithmetic(compared, ordinary, observe, exact)):
            causes.append(cause)
    if causes and wrong[0].raised:
        causes[0] = f"where it does not raise, {causes[0]}"
    return "; ".join([*causes, *_sizes(ordinary)]) or None


def _wrong_arrays(wrong: Sequence[Observation]) -> dict[Position, list[Difference]]:
    found: dict[Position, list[Difference]] = {}
    for seen in wrong:
        returned = dict(leaves(seen.ill_formed if seen.output is None else seen.output))
        pairs = zip(leaves(seen.expected.value), leaves(seen.expected.allowance), strict=True)
        for (at, want), (_, allowed) in pairs:
            got = returned.get(at)
            if all(isinstance(leaf, np.ndarray | int | float | complex) for leaf in (got, want)):
                pair = Difference(seen.case, np.asarray(got), np.asarray(want), np.asarray(allowed))
                if not pair.same_shape or pair.wrong.any():
                    found.setdefault(at, []).append(pair)
    return found


def _argument(name: str, found: Sequence[Difference], outputs: Sequence[str]) -> str | None:
    before = [pair.case.arguments.get(name) for pair in found]
    if not all(isinstance(array, np.ndarray) for array in before):
        return None
    if len(found) < _FEWEST_CASES or not all(pair.same_shape for pair in found):
        return None
    pairs = list(zip(found, map(np.asarray, before), strict=True))
    if all(identical(pair.got, old) for pair, old in pairs):
        return f"it leaves {name} as it was, where the reference works in place"
    if name not in outputs:
        return None
    if all(not distance(pair.got, old)[pair.wrong].any() for pair, old in pairs):
        where = differences.location(name, found)
        return f"it leaves part of {name} unwritten" + (f", so {where}" if where else "")
    if pairs[0][1].dtype.kind != "b":
        sums = (
            pair.is_explained_by(np.where(pair.wrong, pair.want + old, pair.want))
            for pair, old in pairs
        )
        if all(sums):
            return f"it adds to what {name} held, where the reference overwrites that"
    return None


def _overflow(
    wrong: Sequence[Observation],
    observe: Callable[[Case], Observation],
    exact: Callable[[Case], Tree],
) -> str | None:
    """Whether it is right on the same whole numbers in a wider type."""

    def is_narrow(array: Floats) -> bool:
        return array.dtype.kind in "iu" and array.dtype != np.int64

    tried = [wrong[0], wrong[len(wrong) // 2], wrong[-1]] if wrong else []
    for seen in tried:
        arguments = seen.case.arguments
        narrow = {k: a.dtype for k, v in arguments.items() for a in arrays(v) if is_narrow(a)}
        if not narrow:
            return None
        wider = map_arrays(lambda a: a.astype(np.int64) if is_narrow(a) else a, arguments)
        case = seen.case.with_arguments(wider)
        if not (_agrees(exact(case), seen) and observe(case).right):
            return None
    if not tried:
        return None
    types = listed(dict.fromkeys(dtype.name for dtype in narrow.values()))
    return f"an integer overflow: it is right with {listed(narrow)} as int64, and not as {types}"


def _narrow_arithmetic(
    wrong: Sequence[Observation],
    ordinary: Sequence[Observation],
    observe: Callable[[Case], Observation],
    exact: Callable[[Case], Tree],
) -> str | None:
    for narrow in ("float32", "float16"):
        unit = allowance.roundoff(narrow)
        finer = [seen for seen in wrong if allowance.roundoff(seen.case.dtype) < unit]
        if len(finer) < max(4, len(ordinary) / 2) or len(finer) < len(wrong):
            continue
        errors = [seen.error * allowance.roundoff(seen.case.dtype) / unit for seen in finer]
        if not (3e-4 < np.median(errors) < 1 and np.mean(np.array(errors) <= 1) >= 0.75):
            continue

        def rounded(tree: Tree, narrow: str = narrow) -> Tree:
            return noise.map_floats(lambda a: _rounded(a, narrow), tree)

        outputs = [seen.output for seen in finer]
        if identical(rounded(outputs), outputs) and not _are_whole(outputs):
            return f"right to {narrow} precision only: every result is a {narrow} value"
        on_rounded = ((s, exact(s.case.with_arguments(rounded(s.case.arguments)))) for s in finer)
        if all(_is_near(seen, value) for seen, value in on_rounded):
            return f"right to {narrow} precision only: it rounds its inputs to {narrow}"
        move = unit**0.5
        if sum(_is_redrawn(seen, move, observe) for seen in finer[-5:]) >= 3:
            like = "float32" if narrow == "float32" else "float16 or TF32"
            return f"its errors are those of rounding to {like}"
    return None


def _are_whole(tree: Tree) -> bool:
    return identical(noise.map_floats(np.round, tree), tree)


def _rounded(array: Floats, narrow: str) -> Floats:
    if np.iscomplexobj(array):
        return np.asarray(
            _rounded(array.real, narrow) + 1j * _rounded(array.imag, narrow), array.dtype
        )
    with np.errstate(over="ignore"):
        return array.astype(narrow).astype(array.dtype)


def _is_redrawn(seen: Observation, move: float, observe: Callable[[Case], Observation]) -> bool:
    """Whether a move that the narrow type can see changes the error. A formula's would stay."""
    again = observe(seen.case.with_arguments(noise.moved(seen.case.arguments, move, 0)))
    later = _wrong_arrays([again])
    for at, (before,) in _wrong_arrays([seen]).items():
        after = later.get(at, [None])[0]
        if after and after.same_shape and after.got.shape == before.got.shape:
            old, new = (np.nan_to_num(pair.got - pair.want * 1.0) for pair in (before, after))
            return bool(np.linalg.norm(new - old) > 0.5 * np.linalg.norm(old))
    return False


def _agrees(value: Tree, seen: Observation) -> bool:
    """Whether another outcome of the reference's is the expected one."""
    return _within(value, seen.expected.value, seen.expected.allowance)


def _is_near(seen: Observation, value: Tree) -> bool:
    return _within(seen.output, value, seen.expected.allowance)


def _within(one: Tree, other: Tree, allowances: Tree) -> bool:
    if not (same_structure(one, other) and same_structure(other, one)):
        return False
    parts = zip(leaves(one), leaves(other), leaves(allowances), strict=True)
    return all(
        np.all(distance(np.asarray(a), np.asarray(b)) <= allowed)
        for (_, a), (_, b), (_, allowed) in parts
        if is_numeric(a)
    )


def _sizes(observations: Sequence[Observation]) -> Iterator[str]:
    """What separates the sizes that fail from those that pass, if anything does."""
    sized = [(s.case.n, s.right) for s in observations if isinstance(s.case, Call) and s.case.n]
    right, wrong = ({n for n, passed in sized if passed is wanted} for wanted in (True, False))
    if len(right) < 3 or not wrong:
        return
    if min(wrong) > max(right):
        yield f"it is right with n up to {max(right):,}, and fails from {min(wrong):,}"
    elif max(wrong) < min(right):
        yield f"it fails with n up to {max(wrong):,}, and is right from {min(right):,}"
    else:
        for block in (2, 4, 8, 16, 32):
            if len(wrong) > 3 and all((n % block == 0) is passed for n, passed in sized):
                yield f"it is right only where n is a multiple of {block}"
            elif len(wrong) > 3 and all((n % block > 0) is passed for n, passed in sized):
                yield f"it fails only where n is a multiple of {block}"
