import pytest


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
        ("sweep --sizes 10,0", "--rows must be"),
        ("diff a.json b.json", "Cannot read a.json"),
        ("new 2fast", "cannot name a package"),
        ("new numpy", "installed"),
        ("comprae", "comprae"),
    ],
)
def test_bad_usage_exits_2_with_one_sentence_before_any_work(command, monkeypatch, line, words):
    monkeypatch.delattr("harness.checking.trial.Trial.open")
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
