"""The Markdown and CSV views."""

import csv
import io

import pytest
from markdown_it import MarkdownIt

from harness.report import csv as csv_view
from harness.report import markdown
from harness.report.tables import Cell, Table
from tests.report.made_up import AWKWARD, awkward, compared, swept, wrong


def inlines(text):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(text)
    return [token.children for token in tokens if token.type == "inline"]


def records(*results):
    return list(csv.DictReader(io.StringIO(csv_view.render(results))))


@pytest.mark.parametrize("text", [*AWKWARD, "# a", "- a", "1. a", "---", "~~a~~", "&lt;", "a\\"])
def test_markdown_reads_back_as_the_same_text(text):
    table = Table(text, ["name", "time"], [[Cell(text), Cell("+1.0%")]], [text])
    found = [[(c.type, c.content) for c in each] for each in inlines(markdown.render_table(table))]
    assert found == [[("text", each)] for each in [text, "name", "time", text, "+1.0%", text]]


def test_markdown_has_the_answer_the_tables_and_the_diagnosis():
    text = markdown.render([awkward(), compared(cpu="Other CPU")])
    children = [child for each in inlines(text) for child in each]
    assert {child.content for child in children if child.type != "text"} == {"<br>"}
    assert {
        "Machines side by side",
        "fast is fastest: 11.1x the speed of numpy.",
        "cause: no penalty",
        *AWKWARD,
    } <= {child.content for child in children}
    assert text.endswith("    harness compare --seed 7\n")


def test_csv_has_plain_numbers_and_none_for_a_wrong_plugin():
    rows = {row["implementation"]: row for row in records(compared(more=[wrong()]))}
    low, value, high = (float(rows["fast"][f"speedup{end}"]) for end in ("_low", "", "_high"))
    assert low < value == pytest.approx(100 / 9, rel=1e-3) and value < high
    assert rows["cheat"]["cause"] == wrong().failure.cause
    assert float(rows["slow"]["step_seconds"]) == pytest.approx(2e-3, rel=1e-3)
    assert [rows["cheat"][key] for key in ("verdict", "step_seconds", "speedup")] == [
        "wrong",
        "",
        "",
    ]


def test_csv_gives_no_time_at_any_size_to_a_plugin_that_failed_at_one():
    results = swept()
    results.comparisons[1].rows[1] = wrong("fast")
    rows = [row for row in records(results) if row["implementation"] == "fast"]
    assert [(r["size"], r["verdict"], r["step_seconds"]) for r in rows] == [
        ("10", "wrong", ""),
        ("1000", "wrong", ""),
    ]


def test_csv_has_no_formula():
    names = [row["implementation"] for row in records(awkward())]
    assert names[1:-1] == [name.replace("=1+1", "'=1+1") for name in AWKWARD]
