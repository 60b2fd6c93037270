"""Several runs together: machines side by side, or one machine's history."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from harness.prose import listed
from harness.report import findings, units
from harness.report.tables import Cell, Table, change_cells, interval_note, without_empty_columns
from harness.results import diff, gate
from harness.results.matching import with_common_names
from harness.results.records import Comparison, Results, Row
from harness.results.statistics import Summary, summarise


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
    """A sentence for each problem. A sweep's sizes are too many, and are counted instead."""
    say = _changes if together.one_machine else _fastest
    sentences = [
        f"{title}: {say(entries)}."
        for title, entries in together.problems.items()
        if not entries[0].comparison.size
    ]
    sized = [entries for entries in together.problems.values() if entries[0].comparison.size]
    counts = Counter(c.verdict for entries in sized for c in _judged(entries).values())
    if together.one_machine and counts:
        found = "; ".join(f"{verdict}, {count}" for verdict, count in counts.most_common())
        sentences.append(f"The rows of the sweep, from the first run to the last: {found}.")
    return sentences


def table(together: Overview) -> Table:
    numbers = sorted({entry.number for entries in together.problems.values() for entry in entries})
    rows = []
    for title, entries in together.problems.items():
        changes = _judged(entries) if together.one_machine else {}
        for name in dict.fromkeys(row.name for e in entries for row in e.comparison.rows):
            cells = {entry.number: _cell(entry, name) for entry in entries}
            times = [cells.get(number, Cell("")) for number in numbers]
            change = changes.get(name)
            judged = [*change_cells(change), Cell(change.verdict)] if change else [Cell("")] * 3
            rows.append([Cell(title), Cell(name), *times, *judged])
    header = ["problem", "implementation", *(f"run {number}" for number in numbers)]
    header += ["change", "95% interval", "verdict"]
    notes = [" ".join(["The time of a step, or of a call.", *interval_note(rows)])]
    if together.one_machine:
        notes.append(
            "The change in time is from the first run to the last. As for harness diff, over "
            f"{diff.USUAL_THRESHOLD:.0%} slower is a regression."
        )
    return without_empty_columns(Table(together.title, header, rows, notes, text_columns=2))


def _ends(entries: list[Entry]) -> tuple[Entry, Entry]:
    timed = [entry for entry in entries if entry.summaries]
    return timed[0], timed[-1]


def _judged(entries: list[Entry]) -> dict[str, gate.Change]:
    first, last = _ends(entries)
    changes = {}
    for name in dict.fromkeys(row.name for e in (first, last) for row in e.comparison.rows):
        old, new = _row(first, name), _row(last, name)
        change = diff.between_rows(name, last.comparison, old, new, diff.USUAL_THRESHOLD)
        if change and (slowdown := change.slowdown):
            if len({repr(diff.thread_settings(e.comparison.machine)) for e in (first, last)}) > 1:
                change = replace(change, verdict="other threads")
            elif not slowdown.bounded and not change.regressed:
                change = replace(change, verdict="no interval")
        if change:
            changes[name] = change
    return changes


def _row(entry: Entry, name: str) -> Row | None:
    """In a sweep, a function that is wrong at one size is wrong."""
    function = entry.comparison.problem.function
    alike = [c.row(name) for c in entry.results.comparisons if c.problem.function == function]
    return next((row for row in alike if row and row.status.failed), entry.comparison.row(name))


def _cell(entry: Entry, name: str) -> Cell:
    if summary := entry.summaries.get(name):
        return Cell(findings.time(summary.step), summary.step.value)
    row = _row(entry, name)
    return Cell(findings.verdict(row) if row else "")


def _fastest(entries: list[Entry]) -> str:
    leaders = [
        (entry.number, *next(iter(entry.summaries.items()))) for entry in entries if entry.summaries
    ]
    return "the fastest is " + listed(
        f"{name} in run {number} ({units.duration(summary.step.value)})"
        for number, name, summary in leaders
    )


def _changes(entries: list[Entry]) -> str:
    (first, last), parts, unclear = _ends(entries), [], []
    for name, change in _judged(entries).items():
        if not (ratio := change.slowdown and change.slowdown.inverse()):
            now = _cell(last, name).text or "missing"
            new = name in last.summaries
            parts.append(
                f"{name} has no time in run {first.number}" if new else f"{name} is now {now}"
            )
        elif ratio.spans_one and not change.regressed:
            unclear.append(name)
        else:
            words = units.roughly(ratio) + (" faster" if ratio.value >= 1 else "")
            if not ratio.clear:
                words += " (not clearly)" if ratio.bounded else " (no interval)"
            parts.append(f"{name} is {words}")
    same = f"no clear change for {listed(unclear)}" if unclear else ""
    summary = "; ".join(filter(None, [listed(parts, most=12), same]))
    return f"from run {first.number} to run {last.number}, {summary}"
