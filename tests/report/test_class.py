"""What a teacher makes of a class's results."""

import csv
import re
from dataclasses import replace
from pathlib import Path

import pytest

from harness.results import storage
from harness.results.records import Regions
from tests.report.made_up import by_function, compared, wrong

CLASS = {"ada/hw.py": [1e-5, 2e-3], "bob.ipynb": [None, 5e-5], "=eve.py": [1e-5, None]}
COMMAND = "harness compare --impl class/ada --impl class/bob.ipynb --baseline zed.py --seed 7"


@pytest.fixture
def report(command):
    def call(results, *words):
        storage.save(results, Path("class.json"))
        return command("report", "class.json", *words)

    return call


def test_the_sheet_has_a_line_for_each_file_and_columns_for_each_function(report):
    results = replace(by_function(CLASS), left_out={"late.zip": "an archive"})
    assert report(results, "--sheet", "-o", "sheet.csv")[0] == 0
    lines = csv.DictReader(Path("sheet.csv").read_text("utf-8-sig").splitlines())
    columns = ["implementation", "verdict", "f0", "f0 speed-up", "f1", "f1 speed-up", "reason"]
    assert [[line[column] for column in columns] for line in lines][1:] == [
        ["ada/hw.py", "right", "right", "9.74", "right", "0.0501", ""],
        ["bob.ipynb", "wrong", "wrong", "", "right", "1.99", "no penalty"],
        ["'=eve.py", "wrong", "right", "9.74", "wrong", "", "no penalty"],
        ["late.zip", "left out", "", "", "", "", "an archive"],
    ]


@pytest.mark.parametrize("ending", ["html", "md", "csv"])
def test_one_submissions_report_has_no_trace_of_the_others(report, ending):
    times = {"zed.py": 1e-4, "ada/hw.py": 1e-5, "bob.ipynb": 2e-5}
    results = replace(
        compared(times, [wrong("eve.py")], pictures=True),
        baseline="zed.py",
        command=COMMAND,
        left_out={"kim.zip": "an archive", "ada/plot.py": "another file"},
    )
    regions = results.comparisons[0].pictures.regions
    regions["ada/hw.py"] = Regions(regions["zed.py"].grid, "It used the weights of bob.ipynb.")
    assert report(results, "--impl", "ada", "-o", f"ada.{ending}")[0] == 0
    text = re.sub(r"base64,[^\"]*", "", Path(f"ada.{ending}").read_text("utf-8"))
    assert not re.findall(r"bob\.|eve\.|zed\.|kim\.|no penalty", text)
    assert "ada/hw.py" in text
    if ending != "csv":
        assert "10.0x the speed of baseline" in text and "ada/plot.py" in text
        assert "harness compare --impl ada/hw.py --seed 7" in text


def test_each_submission_gets_a_file_inside_the_folder(report):
    results = by_function(CLASS | {"../up.py": [1e-5, 1e-5]})
    assert report(results, "--each", "-o", "feedback/{}.md")[0] == 0
    written = {path.name: path.read_text("utf-8") for path in Path("feedback").iterdir()}
    assert sorted(written) == ["_._up.py.md", "_eve.py.md", "ada_hw.py.md", "bob.ipynb.md"]
    assert "no penalty" in written["bob.ipynb.md"] and "no penalty" not in written["ada_hw.py.md"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--impl ada/hv.py -o a.md", "did you mean 'ada/hw.py'"),
        ("--impl ad -o a.md", "no submission called 'ad'"),
        ("--each -o a.md", "needs {}"),
        ("--sheet -o a.md", "makes a .csv"),
    ],
)
def test_bad_usage(report, words, cause):
    status, _, errors = report(by_function(CLASS), *words.split())
    assert status == 2 and cause in errors


def test_two_submissions_never_share_a_file(report):
    results = by_function({"a/b.py": [1e-5], "a_b.py": [1e-5]})
    assert report(results, "--each", "-o", "{}.md")[0] == 2
    assert not list(Path().glob("*.md"))


def test_a_function_on_two_problems_has_no_one_cell(report):
    first = by_function(CLASS)
    more = [replace(c, problem=replace(c.problem, name="digits")) for c in first.comparisons]
    results = replace(first, comparisons=first.comparisons + more)
    assert report(results, "--sheet", "-o", "sheet.csv")[0] == 2
    assert report(results, "-o", "all.md")[0] == 0
    assert "Who got what right?" not in Path("all.md").read_text("utf-8")
