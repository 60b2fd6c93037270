"""Results as tables of plain text, for any view to lay out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from statistics import median
from typing import TypeVar

from harness.prose import counted, listed
from harness.report import findings, outcome, units
from harness.results.gate import Change, against_baseline
from harness.results.records import Comparison, Results, Row, Status
from harness.results.statistics import Summary, summarise

T = TypeVar("T")

RIGHT, FASTER = "Is it right?", "Is it faster?"
SET_UP, RESOURCES = "What does set-up cost?", "What does it use?"
_SPEEDUPS = ["speed-up", "without transfers"]


@dataclass(frozen=True)
class Cell:
    text: str
    value: float | None = None
    """The number behind the text, in seconds, bytes or as a ratio: for sorting and for CSV."""


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Cell]]
    notes: list[str] = field(default_factory=list)
    text_columns: int = 1
    """How many of the leading columns are words; the rest are figures."""

    def only(self, columns: Sequence[int]) -> "Table":
        return replace(
            self,
            header=[self.header[i] for i in columns],
            rows=[[row[i] for i in columns] for row in self.rows],
            text_columns=sum(i < self.text_columns for i in columns),
        )


def tables(results: Results) -> list[Table]:
    found = [verdicts(results)]
    if len(results.comparisons) == 1 and not results.varied:
        found += [_speeds(results), _set_up(results), _resources(results)]
    else:
        found.append(_speeds_by_problem(results))
    if results.gate:
        found.append(gate_table(results))
    return [table for table in map(without_empty_columns, found) if len(table.header) > 1]


def gate_table(results: Results) -> Table:
    gate = results.gate
    assert gate
    changes = against_baseline(results, gate.threshold, gate.at_least)
    return replace(changes_table(changes, gate.threshold, gate.at_least), notes=[])


def change_cells(change: Change, at_least: float | None = None) -> list[Cell]:
    """The change and its interval: in time, or as a speed-up if `at_least` asks for one."""
    if not (ratio := change.slowdown):
        return [Cell(""), Cell("")]
    if at_least is not None:
        ratio = ratio.inverse()
        value = units.times(ratio.value)
        ends = f"{units.times(ratio.low)} to {units.times(ratio.high)}" if ratio.low else ""
    else:
        value, ends = f"{ratio.value - 1:+.1%}", f"{ratio.low - 1:+.1%} to {ratio.high - 1:+.1%}"
    return [Cell(value, ratio.value), Cell(ends, ratio.low) if ratio.bounded else Cell("")]


def changes_table(
    changes: Sequence[Change], threshold: float | None, at_least: float | None = None
) -> Table:
    questions = (
        [] if threshold is None else [f"Did it get slower, by more than {threshold * 100:g}%?"]
    )
    if at_least is not None:
        questions.append(f"Is it at least {at_least:g}x as fast?")
    figure = "time" if at_least is None else "speed-up"
    return Table(
        " ".join(questions),
        ["implementation", "problem", "verdict", figure, "95% interval"],
        [
            [Cell(c.name), Cell(c.problem), Cell(c.verdict), *change_cells(c, at_least)]
            for c in changes
        ],
        [outcome.gate_outcome(changes)],
        text_columns=3,
    )


def _cell(value: T | None, show: Callable[[T], str]) -> Cell:
    if value is None:
        return Cell("")
    return Cell(show(value), value if isinstance(value, int | float) else None)


def verdicts(results: Results) -> Table:
    rows = []
    for row in findings.worst_rows(results):
        own = [other for other in results.rows if other.name == row.name]
        gaps = [r.difference for r in own if r.difference is not None and row.status.agrees]
        agreements = [r.agreement for r in own if r.agreement and row.status.agrees]
        same, total = sum(a.identical for a in agreements), sum(a.total for a in agreements)
        steps = [found.steps for found in row.functions.values() if found.steps]
        rows.append(
            [
                Cell(row.name),
                Cell(findings.verdict(row)),
                _cell(row.cases if row.status.agrees and row.cases else None, str),
                _cell(max(steps) if row.status.agrees and steps else None, "{:,}".format),
                _cell(findings.worst_error(results, row), units.share),
                _cell(max(gaps, default=None), units.difference),
                Cell(f"{same:,}/{total:,}", same / total) if total else Cell(""),
            ]
        )
    header = [
        "implementation",
        "verdict",
        "cases",
        "steps",
        "error / allowed",
        "diff from baseline",
    ]
    answers = next((row.agreement.name for row in results.rows if row.agreement), "")
    excused = any(row.status.agrees and (row.error or 0) > 1 for row in results.rows)
    notes = ["An error above 1 passes only where further calls showed it to be rounding."]
    return Table(RIGHT, [*header, f"identical {answers}"], rows, notes if excused else [], 2)


def speed_cells(results: Results, name: str, summary: Summary) -> list[Cell]:
    ratio, steady = summary.speedup, summary.steady_speedup
    against = Cell("baseline", 1.0) if name == results.baseline else Cell("")
    return [
        Cell(findings.time(summary.step), summary.step.value),
        Cell(findings.speedup(ratio), ratio.value) if ratio else against,
        Cell(units.times(steady.value), steady.value) if steady else Cell(""),
    ]


def interval_note(rows: list[list[Cell]]) -> list[str]:
    figures = "".join(cell.text for row in rows for cell in row if cell.value is not None)
    marks = [name for sign, name in [("±", "±"), ("(", "a range in brackets")] if sign in figures]
    return [f"{' or '.join(marks).capitalize()} is the 95% interval."] if marks else []


def transfer_note(results: Results) -> list[str]:
    summaries = (s for c in results.comparisons for s in summarise(results, c).values())
    if not any(summary.steady_speedup for summary in summaries):
        return []
    return ["A speed-up counts upload, preparation and download. The time beside it does not."]


def _speeds(results: Results) -> Table:
    (comparison,) = results.comparisons
    summaries, steps = summarise(results, comparison), comparison.problem.steps
    rows = [
        [
            Cell(name),
            _cell(summary.first_call or None, units.duration),
            *speed_cells(results, name, summary),
            Cell(findings.whole_run(summary, summary.total), summary.total) if steps else Cell(""),
        ]
        for name, summary in summaries.items()
    ]
    header = ["implementation", "first call", findings.per(comparison), *_SPEEDUPS, "whole run"]
    return Table(FASTER, header, rows, speed_notes(results, rows))


def speed_notes(results: Results, rows: list[list[Cell]]) -> list[str]:
    """What goes under a table of the times of one problem."""
    (comparison,) = results.comparisons
    summaries, notes = summarise(results, comparison), interval_note(rows)
    if any(summary.extrapolated for summary in summaries.values()):
        set_up = ", with set-up" if any(summary.setup for summary in summaries.values()) else ""
        notes = [
            " ".join([*notes, f"~ is extrapolated to {comparison.problem.steps:,} steps{set_up}."])
        ]
    cold = [
        f"{name} ({units.duration(summary.cold_first_call)})"
        for name, summary in summaries.items()
        if summary.cold_first_call
    ]
    compiled = [f"With a cold cache, the first call had to compile: {listed(cold)}."]
    return notes + transfer_note(results) + (compiled if cold else [])


def _set_up(results: Results) -> Table:
    (comparison,) = results.comparisons
    summaries, unit = summarise(results, comparison), "step" if comparison.problem.steps else "call"

    def seconds(value: float | None) -> Cell:
        return _cell(value or None, units.duration)

    def cells(row: Row, summary: Summary) -> list[Cell]:
        parts = ["upload", "prepare", "download"]
        return [
            Cell(row.name),
            *(seconds(median([getattr(p, part) for p in row.phases] or [0])) for part in parts),
            seconds(summary.setup),
            seconds(summary.saving),
            _cell(summary.break_even, lambda count: counted(count, unit)),
        ]

    rows = [cells(row, s) for name, s in summaries.items() if (row := comparison.row(name))]
    ahead = f"ahead of {results.baseline} after"
    header = ["implementation", "upload", "prepare", "download", "set-up"]
    header += [f"saves per {unit}", ahead]
    notes = [
        "Set-up is upload, preparation, download and what the first call takes "
        "beyond a steady one, with a warm cache. Start-up, mostly imports, is not counted."
    ]
    if any(summary.break_even for summary in summaries.values()):
        notes.append(
            f"Ahead after = (its set-up - the set-up of {results.baseline}) / what it saves "
            f"per {unit}."
        )
    return Table(SET_UP, header, rows, notes)


def _resources(results: Results) -> Table:
    (comparison,) = results.comparisons
    rows = [
        [
            Cell(name),
            Cell(row.device.get("device", "")),
            _cell(median([p.startup for p in row.phases] or [0]) or None, units.duration),
            _cell(summary.gflops, units.figure),
            _cell(summary.gigabytes_per_second, units.figure),
            _cell(summary.peak_memory, units.size),
            _cell(summary.peak_device_memory, units.size),
        ]
        for name, summary in summarise(results, comparison).items()
        if (row := comparison.row(name))
    ]
    header = ["implementation", "device", "start-up", "GFLOP/s", "GB/s"]
    header += ["peak memory", "on the device"]
    return Table(RESOURCES, header, rows, _copy_rate_note(results), text_columns=2)


def problem_cells(results: Results, comparison: Comparison) -> list[Cell]:
    """Its machine's number, its function and its size, where the run has several."""
    hosts = list(dict.fromkeys(findings.machine(c.machine) for c in results.comparisons))
    number = hosts.index(findings.machine(comparison.machine)) + 1
    return [
        Cell(str(number) if len(hosts) > 1 else ""),
        Cell(findings.subject(results, comparison)),
        _cell(comparison.size, "{:,}".format),
    ]


def _speeds_by_problem(results: Results) -> Table:
    streaming = all(comparison.problem.bytes_moved for comparison in results.comparisons)
    rows = []
    for comparison in results.comparisons:
        lead = problem_cells(results, comparison)
        for name, summary in summarise(results, comparison).items():
            rate = _cell(
                summary.gigabytes_per_second if streaming else summary.gflops, units.figure
            )
            rows.append([*lead, Cell(name), *speed_cells(results, name, summary), rate])
        rows += [
            [*lead, Cell(row.name), Cell("dropped"), Cell("too slow"), Cell(""), Cell("")]
            for row in comparison.rows
            if row.status is Status.TOO_SLOW
        ]
    if not rows:
        return Table("", [], [])
    per = " or ".join(dict.fromkeys(map(findings.per, results.comparisons)))
    header = ["machine", "function", results.varied or "", "implementation", per, *_SPEEDUPS]
    header.append("GB/s" if streaming else "GFLOP/s")
    notes = [*interval_note(rows), *transfer_note(results), *_copy_rate_note(results)]
    return Table(FASTER, header, rows, notes, text_columns=4)


def _copy_rate_note(results: Results) -> list[str]:
    rates = [comparison.copy_rate for comparison in results.comparisons if comparison.copy_rate]
    if not rates or results.varied:
        return []
    return [f"One thread copies this much memory at {units.figure(median(rates) / 1e9)} GB/s."]


def without_empty_columns(table: Table) -> Table:
    return table.only([i for i in range(len(table.header)) if any(r[i].text for r in table.rows)])
