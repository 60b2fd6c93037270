"""The gate between two saved runs."""

from harness.errors import UsageError
from harness.results.gate import Change, judge, problem_title, why_untimed
from harness.results.matching import with_common_names
from harness.results.records import Comparison, Machine, Results, Row
from harness.results.statistics import speedup_across_runs

USUAL_THRESHOLD = 0.1


def between_runs(old: Results, new: Results, threshold: float) -> list[Change]:
    """One change for each row of either run. A row that cannot be compared fails."""
    for which, run in [("old", old), ("new", new)]:
        if run.partial:
            raise UsageError(f"The {which} run was stopped before its end; run it again.")
        if run.kind == "check":
            raise UsageError(f"The {which} run is from check, and has no times; use compare.")
    before, after = map(_by_identity, with_common_names([old, new]))
    if not {problem for problem, _ in before} & {problem for problem, _ in after}:
        raise UsageError(
            "The two runs have no problem in common: their settings or their data differ. "
            "Repeat the old run's command."
        )
    changes = []
    for key, (comparison, _) in (before | after).items():
        if key in before and key in after:
            _require_same_hardware(*before[key], *after[key])
            _require_same_threads(before[key][0].machine, comparison.machine)
        old_row, new_row = (run[key][1] if key in run else None for run in (before, after))
        if change := between_rows(key[1], comparison, old_row, new_row, threshold):
            changes.append(change)
    if not changes:
        raise UsageError("Nothing was timed in either run, so there is nothing to compare.")
    return changes


def between_rows(
    name: str, comparison: Comparison, old: Row | None, new: Row | None, threshold: float
) -> Change | None:
    problem, present = problem_title(comparison), [row for row in (old, new) if row]
    if not any(row.samples or row.named or row.status.failed for row in present):
        return None  # Nobody asked for it, and it has never run here.
    if new is None or new.status.absent:
        return Change(name, problem, "missing", True)
    if new.status.failed or not new.samples:
        return Change(name, problem, why_untimed(new), True)
    if old is None or old.status.failed or not old.samples:
        return Change(name, problem, "no old time", True)
    speedup = speedup_across_runs(new, old, comparison.problem.steps or 1)
    return judge(name, problem, speedup, threshold)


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


def thread_settings(machine: Machine) -> dict[str, str]:
    return {name: value for name, value in machine.environment.items() if name.endswith("_THREADS")}


def _require_same_threads(old: Machine, new: Machine) -> None:
    for name in sorted(thread_settings(old) | thread_settings(new)):
        before, after = (machine.environment.get(name, "unset") for machine in (old, new))
        if before != after:
            raise UsageError(
                f"The runs had different threads ({name} was {before}, then {after}), "
                "so their times cannot be compared."
            )
