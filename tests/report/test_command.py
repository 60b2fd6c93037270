import json
import os
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import matplotlib
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from harness.report.palette import palette_of
from harness.results import storage
from tests.report.made_up import awkward, compared, comparison, swept, wrong


def saved(results, name="in.json"):
    storage.save(results, Path(name))
    return name


def benchmark(name, seconds, right=True, function="train", **stats):
    shared = asdict(comparison())
    record = {
        "name": name,
        "problem": shared["problem"] | {"function": function},
        "machine": shared["machine"],
        "steps": 100,
        "error": 0.1 if right else None,
        "right": right,
        "detail": "" if right else "W1 is off",
    }
    return {"extra_info": {"harness": record}, "stats": {"median": seconds, **stats}}


def benchmarks(*entries):
    return json.dumps({"benchmarks": entries, "datetime": "2026-01-01T10:00:00.123456+00:00"})


def test_a_real_check_writes_its_page(command, plugin):
    status, *_ = command("check", "--impl", plugin(), "--function", "predict", "--html", "out.html")
    assert status == 0
    assert "mine.py agrees with the reference." in Path("out.html").read_text("utf-8")


def test_the_picture_shows_the_right_plugins_of_a_comparison_and_a_sweep(command):
    runs = [compared(more=[wrong()]), swept("中文")]
    assert command("report", saved(runs[0]), saved(runs[1], "b.json"), "-o", "out.PNG")[0] == 0
    pixels, palette = imread("out.PNG")[..., :3], palette_of(runs)
    shown = {
        name
        for name, look in palette.items()
        if (abs(pixels - to_rgb(look.colour)).max(axis=-1) < 0.002).any()
    }
    assert shown == {"numpy", "fast", "slow", "中文"}


def test_files_are_utf8_in_an_ascii_locale(command):
    name = saved(awkward())
    script = "from harness.cli.main import run\nfor end in 'html', 'md', 'csv':\n"
    script += f"    assert run(['report', '{name}', '-o', 'out.' + end]) == 0"
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    environment = os.environ | locale | {"MPLCONFIGDIR": matplotlib.get_cachedir()}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    for end in ("html", "md", "csv"):
        assert "中文" in Path(f"out.{end}").read_text("utf-8")


def test_pytest_benchmark_times_have_no_interval_and_a_wrong_one_no_rank(command):
    Path("in.json").write_text(
        benchmarks(
            benchmark("numpy", 0.01),
            benchmark("fast", 9, data=[0.001, 0.002, 0.003]),
            benchmark("cheat", 1e-6, right=False),
            benchmark("cheat", 1e-6),
            benchmark("numpy", 0.01, function="predict"),
            {"name": "someone else's", "extra_info": {}, "stats": {"median": 1}},
        )
    )
    assert command("report", "in.json", "-o", "out.md")[0] == 0
    text = Path("out.md").read_text("utf-8")
    assert "| fast | 20.0 µs | 5.00x |" in text
    assert "fast is fastest: 5.00x the speed of numpy." in text and "cheat failed" in text
    assert "The file has no predict of it" in text
    assert "±" not in text and "no clear" not in text
    assert command("report", "in.json", "-o", "out.html")[0] == 0


def ragged():
    results = compared(pictures=True)
    results.comparisons[0].pictures.regions["fast"].grid[0] = "0"
    return json.dumps(asdict(results))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"format": "harness-res', "is cut short"),
        ("[]", "not a harness results file"),
        (json.dumps(asdict(compared({}))), "holds no results"),
        (ragged(), "cannot be drawn"),
        (benchmarks({"extra_info": {}}), "harness.testing.benchmarks"),
        (benchmarks({"extra_info": {"harness": {}}}), "lacks 'problem'"),
        (benchmarks(3), "not as pytest-benchmark saves it"),
        (benchmarks(benchmark("numpy", 0)), "has no time"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_file_is_named_with_the_cause_and_nothing_is_lost(command, content, cause):
    Path("bad.json").write_text(content)
    Path("out.html").write_text("mine")
    status, _, errors = command("report", saved(compared()), "bad.json", "-o", "out.html")
    assert status == 2 and "bad.json" in errors and cause in errors
    assert Path("out.html").read_text() == "mine"


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("out.pdf", "must end in"),
        ("in.json", "also reads"),
        ("no/out.md", "No such"),
        ("out.png", "no speed-ups"),
    ],
)
def test_an_output_that_cannot_be_made_is_refused(command, output, cause):
    status, _, errors = command("report", saved(compared({"numpy": 1e-4})), "-o", output)
    assert status == 2 and cause in errors
    assert [path.name for path in Path().glob("[io]*")] == ["in.json"]
