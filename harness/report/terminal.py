"""Results for a terminal of 80 columns. A plugin's text is never read as markup."""

import io
from collections import defaultdict

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table as RichTable
from rich.text import Text

from harness.prose import printable
from harness.report import findings, units
from harness.report.tables import Table, tables
from harness.results.records import Results, Row, Status

_STYLES = {str(status): "bold red" for status in Status if status.failed} | {"right": "green"}


def as_text(results: Results) -> str:
    buffer = io.StringIO()
    show(results, Console(file=buffer, width=80, color_system=None, force_jupyter=False))
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def show(results: Results, console: Console) -> None:
    def say(text: str, style: str = "") -> None:
        console.print(Text(printable(text), style))

    say(findings.heading(results), "bold")
    for host in dict.fromkeys(findings.machine(c.machine) for c in results.comparisons):
        say(host, "dim")
    for table in tables(results):
        console.print()
        show_table(table, console)
    for row in findings.deciding_rows(results):
        _show_explanation(row, console)
    console.print()
    for line in _left_out(results.left_out):
        say(line, "dim")
    say(f"Took {units.duration(results.seconds)}, with seed {results.seed}.", "dim")
    console.print()
    for sentence in findings.answer(results):
        say(sentence, "bold")


def show_table(table: Table, console: Console) -> None:
    console.print(Text(table.title, "bold"))
    grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for index, title in enumerate(table.header):
        words = index < table.text_columns
        # A long name folds; a figure never does.
        widest = max(len(text) for text in [*title.split(), *(r[index].text for r in table.rows)])
        grid.add_column(
            Text(title),
            justify="left" if words else "right",
            overflow="fold",
            width=None if words else widest,
        )
    for row in table.rows:
        grid.add_row(*(Text(printable(cell.text), _STYLES.get(cell.text, "")) for cell in row))
    console.print(grid)
    for note in table.notes:
        console.print(Text(printable(note), "dim"))


def _show_explanation(row: Row, console: Console) -> None:
    if not (lines := findings.explanation(row)):
        return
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


def _left_out(reasons: dict[str, str]) -> list[str]:
    groups = defaultdict(list)
    for name, reason in reasons.items():
        brief = "not installed (see harness list)" if "is not installed" in reason else reason
        groups[brief].append(name)
    return [f"Left out, {why}: {', '.join(names)}." for why, names in groups.items()]
