import os
import re
import subprocess
from pathlib import Path

import pytest

import harness
from tests.support import HARNESS


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("compare --layers 2", "--layers takes 2 to 100 widths"),
        ("compare --layers 2,x", "whole numbers"),
        ("compare --layers 2,0,2", "Each width"),
        ("compare --layers 2,4,1", "at least 2 classes"),
        ("compare --layers 3,4,2 --problem moons", "must start with 2"),
        ("compare --rows 0", "--rows must be"),
        ("compare --rows many", "--rows"),
        ("compare --rows 100000000000", "GB of memory"),
        ("compare --layers 2,1000000,1000000,2", "GB of memory"),
        ("compare --problem digits --rows 5000", "only 1,797 rows"),
        ("compare --lr nan", "--lr must be a finite number"),
        ("compare --lr 1e300", "overflows float32"),
        ("compare --reg -1", "--reg"),
        ("compare --steps 0", "--steps"),
        ("compare --timeout 0", "--timeout"),
        ("compare --dtype float16", "no dtype called"),
        ("compare --impl numba-jti", "did you mean 'numba-jit'?"),
        ("compare --baseline nunpy", "did you mean 'numpy'?"),
        ("compare --impl absent.py", "no file or folder absent.py"),
        ("compare --impl .", "no .py files"),
        ("compare --workload mpl", "did you mean 'mlp'?"),
        ("compare --workload vector --lr 1", "means nothing for vector"),
        ("compare --workload logistic --layers 3,4,1", "one layer"),
        ("compare --problem moon", "did you mean 'moons'?"),
        ("compare --json absent/out.json", "Cannot write absent/out.json"),
        ("compare --json .", "it is a folder"),
        ("compare --json out --html out", "also reads or writes"),
        ("compare --impl a.py --json a.py", "also reads or writes"),
        ("compare --impl python --threshold 0.05", "such as 5%"),
        ("compare --target y", "go together"),
        ("compare --colour", "--colour"),
        ("sweep --vary depth", "depth"),
        ("sweep --sizes 10,0", "Each value in --sizes"),
        ("check --json helper.py", "a Python file"),
        ("check mine.py", "put --impl before"),
        ("compare --impl numpy --threshold 5%", "other than the baseline"),
        ("diff a.json b.json", "Cannot read a.json"),
        ("new 2fast", "cannot name a package"),
        ("new numpy", "installed"),
        ("comprae", "comprae"),
    ],
)
def test_bad_usage_exits_2_with_one_sentence_before_any_work(command, monkeypatch, line, words):
    monkeypatch.delattr("harness.checking.connection.Connection.start")
    status, output, errors = command(*line.split())
    assert (status, output) == (2, "")
    assert words in errors
    assert errors.count("\n") == 1


def test_a_plugins_text_stays_text_in_the_terminal(command, plugin):
    path = plugin(more=r"raise ValueError('[red]中文\x1b[2J')", name="[bold]x")
    status, output, _ = command("check", "--impl", path)
    assert status == 1
    assert "[bold]x.py" in output
    assert r"[red]中文\x1b[2J" in output


def test_a_reader_that_leaves_early_changes_neither_the_status_nor_the_files(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    words = ["check", "--impl", "numpy", "--function", "predict", "--html", "out.html"]
    run = subprocess.run([*HARNESS, *words], cwd=tmp_path, stdout=writer)
    os.close(writer)
    assert run.returncode == 0
    assert "numpy" in (tmp_path / "out.html").read_text("utf-8")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_output_that_cannot_be_written_is_no_traceback():
    with Path("/dev/full").open("w") as full:
        run = subprocess.run([*HARNESS, "list"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert run.returncode
    assert "harness: No space left" in run.stderr
    assert "Traceback" not in run.stderr


def test_python_takes_the_commands_options(tmp_path):
    (tmp_path / "own.csv").write_text("x,y\n1,a\n2,b\n3,a\n")
    results = harness.check("numpy", data=tmp_path / "own.csv", target="y", function="predict")
    assert results.ok
    assert results.comparisons[0].problem.settings["rows"] == 3
    with pytest.raises(harness.UsageError, match="did you mean 'layers'"):
        harness.check("numpy", layer=(2, 2))


def test_help_groups_its_options_as_they_are_declared(command):
    sections = re.split(r"(?m)^(\S.*):\n", command("compare", "--help")[1])[1:]
    groups = {
        heading: re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", text)
        for heading, text in zip(sections[::2], sections[1::2], strict=True)
    }
    assert groups["Gates for CI"] == ["--against", "--threshold", "--at-least"]
    assert "--layers" in groups["The model"] and "--verbose" in groups["Output"]
    assert next(iter(groups.values()))[0] == "--impl"


def test_verbose_adds_the_seed(command):
    words = ["check", "--impl", "numpy", "--function", "predict", "--dtype", "float32"]
    assert "with seed 5" in command(*words, "--seed", 5, "-v")[1]
