"""What a run has found so far, and the results that this makes."""

from dataclasses import replace
from datetime import UTC, datetime
from time import monotonic

from harness.checking.plugin import Check
from harness.checking.suite import Suite
from harness.paths import without_home
from harness.recording import comparisons
from harness.recording.commands import command_line
from harness.results import gate
from harness.results.records import Comparison, Gate, Machine, Results
from harness.selecting.candidates import Selection


class Record:
    def __init__(self, command: str, suite: Suite, selection: Selection) -> None:
        self.selection = selection
        self.checks: dict[str, Check] = {}
        """Each candidate's latest, by its name."""
        self.timed: list[Comparison] = []
        self.varied: str | None = None
        self._command, self._suite, self._checked_suite = command, suite, suite
        self._hosts: dict[str, Machine] = {}
        self._start = monotonic()

    def add_check(self, suite: Suite, name: str, host: Machine, check: Check) -> None:
        self._checked_suite, self.checks[name], self._hosts[name] = suite, check, host

    def results(self, partial: bool = False) -> Results:
        """Of the timings or, while there are none, of the checks."""
        selection, options = self.selection, self._suite.options
        checked = {name: (self._hosts[name], check) for name, check in self.checks.items()}
        found = self.timed or comparisons.of_checks(
            self._checked_suite, selection.candidates, checked
        )
        results = Results(
            self._command,
            command_line(self._command, selection.impls, self._suite),
            datetime.now(UTC).isoformat(timespec="seconds"),
            options.seed or 0,
            list(found),
            baseline=selection.baseline.name if selection.baseline else None,
            varied=self.varied if self.timed else None,
            left_out={name: without_home(reason) for name, reason in selection.left_out.items()},
            seconds=monotonic() - self._start,
            partial=partial,
        )
        reasons = {name: check.left_out for name, check in self.checks.items() if check.left_out}
        results = _leaving_out(results, reasons)
        if options.has_gate and self.timed and not partial:
            changes = gate.against_baseline(results, options.threshold, options.at_least)
            passed = not any(change.regressed for change in changes)
            return replace(results, gate=Gate(options.threshold, options.at_least, passed))
        return results


def _leaving_out(results: Results, reasons: dict[str, str]) -> Results:
    """Without the rows of plugins that cannot take the user's settings, unless none can."""
    if all(row.name in reasons for row in results.rows):
        return results
    kept = [
        replace(comparison, rows=[row for row in comparison.rows if row.name not in reasons])
        for comparison in results.comparisons
    ]
    return replace(results, comparisons=kept, left_out=results.left_out | reasons)
