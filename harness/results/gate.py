"""Did it get slower? One test, for rows timed side by side and for saved runs."""

from dataclasses import dataclass

from harness.errors import UsageError
from harness.results.records import Comparison, Machine, Results, Row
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
        return Change(name, problem, "regression", True, slowdown)
    verdict = "faster" if slowdown.value < 1 else "slower, tolerated"
    return Change(name, problem, verdict, False, slowdown)


def against_baseline(results: Results, threshold: float) -> list[Change]:
    changes = []
    for comparison in results.comparisons:
        summaries, problem = summarise(results, comparison), _title(comparison)
        if (baseline := comparison.row(results.baseline)) and not baseline.samples:
            raise UsageError(f"The gate needs the time of {baseline.name}: {baseline.detail}.")
        for row in comparison.rows:
            summary = summaries.get(row.name)
            if summary and summary.speedup:
                changes.append(judge(row.name, problem, summary.speedup, threshold))
            elif not summary and not row.status.absent:
                changes.append(Change(row.name, problem, _untimed(row), True))
    return changes


def between_runs(old: Results, new: Results, threshold: float) -> list[Change]:
    """One change for each row that was right in `old`, and each that fails only in `new`."""
    before, after = _by_identity(old), _by_identity(new)
    if not {problem for problem, _ in before} & {problem for problem, _ in after}:
        raise UsageError("The two runs have no problem in common; repeat the old run's command.")
    changes = []
    for key, (comparison, row) in before.items():
        if key in after:
            _require_same_hardware(comparison, row, *after[key])
            _require_same_threads(comparison.machine, after[key][0].machine)
        if row.status.agrees:
            twin = after[key][1] if key in after else None
            changes.append(_change(row, twin, _title(comparison), threshold))
    changes += [
        Change(row.name, _title(comparison), f"new, and {row.status}", True)
        for key, (comparison, row) in after.items()
        if row.status.failed and (key not in before or before[key][1].status.absent)
    ]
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


def _by_identity(results: Results) -> dict[tuple[str, str], tuple[Comparison, Row]]:
    return {(c.identity, row.name): (c, row) for c in results.comparisons for row in c.rows}


def _require_same_hardware(old: Comparison, old_row: Row, new: Comparison, new_row: Row) -> None:
    before, after = (f"{c.machine.cpu} with {c.machine.cores} cores" for c in (old, new))
    if before == after and old_row.samples and new_row.samples:
        before, after = (row.device.get("device", "the CPU") for row in (old_row, new_row))
    if before != after:
        raise UsageError(
            f"The runs are from different hardware ({before}, then {after}), "
            "so their times cannot be compared."
        )


def _require_same_threads(old: Machine, new: Machine) -> None:
    for name in sorted(old.environment | new.environment):
        before, after = (machine.environment.get(name, "unset") for machine in (old, new))
        if name.endswith("_THREADS") and before != after:
            raise UsageError(
                f"The runs had different threads ({name} was {before}, then {after}), "
                "so their times cannot be compared."
            )
