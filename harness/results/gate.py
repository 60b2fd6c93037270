"""Did it get slower, or is it fast enough? For rows that were timed side by side."""

from dataclasses import dataclass

from harness.errors import UsageError
from harness.results.records import Comparison, Results, Row
from harness.results.statistics import Estimate, summarise


@dataclass(frozen=True)
class Change:
    name: str
    problem: str
    verdict: str
    regressed: bool
    """Whether it fails the gate."""
    slowdown: Estimate | None = None
    """New time over old time."""


def judge(
    name: str,
    problem: str,
    speedup: Estimate,
    threshold: float | None,
    at_least: float | None = None,
) -> Change:
    """The estimate decides against a threshold, however wide its interval."""
    slowdown, failed = speedup.inverse(), False
    if threshold is not None and slowdown.value > 1 + threshold:
        verdict, failed = "regression", True
    elif at_least is not None and speedup.low < at_least:
        verdict = "not fast enough" if speedup.high < at_least else "not surely fast enough"
        failed = True
    elif threshold is not None and slowdown.high > 1 + threshold:
        verdict = "inconclusive"
    elif not slowdown.clear:
        verdict = "no clear difference"
    else:
        verdict = "faster" if slowdown.value < 1 else "slower, tolerated"
    return Change(name, problem, verdict, failed, slowdown)


def against_baseline(
    results: Results, threshold: float | None, at_least: float | None = None
) -> list[Change]:
    """One change for each row but the baseline's, and those that nobody named and cannot run."""
    changes = []
    for comparison in results.comparisons:
        summaries, problem = summarise(results, comparison), problem_title(comparison)
        baseline = comparison.row(results.baseline)
        if baseline and baseline.status.agrees and not baseline.samples:
            raise UsageError(f"The gate needs the time of {baseline.name}: {baseline.detail}.")
        for row in comparison.rows:
            summary = summaries.get(row.name)
            if summary and summary.speedup:
                changes.append(judge(row.name, problem, summary.speedup, threshold, at_least))
            elif summary and row is not baseline:
                changes.append(Change(row.name, problem, "the baseline has no time", True))
            elif not summary and (row.named or not row.status.absent):
                changes.append(Change(row.name, problem, why_untimed(row), True))
    return changes


def why_untimed(row: Row) -> str:
    return str(row.status) if row.status.failed else f"not timed ({row.status})"


def problem_title(comparison: Comparison) -> str:
    title = f"{comparison.problem.name} {comparison.problem.function}"
    return f"{title} at {comparison.size}" if comparison.size else title
