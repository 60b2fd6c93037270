"""From a vector plugin's wrong numbers to their cause."""

from collections.abc import Sequence

import numpy as np

from harness.spec import Case, Observation
from harness.trees import Floats, arrays, widened
from harness.workloads import patterns


def _first_array(case: Case) -> Floats:
    return arrays(list(case.arguments.values()))[0]


@np.errstate(all="ignore")
def diagnose(observations: Sequence[Observation]) -> str | None:
    """`observations` are of one function."""
    first = next(o for o in observations if not o.right)
    if first.output is None and not first.raised:
        return None
    ordinary = [o for o in observations if o.output is not None and not o.case.unusual]
    cause = None
    if any(not o.right for o in ordinary):
        summed = first.case.function == "dot"
        cause = _ignored_terms(ordinary) if summed else patterns.wrong_tail(ordinary, "element")
        cause = cause or _wrong_constant(ordinary) or patterns.lost_precision(ordinary)
    return cause or patterns.scope(observations, {"lengths": lambda c: len(_first_array(c))})


def _wrong_constant(ordinary: list[Observation]) -> str | None:
    telling = [o for o in ordinary if o.error > 50]
    if len(telling) < 4:
        return None
    longest = telling[-1]
    if longest.case.function == "maximum":
        c = float(longest.output.min())
        if all(patterns.explains(np.maximum(_first_array(o.case), c), o) for o in ordinary):
            return f"c is ignored: {c:.5g} is used"
    factor = float(np.nanmedian(longest.output / longest.expected.value))
    if not all(patterns.explains(factor * o.expected.value, o) for o in ordinary):
        return None
    bases = {"0.43429": ": that is base 10", "1.4427": ": that is base 2"}
    hint = bases.get(f"{factor:.5g}", "") if longest.case.function == "log" else ""
    return f"every result is {factor:.5g} times what it should be{hint}"


def _ignored_terms(ordinary: list[Observation]) -> str | None:
    # Among the running sums of a long vector, one would match by chance.
    telling = [o for o in ordinary if patterns.is_telling(o) and len(_first_array(o.case)) < 200]
    for end, order in [("last", 1), ("first", -1)]:
        dropped = []
        for observation in telling:
            a, b = widened(list(observation.case.arguments.values()))
            terms = (a * b)[::order]
            running = np.cumsum(terms) - terms
            kept = int(np.abs(running - observation.output).argmin())
            if patterns.explains(running[kept], observation):
                dropped.append((len(terms) - kept, len(terms)))
        if len(dropped) == len(telling) > 1 and any(count < total for count, total in dropped):
            return patterns.ignored_tail(dropped, "element", end)
    return None
