"""Did it get slower? One test, for rows timed side by side and for saved runs."""

import json
from dataclasses import dataclass

from harness.errors import UsageError
from harness.results.records import Comparison, Results, Row
from harness.results.statistics import Estimate, speedup_across_runs, summarise


@dataclass(frozen=True)
class Change:
    name: str
    problem: str
    verdict: str
    regressed: bool
    slowdown: Estimate | None = None
    """New time over old time."""


def judge(name: str, problem: str, speedup: Estimate, threshold: float) -> Change:
    """A regression is a slowdown past the threshold whose interval excludes no change."""
    slowdown = speedup.inverse()
    if not slowdown.clear:
        return Change(name, problem, "no clear difference", False, slowdown)
    if slowdown.value > 1 + threshold:
        return Change(name, problem, "slower, past the threshold", True, slowdown)
    verdict = "faster" if slowdown.value < 1 else "slower, within the threshold"
    return Change(name, problem, verdict, False, slowdown)


def against_baseline(results: Results, threshold: float) -> list[Change]:
    changes = []
    for comparison in results.comparisons:
        summaries, problem = summarise(results, comparison), _title(comparison)
        for row in comparison.rows:
            summary = summaries.get(row.name)
            if summary and summary.speedup:
                changes.append(judge(row.name, problem, summary.speedup, threshold))
            elif not summary and not row.status.absent:
                changes.append(Change(row.name, problem, _untimed(row), True))
    return changes


def between_runs(old: Results, new: Results, threshold: float) -> list[Change]:
    """One change for each row that was right in `old`, and each that fails only in `new`."""
    current = {_identity(comparison): comparison for comparison in new.comparisons}
    if not any(_identity(comparison) in current for comparison in old.comparisons):
        raise UsageError("The two runs have no problem in common; repeat the old run's command.")
    changes = []
    for before in old.comparisons:
        after, problem = current.get(_identity(before)), _title(before)
        if after:
            _require_same_hardware(before, after)
        for row in before.rows:
            if row.status.agrees:
                changes.append(_change(row, after and after.row(row.name), problem, threshold))
        for row in after.rows if after else []:
            if row.status.failed and not before.row(row.name):
                changes.append(Change(row.name, problem, f"new, and {row.status}", True))
    if not changes:
        raise UsageError("Nothing was right in the old run, so there is nothing to compare with.")
    return changes


def _change(old: Row, new: Row | None, problem: str, threshold: float) -> Change:
    if new is None or new.status.absent:
        return Change(old.name, problem, "missing", True)
    if new.status.failed or (old.samples and not new.samples):
        return Change(old.name, problem, _untimed(new), True)
    if not old.samples:
        return Change(old.name, problem, "still right; the old run has no time", False)
    return judge(old.name, problem, speedup_across_runs(new, old), threshold)


def _untimed(row: Row) -> str:
    return str(row.status) if row.status.failed else f"not timed ({row.status})"


def _title(comparison: Comparison) -> str:
    problem = comparison.problem
    return f"{problem.name} {problem.function}" + (f" at {comparison.size}" * bool(comparison.size))


def _identity(comparison: Comparison) -> str:
    problem = comparison.problem
    parts = [problem.workload, problem.name, problem.function, problem.settings, comparison.size]
    return json.dumps(parts, sort_keys=True)


def _require_same_hardware(old: Comparison, new: Comparison) -> None:
    pairs = [[f"{side.machine.cpu} with {side.machine.cores} cores" for side in (old, new)]]
    for row in old.rows:
        twin = new.row(row.name)
        if twin and row.samples and twin.samples:
            pairs.append([side.device.get("device", "the CPU") for side in (row, twin)])
    for before, after in pairs:
        if before != after:
            raise UsageError(
                f"The runs are from different hardware ({before}, then {after}), "
                "so their times cannot be compared."
            )
