"""Results for a terminal of 80 columns. A plugin's text is never read as markup."""

import io
from collections.abc import Iterator
from dataclasses import replace

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.table import Table as RichTable
from rich.text import Text

from harness.prose import counted, printable
from harness.report import findings, outcome, units
from harness.report.suggestions import suggestions
from harness.report.summary import summary
from harness.report.tables import Cell, Table, tables
from harness.results.records import Results, Row

_STYLES = dict.fromkeys(findings.FAILURES, "bold red") | {"right": "green"}
_MOST_REMARKS = 8
_GAP = 2


def as_text(results: Results, verbose: bool = False) -> str:
    buffer = io.StringIO()
    show(results, Console(file=buffer, width=80, color_system=None, force_jupyter=False), verbose)
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def show(results: Results, console: Console, verbose: bool = False) -> None:
    """One table, each failure, and last, where it stays in sight, the answer."""

    def say(text: str, style: str = "") -> None:
        console.print(Text(printable(text), style))

    say(findings.heading(results), "bold")
    hosts = list(dict.fromkeys(findings.machine(c.machine) for c in results.comparisons))
    for host in hosts if verbose or len(hosts) > 1 else []:
        say(host, "dim")
    for table in tables(results) if verbose else [summary(results)]:
        console.print()
        show_table(table, console)
    explained = [row for row in findings.worst_rows(results) if findings.explanation(row)]
    shown = explained if verbose else _worth_showing(explained)
    for row in shown:
        _show_explanation(row, console)
    asides = outcome.left_out(results, most=None)
    if hidden := len(explained) - len(shown):
        asides.append(f"-v shows notes on {counted(hidden, 'more implementation')}.")
    if verbose:
        asides.append(f"Took {units.duration(results.seconds)}, with seed {results.seed}.")
    console.print()
    for line in asides:
        say(line, "dim")
    for sentence in outcome.sentences(results):
        say(sentence, "bold")
    for suggestion in suggestions(results):
        console.print(Text(printable(suggestion)), soft_wrap=True)  # So that it can be pasted.


def _worth_showing(rows: list[Row]) -> list[Row]:
    """Each that did not pass, and remarks on the few that the user named."""
    remarked = [row for row in rows if row.status.agrees and (row.named or row.simulated)]
    few = remarked if len(remarked) <= _MOST_REMARKS else []
    return [row for row in rows if not row.status.agrees or row in few]


def show_table(table: Table, console: Console) -> None:
    if table.title:
        console.print(Text(table.title, "bold"))
    for number, block in enumerate(_fitted(table, console.width)):
        grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        widths = _widths(block)
        unwrapped = list(map(max, widths, map(cell_len, block.header)))
        widths = unwrapped if _needs(unwrapped) <= console.width else widths
        for index, (title, width) in enumerate(zip(block.header, widths, strict=True)):
            words = index < block.text_columns
            # A long name folds; a figure never does.
            grid.add_column(
                Text(printable(title)),
                justify="left" if words else "right",
                overflow="fold",
                width=None if words else width,
            )
        for row in block.rows:
            grid.add_row(*(Text(printable(cell.text), _STYLES.get(cell.text, "")) for cell in row))
        console.print(*([""] if number else []), grid)
    for note in table.notes:
        console.print(Text(printable(note), "dim"))


def _widths(table: Table) -> list[int]:
    """What each column needs. Titles wrap at spaces, and names fold past a third of the screen."""
    widths = []
    for index, title in enumerate(table.header):
        lines = [line for row in table.rows for line in row[index].text.splitlines()]
        widest = max(map(cell_len, [*title.split(), *lines]), default=0)
        widths.append(min(widest, 28) if index < table.text_columns else widest)
    return widths


def _needs(widths: list[int]) -> int:
    return sum(widths) + _GAP * (len(widths) - 1)


def _fitted(table: Table, room: int) -> Iterator[Table]:
    """If it is too wide, brackets go on a line of their own; then columns go to further blocks."""
    if _needs(_widths(table)) > room:
        first = table.text_columns
        rows = [
            [*row[:first], *(Cell(c.text.replace(" (", "\n(")) for c in row[first:])]
            for row in table.rows
        ]
        table = replace(table, rows=rows)
    widths, leading = _widths(table), list(range(table.text_columns))
    blocks = [list(leading)]
    for index in range(table.text_columns, len(widths)):
        if blocks[-1] != leading and _needs([widths[i] for i in [*blocks[-1], index]]) > room:
            blocks.append(list(leading))
        blocks[-1].append(index)
    return map(table.only, blocks)


def _show_explanation(row: Row, console: Console) -> None:
    lines = findings.explanation(row)
    console.print()
    style = "bold red" if row.status.failed else "bold"
    console.print(Text(printable(f"{row.name}: {findings.verdict(row)}"), style))
    grid = RichTable.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    for label, text in lines:
        if label != "replay":
            grid.add_row(label, Text(printable(text)))
    console.print(Padding(grid, (0, 0, 0, 2), expand=False))
    if row.failure and row.failure.replay:
        # Unwrapped, so that it can be pasted.
        width = max(len(label) for label, _ in lines)
        replay = Text.assemble((f"  {'replay':{width}}  ", "dim"), printable(row.failure.replay))
        console.print(replay, soft_wrap=True)
