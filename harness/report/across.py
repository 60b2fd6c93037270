"""Several runs together: machines side by side, or one machine's history."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from harness.prose import listed
from harness.report import findings, units
from harness.report.tables import Cell, Table
from harness.results.matching import with_common_names
from harness.results.records import Comparison, Results, Row
from harness.results.statistics import Summary, speedup_across_runs, summarise


@dataclass(frozen=True)
class Entry:
    """One run's part in a problem that several runs share."""

    number: int
    results: Results
    comparison: Comparison
    summaries: dict[str, Summary]


@dataclass(frozen=True)
class Overview:
    problems: dict[str, list[Entry]]
    one_machine: bool

    @property
    def title(self) -> str:
        return "One machine's history" if self.one_machine else "Machines side by side"


def in_order(runs: Sequence[Results]) -> list[Results]:
    """One machine's history reads oldest first. Anything else stays as it was given."""
    runs = with_common_names(runs)
    together = overview(runs)
    history = together is not None and together.one_machine
    return sorted(runs, key=lambda run: run.created) if history else list(runs)


def overview(runs: Sequence[Results]) -> Overview | None:
    found = defaultdict(list)
    for number, results in enumerate(runs, 1):
        for comparison in results.comparisons:
            entry = Entry(number, results, comparison, summarise(results, comparison))
            found[comparison.identity].append(entry)
    problems: dict[str, list[Entry]] = {}
    for entries in found.values():
        if len({entry.number for entry in entries if entry.summaries}) > 1:
            comparison = entries[0].comparison
            problem = comparison.problem
            title = f"{problem.name} {problem.function}"
            if comparison.size:
                title += f", {entries[0].results.varied} {comparison.size:,}"
            if title in problems:
                title += f" ({', '.join(f'{k} {v}' for k, v in problem.settings.items())})"
            problems[title] = entries
    shared = [entry.comparison for entries in problems.values() for entry in entries]
    processors = {(c.machine.cpu, c.machine.cores) for c in shared}
    one_machine = len(processors) == 1 and len(devices([r for c in shared for r in c.rows])) < 2
    return Overview(problems, one_machine) if problems else None


def devices(rows: Sequence[Row]) -> list[str]:
    real = [row.device.get("device", "") for row in rows if not row.simulated]
    return [device for device in dict.fromkeys(real) if device]


def hardware(results: Results) -> str:
    hosts = dict.fromkeys(findings.machine(c.machine) for c in results.comparisons)
    return ", ".join([*devices(results.rows), "; ".join(hosts)])


def answer(together: Overview) -> list[str]:
    """A sentence for each problem. A sweep's sizes are too many, and are left to the table."""
    say = _changes if together.one_machine else _fastest
    return [
        f"{title}: {say([entry for entry in entries if entry.summaries])}."
        for title, entries in together.problems.items()
        if not entries[0].comparison.size
    ]


def table(together: Overview) -> Table:
    numbers = sorted({entry.number for entries in together.problems.values() for entry in entries})
    rows = []
    for title, entries in together.problems.items():
        for name in dict.fromkeys(row.name for e in entries for row in e.comparison.rows):
            cells = {entry.number: _cell(entry, name) for entry in entries}
            rows.append([Cell(title), Cell(name), *(cells.get(n, Cell("")) for n in numbers)])
    header = ["problem", "implementation", *(f"run {number}" for number in numbers)]
    notes = ["The time of a step, or of a call. ± is the 95% interval."]
    return Table(together.title, header, rows, notes, text_columns=2)


def _cell(entry: Entry, name: str) -> Cell:
    if summary := entry.summaries.get(name):
        return Cell(findings.time(summary.step), summary.step.value)
    failures = [row for row in entry.results.rows if row.name == name and row.status.failed]
    row = failures[0] if failures else entry.comparison.row(name)
    return Cell(findings.verdict(row) if row else "")


def _fastest(entries: list[Entry]) -> str:
    leaders = [(entry.number, *next(iter(entry.summaries.items()))) for entry in entries]
    return "the fastest is " + listed(
        f"{name} in run {number} ({units.duration(summary.step.value)})"
        for number, name, summary in leaders
    )


def _changes(entries: list[Entry]) -> str:
    first, last = entries[0], entries[-1]
    changes, steps = [], first.comparison.problem.steps or 1
    for name in first.summaries:
        old, new = first.comparison.row(name), last.comparison.row(name)
        if not (old and new and name in last.summaries):
            changes.append(f"{name} is now {_cell(last, name).text or 'missing'}")
        elif (ratio := speedup_across_runs(new, old, steps)).clear or not units.bounded(ratio):
            word = "faster" if ratio.value > 1 else "slower"
            word += "" if units.bounded(ratio) else " (no interval)"
            changes.append(f"{name} is {units.times(max(ratio.value, 1 / ratio.value))} {word}")
    summary = listed(changes) or "no time shows a clear change"
    return f"from run {first.number} to run {last.number}, {summary}"
