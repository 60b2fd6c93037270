"""Functions and objects passed from Python."""

import functools
import inspect
import time
from types import SimpleNamespace

import numpy as np
import pytest

import harness
from harness.report import csv
from harness.testing import checks

QUICK = {"budget": 0.05, "processes": 2, "probes": False}


def make(n, rng):
    return rng.normal(size=n)


def slow(x):
    return np.cumsum(x)


def fast(x):
    return np.add.accumulate(x)


test_checks = checks(fast, reference=slow, inputs=make)


def test_results_are_a_frame_a_figure_and_a_cell():
    def backwards(x):
        return np.cumsum(x[::-1])

    rivals = {"fast": fast, "<b>": backwards, "again": slow}
    results = harness.compare(rivals, reference=slow, inputs=make, size=100, seed=3, **QUICK)
    frame = results.to_frame().set_index("implementation")
    assert not results.ok and list(frame.index) == ["slow", "fast", "<b>"]
    assert frame.speedup["fast"] > 0 and frame.verdict["<b>"] == "wrong"
    assert "reference=slow, inputs=make, size=100" in results.rows[2].failure.replay
    page = results._repr_html_()
    assert "<table" in page and "data:image/png" in page and "&lt;b&gt;" in page
    assert results.plot().axes


def test_help_shows_the_keywords():
    assert {"reference", "size", "layers", "threshold"} <= set(
        inspect.signature(harness.compare).parameters
    )
    assert "threshold" not in harness.check.__doc__ and "sizes: " in harness.sweep.__doc__


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "pass reference= and inputs="),
        ({"reference": slow}, "inputs= is missing"),
        ({"reference": slow, "inputs": make, "rows": 3}, "means nothing for slow"),
        ({"reference": slow, "inputs": np.ones(3)}, "not a function of n"),
    ],
)
def test_a_bad_call_says_what_is_missing(keywords, message):
    with pytest.raises(harness.UsageError, match=message):
        harness.check([fast], **keywords)


def test_an_object_is_a_plugin(plugin):
    functions = {}
    exec(plugin().read_text(), functions)
    model = SimpleNamespace(train_step=functions["train_step"], predict=functions["predict"])
    results = harness.compare({"mine": model}, rows=64, steps=4, **QUICK)
    assert results.ok and results.rows[1].name == "mine" and results.rows[1].samples


def test_a_cache_earns_no_speed_up():
    def by_bytes(x, seen={}):  # noqa: B006
        if x.tobytes() not in seen:
            seen[x.tobytes()] = time.sleep(0.003) or np.cumsum(x)
        return seen[x.tobytes()].copy()

    def whole_numbers(n, rng):
        return rng.integers(0, 99, n)

    results = harness.compare(by_bytes, reference=slow, inputs=whole_numbers, size=999, **QUICK)
    assert "remembers its results" in results.rows[1].detail

    def squared(n, seen={}):  # noqa: B006
        return seen[n] if n in seen else seen.setdefault(n, time.sleep(0.003) or n * n)

    results = harness.compare(squared, reference=functools.partial(pow, exp=2), inputs=int, **QUICK)
    assert results.to_frame().step_seconds[1] > 0.003


def test_arguments_keep_their_layout_and_may_be_objects():
    import pandas as pd

    def inputs(n, rng):
        return rng.normal(size=(n + 1, 4))[::-1, 1], pd.Series([1.0, 2.0]), np.abs, rng

    def reference(column, series, function, rng):
        return function(column) * series.sum() + rng.random(), column.strides

    def same(column, series, function, rng):
        return 3 * function(column) + rng.random(), (-32,)

    def spoils(column, series, function, rng):
        series[0] = 5
        return same(column, series, function, rng)

    rows = harness.check([same, spoils], reference=reference, inputs=inputs, size=9).rows
    assert rows[0].status == "right" and "it changed series" in rows[1].detail


def test_chaos_alone_is_unproven():
    def iterated(x):
        for _ in range(200):
            x = 4 * x * (1 - x)
        return x

    def wrong(x):
        return iterated(x * 0.5)

    def inputs(n, rng):
        return rng.random(min(n, 20))

    results = harness.check([wrong, lambda x: iterated(x)], reference=iterated, inputs=inputs)
    assert [row.status for row in results.rows] == ["unproven", "right"]


@pytest.mark.parametrize("library", ["jax", "torch"])
def test_a_library_gets_its_own_arrays(library):
    pytest.importorskip(library)

    def with_jax(x):
        import jax.numpy as jnp

        return jnp.cumsum(x.at[0].add(0))

    def with_torch(x):
        import torch

        return torch.cumsum(x, 0)

    def inputs(n, rng):
        return rng.random(n, np.float32)

    rival = with_jax if library == "jax" else with_torch
    results = harness.compare(rival, reference=slow, inputs=inputs, size=50, **QUICK)
    assert results.ok and results.rows[1].phases[0].upload > 0


def test_a_cause_claims_no_more_than_its_cases_show():
    def from_the_second(x):
        return np.maximum.accumulate(np.r_[x[1], x])[1:]

    def from_zero(x):
        return np.maximum.accumulate(np.r_[0.0, x])[1:]

    results = harness.check(
        [from_the_second, from_zero],
        reference=lambda x: np.maximum.accumulate(x),
        inputs=lambda n, rng: rng.normal(size=n),
        seed=1,
    )
    raising, data_bound = (row.failure.cause for row in results.rows)
    assert raising == "where it does not raise, the result is wrong only in the first value"
    assert data_bound.endswith("of them in these cases")
    assert "IndexError" in csv.render_sheet(results)


def test_a_sweeps_options_are_refused_elsewhere():
    with pytest.raises(harness.UsageError, match="--sizes is not an option of compare"):
        harness.compare("numpy", sizes=[10, 100])


def test_one_slow_call_of_the_reference_does_not_shrink_the_sizes():
    def interrupted_once(x, seen=set()):  # noqa: B006
        if len(x) > 200 and not seen:
            seen.add(time.sleep(0.1))
        return x + 1

    results = harness.check(
        lambda x: 1 + x, reference=interrupted_once, inputs=lambda n, rng: rng.normal(size=n)
    )
    assert results.comparisons[0].problem.label == "n = 10,000"
