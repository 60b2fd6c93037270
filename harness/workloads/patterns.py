"""Patterns of error that any workload can show. Each states only what the observations do."""

from collections.abc import Callable, Mapping, Sequence
from statistics import median

import numpy as np

from harness.allowance import roundoff
from harness.spec import Case, Observation
from harness.trees import Tree, leaves

_UNEXPLAINED_SHARE = 2e-3
_CASES_TO_SHOW_A_LIMIT = 3


@np.errstate(all="ignore")
def close(output: Tree, guess: Tree, expected: Tree, allowance: Tree) -> bool:
    """Whether `guess` accounts for nearly all of the error in each array of `output`."""
    parts = ([leaf for _, leaf in leaves(tree)] for tree in (output, guess, expected, allowance))
    return all(
        np.all(
            np.abs(got - guessed) <= 2 * allowed + _UNEXPLAINED_SHARE * np.max(np.abs(got - want))
        )
        for got, guessed, want, allowed in zip(*parts, strict=True)
    )


def explains(guess: Tree, observation: Observation) -> bool:
    """Whether a faulty model's output is the observed one, and is wrong where that is wrong."""
    expected = observation.expected
    return close(observation.output, guess, expected.value, expected.allowance)


def is_telling(observation: Observation) -> bool:
    """Whether it is wrong by so much that matching it cannot be chance."""
    return 50 < observation.error < np.inf


def lost_precision(ordinary: Sequence[Observation]) -> str | None:
    """Errors on nearly every case, all of the size that a narrower type's rounding leaves."""
    for narrow, words in [("float32", "float32"), ("float16", "float16 (or TF32, or bfloat16)")]:
        unit = roundoff(narrow)
        finer = [o for o in ordinary if roundoff(o.case.dtype) < unit]
        shares = [o.error * roundoff(o.case.dtype) / unit for o in finer]
        if (
            len(finer) >= 4
            and all(o.right for o in ordinary if o not in finer)
            and sum(not o.right for o in finer) >= 0.65 * len(finer)
            and max(shares) <= 1
            and median(shares) > 3e-4
        ):
            return f"right to {narrow} precision only" + words.removeprefix(narrow)
    return None


def ignored_tail(dropped: Sequence[tuple[int, int]], thing: str, end: str = "last") -> str:
    """`dropped` has, for each failing case, how many of how many were ignored."""
    count, total = next(((k, n) for k, n in dropped if k < n), dropped[0])
    subject = f"the {end} {thing} is" if count == 1 else f"the {end} {count:,} {thing}s are"
    if len({k for k, _ in dropped}) == 1 and len({n for _, n in dropped}) > 3:
        return f"{subject} ignored"
    rule = ""
    if end == "last" and len({n for _, n in dropped}) > 1:
        blocks = [2**p for p in range(1, 17) if all(k == n % 2**p for k, n in dropped)]
        if len({n - k for k, n in dropped}) == 1:
            rule = f": those past the first {total - count:,}"
        elif len(blocks) == 1:
            rule = f": those past a multiple of {blocks[0]}"
    return f"{subject} ignored (of {total:,}{rule})"


def wrong_tail(observations: Sequence[Observation], thing: str) -> str | None:
    """For a result with one entry a row: whether only a run at the end is ever wrong."""
    dropped = []
    for observation in (o for o in observations if not o.right):
        expected = observation.expected
        fine = np.abs(observation.output - expected.value) <= expected.allowance
        rows = fine.reshape(len(fine), -1).all(axis=1)
        kept = int(rows.argmin())
        tail = observation.output[kept:]
        if rows[kept:].any() or (kept == 0 and np.ptp(tail) > 0):
            return None
        dropped.append((len(rows) - kept, len(rows)))
    return ignored_tail(dropped, thing) if any(k < n for k, n in dropped) else None


def scope(
    observations: Sequence[Observation], measures: Mapping[str, Callable[[Case], int]]
) -> str | None:
    """The one thing that separates every failing case from every passing one, if there is one."""
    # An extreme case can hide an ordinary fault, so its passing then says nothing.
    ordinary_fault = any(not o.right and not o.case.unusual for o in observations)
    right = [o.case for o in observations if o.right and not (ordinary_fault and o.case.unusual)]
    wrong = [o.case for o in observations if not o.right]
    if len(right) < 2 or not wrong:
        return None
    if all(case.unusual for case in wrong) and len(kinds := {c.unusual for c in wrong}) <= 3:
        # Unless an ordinary case of that size passed, the size may be what matters.
        ordinary = [case for case in right if not case.unusual]
        if any(
            all(f(case) <= max(map(f, ordinary), default=0) for f in measures.values())
            for case in wrong
        ):
            return f"it fails only on the cases with {' or '.join(sorted(kinds))}"
    found: list[str | None] = []
    if not {case.dtype for case in wrong} & {case.dtype for case in right}:
        found.append(f"it fails only in {wrong[0].dtype}")
    for name, measure in measures.items():
        good, bad = [measure(case) for case in right], [measure(case) for case in wrong]
        if min(bad) > max(good):
            claim = f"it is right with {name} up to {max(good):,}, and fails from {min(bad):,}"
            # A case or two may pass by luck, as where a unit is dead.
            near = sum(2 * value > max(good) for value in good)
            found.append(claim if near >= _CASES_TO_SHOW_A_LIMIT else None)
        elif max(bad) < min(good):
            found.append(
                f"it fails with {name} up to {max(bad):,}, and is right from {min(good):,}"
            )
        elif len(set(good)) == 1 and good[0] not in bad:
            found.append(f"it is right only with {name} = {good[0]:,}")
    return found[0] if len(found) == 1 and len(wrong) > 1 else None
