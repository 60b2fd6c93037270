"""The checker on the planted faults. `benchmarks/checker.py` does the same over many seeds."""

import shlex

import pytest

import harness
from tests.faulty.edits import FLOAT32_ONLY, after_count
from tests.faulty.honest import HONEST, SEQUENTIAL_SUMS
from tests.faulty.scoring import cause_of, check_all, grade
from tests.faulty.wrong import DIAGNOSABLE, LOOP, NEED_FLOAT64, NUMERICS, PENALTY, SHIFT, WRONG


def each(variants):
    return pytest.mark.parametrize("variant", variants, ids=lambda variant: variant.name)


SUBTLE_IN_FLOAT32 = [variant for variant in NUMERICS if variant.name not in NEED_FLOAT64]


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    return check_all(WRONG + HONEST, tmp_path_factory.mktemp("plugins"), seed=0)


@pytest.fixture(scope="module")
def float32_rows(tmp_path_factory):
    return check_all(SUBTLE_IN_FLOAT32, tmp_path_factory.mktemp("plugins"), FLOAT32_ONLY, seed=1)


@each(WRONG)
def test_a_wrong_plugin_is_caught_and_not_misdiagnosed(rows, variant):
    row = rows[variant.name]
    assert row.status == "wrong"
    assert grade(variant, cause_of(row)) != "wrong", row.failure.cause


@each(SUBTLE_IN_FLOAT32)
def test_float32_alone_is_enough(float32_rows, variant):
    row = float32_rows[variant.name]
    assert row.status == "wrong"
    assert grade(variant, cause_of(row)) != "wrong", row.failure.cause


@each(HONEST)
def test_an_honest_plugin_passes(rows, variant):
    assert rows[variant.name].status == "right", rows[variant.name]


def test_most_causes_are_named(rows):
    named = sum(grade(variant, cause_of(rows[variant.name])) == "right" for variant in DIAGNOSABLE)
    assert named >= 0.9 * len(DIAGNOSABLE)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("returns_none", "the result is None; it must return the new params"),
        ("returns_text", "is a str"),
        ("ragged_lists", "is a list; it must return an array of probabilities"),
        ("reshaped_bias", "b1 has shape (1, 1), not (1,)"),
        ("float64_returned", "W1 is float64"),
        ("overwrites_X", "it changed X"),
        ("shared_buffer", "overwrote the result"),
        ("remembers_results", "remembers its results"),
    ],
)
def test_a_breach_of_the_contract_says_what_was_expected(rows, name, words):
    assert words in rows[name].detail


def test_sequential_float32_sums_pass_over_a_million_rows(plugin):
    assert harness.check(plugin(SEQUENTIAL_SUMS), rows=1_000_000, steps=1, dtype="float32").ok


def test_a_chaotic_problem_passes_honest_code_and_still_fails_wrong_code(plugin):
    drifts = plugin({LOOP: "range(steps // 2 + 1)"}, name="drifts")
    options = {"rows": 200, "lr": 2.0, "probes": False, "budget": 0.01, "processes": 2}
    results = harness.compare([plugin(), drifts], **options)
    assert [row.status for row in results.rows] == ["right", "right", "wrong"]


def test_a_failure_names_its_place_and_replays(plugin, command):
    late = {"= train_step(params, X, Y, lr,": "= train_step(params, X, Y, lr * (_ != 7),"}
    results = harness.check(plugin(late))
    (row,) = results.rows
    assert (row.failure.function, row.failure.step) == ("train", 8)
    assert row.failure.array in row.detail
    assert "expected" in row.detail
    status, output, _ = command(*shlex.split(row.failure.replay)[1:])
    assert status == 1
    assert " ".join(row.detail.split()) in " ".join(output.split())


LIMITED = '''
def supports(layers):
    """Two classes and one hidden layer."""
    return len(layers) == 3 and layers[-1] == 2
'''


def test_a_declared_limit_is_kept_to_and_shown(plugin):
    strict = after_count("assert len(params) == 2 and Y.shape[1] == 2")
    paths = plugin(strict, LIMITED), plugin(strict | {PENALTY: ""}, LIMITED, "no_penalty")
    results = harness.check(paths, seed=0)
    assert [row.status for row in results.rows] == ["right", "wrong"]
    assert "right (limited)" in str(results)
    assert "Two classes and one hidden layer." in str(results)


def test_probes_are_rounded_up_to_a_plugins_blocks(plugin):
    blocks = (
        "def supports(rows, layers): return rows % 128 == 0 == sum(n % 16 for n in layers[1:-1])"
    )
    results = harness.check(
        [plugin(more=blocks), plugin({SHIFT: "z"}, blocks, "unshifted")], dtype="float32"
    )
    assert [row.status for row in results.rows] == ["right", "wrong"]
    assert results.rows[0].cases > 150


def test_a_plugin_that_supports_nothing_has_not_passed(plugin):
    results = harness.check(plugin(more="def supports(): return False"))
    assert (results.rows[0].status, results.exit_status) == ("unsupported", 3)
