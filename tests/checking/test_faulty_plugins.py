"""The checker on the planted faults. `benchmarks/checker.py` grades them all in full.

Here, those that the numbers alone show are judged in this process, and mostly on small probes.
"""

import shlex
from functools import cache

import pytest

import harness
from tests.faulty.edits import after_count
from tests.faulty.honest import HONEST, SEQUENTIAL_SUMS
from tests.faulty.scoring import cause_of, check_all, grade, module_of, observations, suite_of
from tests.faulty.settings import ASSIGNMENT, HONEST_SETTINGS, USUAL, WRONG_SETTINGS
from tests.faulty.wrong import (
    DIAGNOSABLE,
    FORM,
    LOOP,
    NEED_FLOAT64,
    NUMERICS,
    PENALTY,
    SHIFT,
    STATE,
)


def each(variants):
    return pytest.mark.parametrize("variant", variants, ids=lambda variant: variant.name)


def is_small(case):
    return case.work < 3e4 and case.steps <= 20


def named(variants, *names):
    return [variant for variant in variants if variant.name in names]


BREACHES = {
    "overwrites_X": "it changed X",
    "shared_buffer": "overwrote the result",
    "remembers_results": "remembers its results",
}
ACROSS_CALLS = named(
    STATE, *BREACHES, "momentum", "cached_by_id", "Y_cached_by_X", "threads_lose_updates"
)
ACROSS_CALLS += named(WRONG_SETTINGS, "global_moments")
IN_THE_NUMBERS = DIAGNOSABLE + named(STATE, "one_step_short", "at_least_one_step")
IN_THE_NUMBERS += [variant for variant in WRONG_SETTINGS if variant not in ACROSS_CALLS]
BY_NAME = {variant.name: variant for variant in IN_THE_NUMBERS}


def first_wrong(variant, wanted=lambda case: True):
    """A small probe if one will do."""
    suite, module = suite_of(variant.problem, 0), module_of(variant)
    for small in (True, False):
        for function in suite.functions:
            cases = [c for c in suite.probes(function) if wanted(c) and is_small(c) == small]
            for observation in observations(module, suite, cases):
                if not observation.right:
                    return observation
    return None


@cache
def cause(name):
    variant = BY_NAME[name]
    suite, wrong = suite_of(variant.problem, 0), first_wrong(variant).case
    cases = [c for c in suite.probes(wrong.function) if is_small(c) or c.work < 30 * wrong.work]
    return suite.spec.diagnose(list(observations(module_of(variant), suite, cases)))


@each(IN_THE_NUMBERS)
def test_a_wrong_plugin_is_caught_and_not_misdiagnosed(variant):
    assert grade(variant, cause(variant.name)) != "wrong", cause(variant.name)


def test_most_causes_are_named():
    silent = [variant.name for variant in IN_THE_NUMBERS if not cause(variant.name)]
    assert len(silent) <= 0.05 * len(IN_THE_NUMBERS), silent


@each([variant for variant in NUMERICS if variant.name not in NEED_FLOAT64])
def test_float32_alone_is_enough(variant):
    assert first_wrong(variant, lambda case: case.dtype == "float32")


@each(FORM)
def test_a_result_of_the_wrong_form_is_caught(variant):
    assert first_wrong(variant)


@each(HONEST + [variant for variant in HONEST_SETTINGS if variant.settings in (USUAL, ASSIGNMENT)])
def test_an_honest_plugin_passes(variant):
    assert not first_wrong(variant, lambda case: case.work < 1e6 and case.steps <= 20)


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    variants = ACROSS_CALLS + named(FORM, "returns_none", "reshaped_bias", "float64_returned")
    folder = tmp_path_factory.mktemp("plugins")
    return check_all(variants, folder, seed=0, dtype="float32", steps=16)


@each(ACROSS_CALLS)
def test_a_fault_across_calls_is_caught_and_not_misdiagnosed(rows, variant):
    row = rows[variant.name]
    assert row.status == "wrong"
    assert grade(variant, cause_of(row)) != "wrong", row.failure.cause


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("returns_none", "the result is None; it must return the new params"),
        ("reshaped_bias", "b1 has shape (1, 1), not (1,)"),
        ("float64_returned", "W1 is float64"),
        *BREACHES.items(),
    ],
)
def test_a_breach_of_the_contract_says_what_was_expected(rows, name, words):
    assert words in rows[name].detail


def test_sequential_float32_sums_pass_over_a_million_rows(plugin):
    options = {"rows": 1_000_000, "function": "train_step", "dtype": "float32"}
    assert harness.check(plugin(SEQUENTIAL_SUMS), **options).ok


def test_a_chaotic_problem_passes_honest_code_and_still_fails_wrong_code(plugin):
    drifts = plugin({LOOP: "range(steps // 2 + 1)"}, name="drifts")
    options = {"rows": 200, "lr": 2.0, "probes": False, "budget": 0.01, "processes": 2}
    results = harness.compare([plugin(), drifts], **options)
    assert [row.status for row in results.rows] == ["right", "right", "wrong"]


def test_a_failure_names_its_place_and_replays(plugin, command):
    late = {"= train_step(params, X, Y, lr,": "= train_step(params, X, Y, lr * (_ != 7),"}
    results = harness.check(plugin(late), function="train", dtype="float64")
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
    results = harness.check(paths, seed=0, function="train_step", dtype="float32")
    assert [row.status for row in results.rows] == ["right", "wrong"]
    assert "right (limited)" in str(results)
    assert "Two classes and one hidden layer." in str(results)


def test_probes_are_rounded_up_to_a_plugins_blocks(plugin):
    blocks = (
        "def supports(rows, layers): return rows % 128 == 0 == sum(n % 16 for n in layers[1:-1])"
    )
    results = harness.check(
        [plugin(more=blocks), plugin({SHIFT: "z"}, blocks, "unshifted")],
        dtype="float32",
        function="train_step",
    )
    assert [row.status for row in results.rows] == ["right", "wrong"]
    assert results.rows[0].cases > 50


def test_a_plugin_that_supports_nothing_has_not_passed(plugin):
    results = harness.check(plugin(more="def supports(): return False"), dtype="float32")
    assert (results.rows[0].status, results.exit_status) == ("unsupported", 3)
