"""What is said of made-up measurements, for the cases that a test cannot cause at will."""

from dataclasses import replace

import pytest

from harness.profiling.advice import causes
from harness.profiling.records import Ceiling, Line, Profile, Threads
from harness.profiling.view import as_text
from harness.report.suggestions import suggestions
from harness.results.records import ProblemInfo, Status, Verdict
from tests.support import comparison_of, results_of, timed_row

PROBLEM = ProblemInfo("made-up", "mlp", "train", "1,000 rows", {}, 100, 1e8)
ARITHMETIC, MEMORY = Ceiling("arithmetic", 1e8, 1e11), Ceiling("memory", 1e6, 1e10)
SOUND = Profile(
    "mine.py",
    PROBLEM,
    Verdict(Status.RIGHT),
    seconds=4e-3,
    data=1e6,
    lines=[Line("mine.py", 3, "z = a @ W", 1.0, 1, 5e5, 500_000)],
    cores=4,
    ceilings=[ARITHMETIC, MEMORY],
)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({}, "binds is arithmetic on 4 cores: at most about 4.00x is left"),
        ({"seconds": 1.1e-3}, "at or near the ceiling for arithmetic"),
        ({"ceilings": [MEMORY]}, "Memory would allow 40.0x this speed"),
        ({"ceilings": [], "device": "a GPU"}, "No ceiling was measured, as it runs on a GPU"),
        ({"threads": Threads(2.0, 1.0, 1.5)}, "The machine was busy"),
        ({"threads": Threads(1.0, 0.9, 0.0, 4)}, "Its 4 Python threads take turns"),
        ({"one_thread": 1e-3}, "with --threads 1 a step takes 1.00 ms, not 4.00 ms"),
        ({"all_threads": 0.04}, "with them a step took 40.0 ms"),
    ],
)
def test_the_sentence_follows_from_the_measurements(changes, said):
    assert said in " ".join(as_text([replace(SOUND, **changes)]).split())


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"threads": Threads(3.6, 3.5, 0.1, 4), "one_thread": 0.014},
        {"threads": Threads(1.0, 0.9, 2.5, 4), "one_thread": 0.004},
        {"lines": [Line("mine.py", 3, "z[block] = a[block] @ W", 1.0, 50, 5e5, 10_000)]},
        {
            "data": 500,
            "seconds": 1e-5,
            "lines": [Line("mine.py", 3, "kernel(a)", 1.0, 1, 0)],
            "ceilings": [Ceiling("memory", 500, 1e11)],
        },
    ],
)
def test_sound_code_is_not_blamed(changes):
    assert not causes(replace(SOUND, **changes))


def own(name, seconds):
    return replace(timed_row(name, seconds), profile_command=f"harness profile --impl {name}")


def suggested(*rows):
    return " ".join(suggestions(results_of(comparison_of(timed_row("numpy", 1e-3), *rows))))


def test_compare_points_to_profile_for_the_users_worst_loser_only():
    assert suggested(own("a.py", 3e-3), own("b.py", 7e-3)).endswith("harness profile --impl b.py")
    assert not suggested(own("a.py", 1e-4))
    assert not suggested(own("a.py", 1.01e-3))
    assert not suggested(timed_row("python", 1.0))


@pytest.mark.parametrize(
    ("waited", "other_threads", "advised"), [(0.5, 0.5, True), (0.5, 0, False), (0, 0.5, False)]
)
def test_compare_suggests_one_thread_only_where_threads_waited(waited, other_threads, advised):
    row = timed_row("jax", 1e-3)
    shares = {"waited": waited * 0.01, "other_threads": other_threads * 0.01}
    row = replace(row, samples=[replace(sample, **shares) for sample in row.samples])
    assert ("--threads 1" in suggested(row)) == advised
