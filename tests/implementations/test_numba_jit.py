"""What the checker cannot see of numba-jit's arithmetic: every tail, path and rounding."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest

from harness.workloads.network.reference import Network
from harness_implementations.numba_jit import network, planning, threads, vector

DTYPES = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def problem(rows, widths, dtype=np.float32):
    rng = np.random.default_rng([rows, *widths])
    params = [
        ((rng.standard_normal((n, k)) / n**0.5).astype(dtype), rng.standard_normal(k, dtype))
        for n, k in pairwise(widths)
    ]
    labels = rng.integers(max(2, widths[-1]), size=(rows, 1))
    Y = (labels == np.arange(widths[-1])).astype(dtype)
    return params, rng.standard_normal((rows, widths[0]), dtype), Y


def flat(params):
    return np.concatenate([array.ravel() for pair in params for array in pair])


def assert_right(rows, widths, dtype=np.float32):
    params, X, Y = problem(rows, widths, dtype)
    exact = [(W.astype(float), b.astype(float)) for W, b in params]
    close = {"rtol": 0, "atol": 32 * np.finfo(dtype).eps, "err_msg": f"{rows} x {widths}"}
    np.testing.assert_allclose(network.predict(params, X), Network().predict(exact, X), **close)
    for steps in (1, 3):
        np.testing.assert_allclose(
            flat(network.train(params, X, Y, 0.3, 0.7, steps)),
            flat(Network().train(exact, X, Y, 0.3, 0.7, steps)),
            **close,
        )


def assert_every_tail_is_right(dtype):
    for size in range(1, 50):
        assert_right(size, (5, 3), dtype)
        assert_right(37, (size, 1), dtype)
        assert_right(70, (size, 50 - size, size + 1), dtype)


@DTYPES
def test_every_remainder_of_a_block_is_right(dtype):
    assert_every_tail_is_right(dtype)


def test_a_wide_layer_after_a_narrow_one_is_right_and_compiles_nothing():
    assert_right(200, (2, 4, 2))
    kernel = network.compiled(network._train, np.dtype(np.float32))
    compiled_before = list(kernel.signatures)
    assert_right(200, (2, 100, 2))
    assert_right(200, (2, 4, 4, 4, 2))
    assert kernel.signatures == compiled_before


@DTYPES
@pytest.mark.parametrize(
    ("rows", "widths", "field"),
    [
        (30_001, (37, 1), "streamed"),
        (30_001, (451, 1), "prefetch_passes"),
        (20_001, (450, 9, 3), "prefetch_step"),
        (70, (300, 300, 5), "slices"),
    ],
)
def test_the_paths_for_large_problems_are_right(rows, widths, field, dtype):
    layout = planning.plan(widths, rows, np.dtype(dtype).itemsize, True, True).layout
    assert getattr(layout, field) > (field == "slices"), "this shape no longer takes that path"
    assert_right(rows, widths, dtype)


def test_arrays_need_no_alignment():
    def shifted(array):
        copy = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
        copy[...] = array
        return copy

    params, X, Y = problem(100, (20, 7, 3))
    expected = flat(network.train(params, X, Y, 0.3, 0.7, 2))
    assert np.array_equal(
        flat(network.train(params, shifted(X), shifted(Y), 0.3, 0.7, 2)), expected
    )


def results():
    """Some of everything that threads share out."""
    params, X, Y = problem(20_000, (20, 30, 5))
    trained = network.train(params, X, Y, 0.3, 0.7, 4)
    v = X.ravel()
    parts = [flat(trained), network.predict(trained, X), vector.exp(v), vector.dot(v, v)]
    return b"".join(part.tobytes() for part in parts)


def test_results_do_not_depend_on_the_number_of_threads(monkeypatch):
    answers = set()
    for shared in map(threads.start, (1, 2, 3, 7)):
        monkeypatch.setattr(threads, "pool", lambda wanted, shared=shared: shared)
        answers.update(results() for _ in range(3))
    assert len(answers) == 1


def test_several_python_threads_may_call_at_once():
    expected = results()
    with ThreadPoolExecutor(4) as executor:
        assert all(executor.map(lambda _: results() == expected, range(24)))


def test_a_caller_does_not_wait_for_workers_that_never_come(monkeypatch):
    expected = results()
    monkeypatch.setattr("threading.Thread.start", lambda self: None)
    shared = threads.start(4)
    monkeypatch.setattr(threads, "pool", lambda wanted: shared)
    assert results() == expected


@pytest.mark.parametrize(
    ("numba", "openmp", "expected"),
    [("", "", 8), ("", "3", 3), ("", "4,2", 4), ("2", "3", 2), ("99", "", 8), ("", "many", 8)],
)
def test_the_environment_limits_the_threads(monkeypatch, numba, openmp, expected):
    monkeypatch.setattr("numba.config.NUMBA_DEFAULT_NUM_THREADS", 8)
    monkeypatch.setenv("NUMBA_NUM_THREADS", numba)
    monkeypatch.setenv("OMP_NUM_THREADS", openmp)
    assert threads.thread_count() == expected


def test_memory_does_not_grow_with_the_rows():
    def peak(rows):
        arguments = problem(rows, (4, 64, 2))
        tracemalloc.start()
        with ThreadPoolExecutor(1) as executor:  # A new thread has a new workspace.
            executor.submit(network.train, *arguments, 0.1, 0.1, 2).result()
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    network.train(*problem(5000, (4, 64, 2)), 0.1, 0.1, 2)
    assert peak(3_000_000) < 1.5 * peak(1_500_000)


@DTYPES
@pytest.mark.parametrize("name", ["exp", "log"])
def test_exp_and_log_are_within_a_few_roundings_everywhere(name, dtype):
    rng = np.random.default_rng(0)
    any_bits = np.frombuffer(rng.bytes(400_000), dtype)
    ordinary = [rng.uniform(*ends, 50_000) for ends in [(-800, 800), (-110, 110), (0, 2)]]
    v = np.concatenate([any_bits, *ordinary, [0, np.inf, -np.inf, np.nan]], dtype=dtype)
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(v.astype(np.longdouble)).astype(dtype)
    actual, finite = getattr(vector, name)(v), np.isfinite(expected)
    np.testing.assert_array_equal(actual[~finite], expected[~finite])
    np.testing.assert_array_max_ulp(actual[finite], expected[finite], 2)


@DTYPES
def test_tanh_is_accurate_when_tiny_and_exactly_one_when_saturated(dtype):
    # One step from a zero weight leaves -lr * tanh(b) * (0.5 - y) in each output weight.
    b = np.geomspace(1e-30, 1e30, 4001, dtype=dtype) * np.resize(np.array([1, -1], dtype), 4001)
    params = [(np.zeros((1, 4001), dtype), b), (np.zeros((4001, 1), dtype), np.zeros(1, dtype))]
    one = np.ones((1, 1), dtype)
    tanh = network.train_step(params, one, one, 2.0, 0.0)[1][0].ravel()
    np.testing.assert_array_max_ulp(tanh, np.tanh(b.astype(np.longdouble)).astype(dtype), 4)
    assert np.all(abs(tanh[abs(b) > 20]) == 1)
