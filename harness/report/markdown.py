"""Results as Markdown, for a pull request. A plugin's text is never read as markup."""

import re
import textwrap
from collections.abc import Iterable, Sequence

from harness.report import across, findings, outcome
from harness.report.provenance import provenance
from harness.report.summary import class_sheet
from harness.report.tables import Table, tables
from harness.results.records import Results

# Markup anywhere, and what would start a list or underline a heading at the start of a line.
_MARKUP = re.compile(r"[\\`*_\[\]<>|&$~#@]|:(?=[^\s\d])|^[-+=](?![\d.])|(?<=\d)[.)](?= )")


def render(results: Sequence[Results]) -> str:
    runs, blocks = across.in_order(results), []
    if together := across.overview(runs):
        blocks += [render_table(across.table(together)), _list(across.answer(together))]
    for number, run in enumerate(runs, 1):
        blocks += _run(run, f"Run {number}: " if len(runs) > 1 else "")
    return "\n\n".join(filter(None, blocks)) + "\n"


def render_table(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    rules = [":--" if i < table.text_columns else "--:" for i in range(len(table.header))]
    lines = [line(map(_text, table.header)), line(rules)]
    lines += [line(_text(cell.text) for cell in row) for row in table.rows]
    return "\n\n".join([f"### {_text(table.title)}", "\n".join(lines), *map(_text, table.notes)])


def _run(results: Results, prefix: str) -> list[str]:
    blocks = [f"## {prefix}{_text(findings.heading(results))}", _list(outcome.answer(results))]
    blocks += map(render_table, filter(None, [class_sheet(results)]))
    blocks += map(render_table, tables(results))
    for row in findings.worst_rows(results):
        if lines := findings.explanation(row):
            blocks += [f"### {_text(row.name)}: {findings.verdict(row)}", _facts(lines)]
    if results.left_out:
        blocks += ["### Left out", _facts(results.left_out.items())]
    command = textwrap.indent(findings.shareable(results.command), "    ")
    return [*blocks, "### How was it run?", _facts(provenance(results)), "To repeat it:", command]


def _facts(lines: Iterable[tuple[str, str]]) -> str:
    return _list(f"{label}: {text}" for label, text in dict.fromkeys(lines))


def _list(items: Iterable[str]) -> str:
    return "\n".join(f"- {_text(item)}" for item in items)


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", findings.shareable(text).strip()).replace("\n", "<br>")
