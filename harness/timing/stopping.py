"""Whether the samples so far answer the question, and how long to go on if they do not."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from harness.checking.suite import Suite
from harness.results import statistics
from harness.results.records import Row, Status
from harness.results.statistics import Estimate
from harness.timing.measurement import Measurement

# How many budgets a gate may take while an interval straddles its threshold.
_BUDGETS_FOR_A_GATE = 4
# By default an interval may be this share of the difference that it shows, within these bounds.
_SHARE_OF_THE_DIFFERENCE, _NARROWEST, _WIDEST = 0.3, 0.03, 0.25
# As logarithms of a speed-up, and of its change from round to round.
_FAR_APART, _STEADY = math.log(1.5), 0.03
_ROUNDS_TO_JUDGE = 4


@dataclass(frozen=True)
class Assessment:
    settled: bool
    budget: float


def assess(
    suite: Suite, by_problem: Sequence[Sequence[Measurement]], baseline: str | None
) -> Assessment:
    options, times, speedups = suite.options, list[Estimate](), list[Estimate]()
    for problem, measurements in zip(suite.problems, by_problem, strict=True):
        rows = {
            m.name: Row(
                m.name, Status.RIGHT, phases=m.phases, samples=m.samples, stopped_adaptively=True
            )
            for m in measurements
            if m.running
        }
        if baseline and baseline in rows and len(rows) > 1:
            steps, theirs = suite.case(problem).steps, rows.pop(baseline)
            speedups += [statistics.speedup(row, theirs, steps) for row in rows.values()]
        else:
            times += map(statistics.step_time, rows.values())
    if not options.has_gate:
        if options.precision is None:
            settled = all(map(_is_precise_enough, speedups)) and all(
                t.margin <= _WIDEST / 2 for t in times
            )
            # On a noisy machine, knowing who wins and roughly by how much is worth less patience.
            decided = bool(speedups) and all(map(_winner_is_known, speedups))
            return Assessment(settled, options.budget / 2 if decided else options.budget)
        settled = all(estimate.margin <= options.precision for estimate in times + speedups)
        return Assessment(settled, options.budget)
    bounds = [] if options.at_least is None else [options.at_least]
    if options.threshold is not None:
        bounds.append(1 / (1 + options.threshold))
    straddles = any(ratio.low <= bound <= ratio.high for ratio in speedups for bound in bounds)
    return Assessment(not straddles, options.budget * _BUDGETS_FOR_A_GATE)


def rounds_suffice(measurements: Sequence[Measurement], baseline: str | None, process: int) -> bool:
    """Whether each is so steadily far from the baseline that more rounds would add little."""
    logs = {
        m.name: [math.log(statistics.step_seconds(sample)) for sample in m.samples_of(process)]
        for m in measurements
        if m.running
    }
    theirs = logs.pop(baseline or "", [])
    if not logs or len(theirs) < _ROUNDS_TO_JUDGE:
        return False
    for ours in logs.values():
        gaps = [own - other for own, other in zip(ours, theirs, strict=False)]
        typical = median(gaps)
        if abs(typical) < _FAR_APART or median(abs(gap - typical) for gap in gaps) > _STEADY:
            return False
    return True


def _winner_is_known(speedup: Estimate) -> bool:
    return math.log1p(speedup.margin) <= abs(math.log(speedup.value)) / 2


def _is_precise_enough(speedup: Estimate) -> bool:
    """Nobody needs "about 300x slower" to 2%."""
    wanted = _SHARE_OF_THE_DIFFERENCE * abs(math.log(speedup.value))
    return speedup.margin <= min(max(wanted, _NARROWEST), _WIDEST)
