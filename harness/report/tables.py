"""Results as tables of plain text, for any view to lay out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import TypeVar

from harness.prose import counted, listed
from harness.report import findings, units
from harness.results.gate import Change, against_baseline
from harness.results.records import Results, Row, Status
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


def tables(results: Results) -> list[Table]:
    found = [_verdicts(results)]
    if len(results.comparisons) == 1 and not results.varied:
        found += [_speeds(results), _set_up(results), _resources(results)]
    else:
        found.append(_speeds_by_problem(results))
    if gate := results.gate:
        changes = against_baseline(results, gate.threshold, gate.at_least)
        found.append(changes_table(changes, gate.threshold, gate.at_least))
    return [table for table in map(_without_empty_columns, found) if len(table.header) > 1]


def changes_table(
    changes: Sequence[Change], threshold: float | None, at_least: float | None = None
) -> Table:
    def change_in_time(change: Change) -> list[Cell]:
        if not (ratio := change.slowdown):
            return [Cell(""), Cell("")]
        if at_least is not None:
            gain = ratio.inverse()
            ends = (
                f"{units.times(gain.low)} to {units.times(gain.high)}"
                if units.bounded(ratio)
                else ""
            )
            return [Cell(units.times(gain.value), gain.value), Cell(ends, gain.low)]
        interval = f"{ratio.low - 1:+.1%} to {ratio.high - 1:+.1%}" if units.bounded(ratio) else ""
        return [Cell(f"{ratio.value - 1:+.1%}", ratio.value), Cell(interval, ratio.low)]

    regressed = listed(dict.fromkeys(c.name for c in changes if c.regressed))
    outcome = f"The gate fails on {regressed}." if regressed else "The gate passes."
    if not regressed and any(change.verdict == "inconclusive" for change in changes):
        outcome = (
            "The gate passes on the estimate, but is inconclusive: raise --budget to settle it."
        )
    questions = (
        [] if threshold is None else [f"Did it get slower, by more than {threshold * 100:g}%?"]
    )
    if at_least is not None:
        questions.append(f"Is it at least {at_least:g}x as fast?")
    figure = "time" if at_least is None else "speed-up"
    return Table(
        " ".join(questions),
        ["implementation", "problem", "verdict", figure, "95% interval"],
        [[Cell(c.name), Cell(c.problem), Cell(c.verdict), *change_in_time(c)] for c in changes],
        [outcome],
        text_columns=3,
    )


def _cell(value: T | None, show: Callable[[T], str]) -> Cell:
    if value is None:
        return Cell("")
    return Cell(show(value), value if isinstance(value, int | float) else None)


def _verdicts(results: Results) -> Table:
    rows = []
    for row in findings.deciding_rows(results):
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
    return Table(RIGHT, [*header, f"identical {answers}"], rows, text_columns=2)


def _speed_cells(results: Results, name: str, summary: Summary) -> list[Cell]:
    ratio, steady = summary.speedup, summary.steady_speedup
    against = Cell("baseline", 1.0) if name == results.baseline else Cell("")
    return [
        Cell(findings.time(summary.step), summary.step.value),
        Cell(findings.speedup(ratio), ratio.value) if ratio else against,
        Cell(units.times(steady.value), steady.value) if steady else Cell(""),
    ]


def _interval_note(rows: list[list[Cell]]) -> list[str]:
    return ["± is the 95% interval."] if any("±" in c.text for row in rows for c in row) else []


def _transfer_note(results: Results) -> list[str]:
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
            *_speed_cells(results, name, summary),
            Cell(findings.whole_run(summary, summary.total), summary.total) if steps else Cell(""),
        ]
        for name, summary in summaries.items()
    ]
    notes = _interval_note(rows)
    if any(summary.extrapolated for summary in summaries.values()):
        set_up = ", with set-up" if any(summary.setup for summary in summaries.values()) else ""
        notes = [" ".join([*notes, f"~ is extrapolated to {steps:,} steps{set_up}."])]
    notes += _transfer_note(results)
    notes += [
        f"{name} had to compile: its first call took {units.duration(cold)} with a cold cache."
        for name, summary in summaries.items()
        if (cold := summary.cold_first_call)
    ]
    header = ["implementation", "first call", findings.per(comparison), *_SPEEDUPS, "whole run"]
    return Table(FASTER, header, rows, notes)


def _set_up(results: Results) -> Table:
    (comparison,) = results.comparisons

    def phase(row: Row, name: str) -> Cell:
        return _cell(median([getattr(p, name) for p in row.phases] or [0]) or None, units.duration)

    def break_even(summary: Summary) -> Cell:
        unit = "step" if comparison.problem.steps else "call"
        return _cell(summary.break_even, lambda count: counted(count, unit))

    names = ["startup", "upload", "prepare", "download"]
    rows = [
        [Cell(name), *(phase(row, part) for part in names), break_even(summary)]
        for name, summary in summarise(results, comparison).items()
        if (row := comparison.row(name))
    ]
    header = ["implementation", "start-up", *names[1:], "ahead after"]
    return Table(SET_UP, header, rows)


def _resources(results: Results) -> Table:
    (comparison,) = results.comparisons
    rows = [
        [
            Cell(name),
            Cell(row.device.get("device", "")),
            _cell(summary.gflops, units.figure),
            _cell(summary.gigabytes_per_second, units.figure),
            _cell(summary.peak_memory, units.size),
            _cell(summary.peak_device_memory, units.size),
        ]
        for name, summary in summarise(results, comparison).items()
        if (row := comparison.row(name))
    ]
    header = ["implementation", "device", "GFLOP/s", "GB/s", "peak memory", "on the device"]
    return Table(RESOURCES, header, rows, _copy_rate_note(results), text_columns=2)


def _speeds_by_problem(results: Results) -> Table:
    hosts = list(dict.fromkeys(findings.machine(c.machine) for c in results.comparisons))
    streaming = all(comparison.problem.bytes_moved for comparison in results.comparisons)
    rows = []
    for comparison in results.comparisons:
        function = Cell(findings.subject(results, comparison))
        number = hosts.index(findings.machine(comparison.machine)) + 1
        host = Cell(str(number) if len(hosts) > 1 else "")
        lead = [host, function, _cell(comparison.size, "{:,}".format)]
        for name, summary in summarise(results, comparison).items():
            rate = _cell(
                summary.gigabytes_per_second if streaming else summary.gflops, units.figure
            )
            rows.append([*lead, Cell(name), *_speed_cells(results, name, summary), rate])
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
    notes = [*_interval_note(rows), *_transfer_note(results), *_copy_rate_note(results)]
    return Table(FASTER, header, rows, notes, text_columns=4)


def _copy_rate_note(results: Results) -> list[str]:
    rates = [comparison.copy_rate for comparison in results.comparisons if comparison.copy_rate]
    if not rates or results.varied:
        return []
    return [f"One thread copies this much memory at {units.figure(median(rates) / 1e9)} GB/s."]


def _without_empty_columns(table: Table) -> Table:
    kept = [i for i in range(len(table.header)) if any(row[i].text for row in table.rows)]
    return Table(
        table.title,
        [table.header[i] for i in kept],
        [[row[i] for i in kept] for row in table.rows],
        table.notes,
        sum(i < table.text_columns for i in kept),
    )
