"""A whole run in one table, and the sheet of implementations by functions."""

from dataclasses import replace

from harness.report import findings, tables, units
from harness.report.tables import Cell, Table
from harness.results.gate import against_baseline
from harness.results.records import Comparison, Results, Row
from harness.results.statistics import Summary, summarise

SHEET = "Who got what right?"


def summary(results: Results) -> Table:
    """The form depends on what there is more of: implementations, functions or sizes."""
    rivals = {row.name for row in results.rows if not row.status.absent} - {results.baseline}
    one_problem = len(results.comparisons) == 1 and not results.varied
    if results.gate:
        table = _gate(results) if one_problem else tables.gate_table(results)
    elif not any(row.samples for row in results.rows):
        table = class_sheet(results) or tables.verdicts(results)
    elif one_problem:
        table = _by_implementation(results)
    else:
        table = (len(rivals) > 1 and sheet(results)) or _by_problem(results)
    return tables.without_empty_columns(table if results.gate else replace(table, title=""))


def class_sheet(results: Results) -> Table | None:
    """The sheet, where the user named several implementations."""
    named = {row.name for row in results.rows if row.named} - {results.baseline}
    return sheet(results) if len(named) > 1 else None


def sheet(results: Results) -> Table | None:
    """For a run of several functions. A cell has the speed-up if there is one, or the verdict."""
    rows = findings.worst_rows(results)
    functions = list(dict.fromkeys(name for row in rows for name in row.functions))
    if len(functions) < 2 or not fits_a_sheet(results):
        return None
    figures = figures_by_function(results)

    def cell(row: Row, function: str) -> Cell:
        if found := figures.get((row.name, function)):
            return _brief(results, row.name, found, if_no_difference="passed")
        return Cell(function_verdict(row, function))

    cells = [
        [Cell(row.name), Cell(findings.verdict(row)), *(cell(row, name) for name in functions)]
        for row in rows
    ]
    notes = (
        [f"A figure means that it passed. {_brief_note(results, 'passed alone')}"]
        if figures
        else []
    )
    return Table(SHEET, ["implementation", "verdict", *functions], cells, notes, text_columns=2)


def fits_a_sheet(results: Results) -> bool:
    """Whether each function has one problem, and so one cell."""
    problems = {(c.problem.function, c.identity) for c in results.comparisons}
    return not results.varied and len(problems) == len(dict(problems))


def function_verdict(row: Row, function: str) -> str:
    return findings.verdict(row, function) if function in row.functions else ""


def figures_by_function(results: Results) -> dict[tuple[str, str], Summary]:
    """By the names of the implementation and of the function."""
    return {
        (name, comparison.problem.function): found
        for comparison in results.comparisons
        for name, found in summarise(results, comparison).items()
    }


def _by_implementation(results: Results) -> Table:
    (comparison,) = results.comparisons
    summaries, steps = summarise(results, comparison), comparison.problem.steps
    compared = any(found.speedup for found in summaries.values())

    def figures(name: str) -> list[Cell]:
        if not (found := summaries.get(name)):
            return [Cell("")] * 3
        time, speedup, _ = tables.speed_cells(results, name, found)
        last = Cell(findings.whole_run(found, found.total), found.total)
        if not steps:
            last = Cell(units.duration(found.first_call) if found.first_call else "")
        # One interval is enough, and the speed-up's is the one that answers the question.
        return [_time(found) if compared else time, speedup, last]

    rows = [
        [Cell(row.name), Cell(findings.verdict(row)), *figures(row.name)]
        for row in _ranked(comparison, summaries)
    ]
    header = ["implementation", "verdict", findings.per(comparison), "speed-up"]
    header.append("whole run" if steps else "first call")
    return Table("", header, rows, tables.speed_notes(results, rows), text_columns=2)


def _gate(results: Results) -> Table:
    assert results.gate
    (comparison,) = results.comparisons
    summaries, gate = summarise(results, comparison), tables.gate_table(results)
    changes = against_baseline(results, results.gate.threshold, results.gate.at_least)
    judged = {
        change.name: [*tables.change_cells(change, results.gate.at_least), Cell(change.verdict)]
        for change in changes
    }
    rows = [
        [
            Cell(row.name),
            Cell(findings.verdict(row)),
            _time(summaries[row.name]) if row.name in summaries else Cell(""),
            *judged.get(row.name, [Cell("baseline"), Cell(""), Cell("")]),
        ]
        for row in comparison.rows
        if row.name in judged or row.name == results.baseline
    ]
    header = ["implementation", "verdict", findings.per(comparison), *gate.header[-2:], "gate"]
    return Table(gate.title, header, rows, text_columns=2)


def _by_problem(results: Results) -> Table:
    """A line for each size or function. A lone rival has room for its time and its interval."""
    names = list(dict.fromkeys(row.name for row in results.rows if row.samples or row.named))
    lone = len(names) == 2 and results.baseline in names

    def cells(comparison: Comparison, summaries: dict[str, Summary], name: str) -> list[Cell]:
        if not (found := summaries.get(name)):
            row = comparison.row(name)
            # One that failed at another size has no figures here, and is not to be called right.
            text = findings.verdict(row) if row and not (row.samples and row.status.agrees) else ""
            return [Cell(text), Cell("")] if lone else [Cell(text)]
        if lone:
            ratio = found.speedup
            return [_time(found), Cell(findings.speedup(ratio), ratio.value) if ratio else Cell("")]
        return [_brief(results, name, found)]

    rows = []
    for comparison in results.comparisons:
        summaries = summarise(results, comparison)
        own = [cell for name in names for cell in cells(comparison, summaries, name)]
        rows.append([*tables.problem_cells(results, comparison), *own])
    titles = [title for name in names for title in ([name, "speed-up"] if lone else [name])]
    per = " or ".join(dict.fromkeys(map(findings.per, results.comparisons)))
    notes = [f"Times are {per}.", *tables.interval_note(rows)] if lone else [_brief_note(results)]
    header = ["machine", "function", results.varied or "", *titles]
    return Table("", header, rows, [" ".join(notes), *tables.transfer_note(results)], 3)


def _ranked(comparison: Comparison, summaries: dict[str, Summary]) -> list[Row]:
    """The fastest first, then those with no time."""
    rank = {name: place for place, name in enumerate(summaries)}
    return sorted(comparison.rows, key=lambda row: rank.get(row.name, len(rank)))


def _time(found: Summary) -> Cell:
    return Cell(units.duration(found.step.value), found.step.value)


def _brief(results: Results, name: str, found: Summary, if_no_difference: str = "unclear") -> Cell:
    if not (ratio := found.speedup):
        return Cell(_time(found).text, 1.0 if name == results.baseline else None)
    if ratio.spans_one:
        return Cell(if_no_difference, ratio.value)
    text = units.times(ratio.value, digits=2)
    return Cell(f"~{text}" if units.lopsided(ratio) else text, ratio.value)


def _brief_note(results: Results, if_no_difference: str = "unclear") -> str:
    return (
        f"Speed-ups are over {results.baseline}, whose own time is given. "
        f"~ marks a wide 95% interval, and {if_no_difference} one that includes 1x."
    )
