"""What a terminal shows, and how figures are worded."""

import math
import re
from dataclasses import replace

import pytest

from harness.report import findings, outcome
from harness.report.terminal import as_text
from harness.results.records import Gate, Row, Status
from harness.results.statistics import Estimate
from tests.report.made_up import TIMES, by_function, compared, swept, timed, wrong


def tables_in(text):
    return sum(line.startswith("───") for line in text.splitlines())


def lines_of(text):
    return [" ".join(line.split()) for line in text.splitlines()]


@pytest.mark.parametrize(
    ("value", "reach", "words"),
    [
        (15.5, 1.029, "15.5x ±3%"),
        (15.5, 1.5, "about 16x (10x to 23x)"),
        (1 / 20.6, 1.029, "20.6x slower ±3%"),
        (1 / 20.6, 2.5, "about 20x slower (8.2x to 52x)"),
        (1.01, 1.05, "no clear difference"),
        (0.5, 3, "no clear difference (0.17x to 1.5x)"),
        (0.5, math.inf, "2.00x slower"),
    ],
)
def test_a_speedup_in_words(value, reach, words):
    assert findings.speedup(Estimate(value, value / reach, value * reach)) == words


def test_a_lopsided_time_has_both_ends():
    assert findings.time(Estimate(1e-5, 5e-6, 2e-5)) == "10 µs (5.0 to 20 µs)"
    assert findings.time(Estimate(1e-3, 5e-4, 2e-3)) == "1.0 ms (500 µs to 2.0 ms)"


@pytest.mark.parametrize(
    "results",
    [
        compared(more=[wrong()]),
        replace(compared(), gate=Gate(0.05, None, False)),
        swept(),
        by_function({"fast": [1e-5] * 7}),
        by_function({"ada.py": [1e-5, 1e-3], "bob.py": [None, 1e-5]}),
    ],
    ids=["one problem", "gate", "sweep", "one rival", "class"],
)
def test_the_default_is_one_table_and_verbose_has_them_all(results):
    text, verbose = as_text(results), as_text(results, verbose=True)
    assert tables_in(text) == 1 < tables_in(verbose)
    assert "GFLOP/s" in verbose and "GFLOP/s" not in text
    assert text.splitlines()[-1] == verbose.splitlines()[-1]


def test_the_table_ranks_the_right_and_each_failure_is_explained():
    lines = lines_of(as_text(compared(more=[wrong()])))
    assert [line.split()[:2] for line in lines[4:8]] == [
        ["fast", "right"],
        ["numpy", "right"],
        ["slow", "right"],
        ["cheat", "wrong"],
    ]
    assert "20.0x slower" in lines[6] and lines[7] == "cheat wrong"
    assert {"cause no penalty", "replay harness check"} <= set(lines)


def test_the_answer_says_that_all_are_right_and_what_was_left_out():
    results = compared(more=[Row("gpu", Status.UNAVAILABLE, detail="no driver")])
    answer = outcome.answer(replace(results, left_out={"jax": "jax is not installed"}))
    assert (
        answer[0]
        == "All 3 that ran are right: they agree with the reference; gpu could not run here."
    )
    assert answer[-1] == "Left out, not installed (see harness list): jax."
    unprobed = compared(more=[replace(timed("new", 1e-5), probed=False)])
    assert "All" not in outcome.answer(unprobed)[0]


def test_a_lone_slower_rival_is_the_subject_of_the_answer():
    answer = outcome.answer(compared({"numpy": 1e-4, "slow": 2e-3}))
    assert answer[1] == "slow is 20.0x slower than numpy."


def test_a_gate_has_the_last_word():
    text = as_text(replace(compared(), gate=Gate(0.05, None, False)))
    assert text.endswith("The gate fails on slow.")
    assert any(line.startswith("slow right 2.00 ms +19") for line in lines_of(text))


def test_ahead_after_follows_from_its_own_table():
    late = timed("late", 5e-5)
    late.phases[:] = [replace(phases, first_call=0.51) for phases in late.phases]
    text = as_text(compared({"numpy": 1e-4}, [late]), verbose=True)
    lines = lines_of(text.partition("What does set-up cost?")[2])
    assert lines[2].endswith("ahead of") and lines[3].endswith("numpy after")
    assert any(re.search(r"510 ms 50.0 µs 10,00\d steps$", line) for line in lines)
    assert any(line.startswith("numpy") and line.endswith("9.90 ms") for line in lines)


def test_a_table_too_wide_for_the_screen_loses_no_figure():
    times = {f"{'long_' * 9}{n}.py": [2e-3] * 7 for n in range(2)}
    text = as_text(by_function(times)).partition("A figure means")[0]
    assert max(map(len, text.splitlines())) <= 80
    assert text.count("20x slower") == 14


def test_remarks_on_a_whole_class_wait_behind_verbose():
    rows = [replace(timed(f"{n}.py", 1e-5), named=True, notes=["A remark."]) for n in range(9)]
    few, many = compared(TIMES, rows[:2]), compared(TIMES, rows)
    assert [as_text(r).count("A remark.") for r in (few, many)] == [2, 0]
    assert "-v shows notes on 9" in as_text(many)
    assert as_text(many, verbose=True).count("A remark.") == 9


def test_a_users_functions_are_each_named_once_and_the_reference_is_no_rival():
    results = by_function({"ada.py": [1e-5, 1e-5]})
    comparisons = [
        replace(
            c,
            problem=replace(c.problem, name=c.problem.function, workload="task.py"),
            rows=[replace(c.rows[0], cases=0, error=0.0), c.rows[1]],
        )
        for c in results.comparisons
    ]
    results = replace(results, comparisons=comparisons)
    assert findings.heading(results) == "f0 and f1 in task.py: 5,000 rows"
    first, second, *_ = outcome.answer(results)
    assert first == "ada.py agrees with the reference." and second.startswith("f0: ada.py")
