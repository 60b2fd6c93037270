"""What the checker cannot see of numba-jit's arithmetic: every tail, path and rounding."""

import contextlib
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
from numba.core import event

from harness_implementations.numba_jit import (
    compiling,
    network,
    planning,
    settings,
    streaming,
    threads,
    vector,
)
from tests.implementations import reference
from tests.implementations.reference import OUTPUTS_AND_LOSSES, flat, problem

DTYPES = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def assert_right(rows, widths, dtype=np.float32, **settings):
    params, X, Y = problem(rows, widths, dtype)
    close = {"rtol": 0, "atol": 32 * np.finfo(dtype).eps, "err_msg": f"{rows} x {widths}"}
    np.testing.assert_allclose(network.predict(params, X), reference.predict(params, X), **close)
    for steps in (1, 3):
        np.testing.assert_allclose(
            flat(network.train(params, X, Y, 0.3, 0.7, steps, **settings)),
            flat(reference.train(params, X, Y, 0.3, 0.7, steps, **settings)),
            **close,
        )


@contextlib.contextmanager
def planned(by_layers):
    """Force one kind of plan, with as many chunks as it can have, on a workspace full of NaN."""

    def resources(kernel):
        shared, memory = original(kernel)
        memory.fill(np.nan)
        return shared, memory

    original = network._Kernel.resources
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(planning, "_is_faster_by_layers", lambda *_: by_layers)
        patch.setattr(planning, "_chunks", lambda work, limit, *_: min(limit, 3))
        patch.setattr(network, "_kernel", network._Kernel)
        patch.setattr(network, "_workspaces", threading.local())
        patch.setattr(network._Kernel, "resources", resources)
        yield


def assert_every_tail_is_right(dtype):
    for by_layers in (False, True):
        with planned(by_layers):
            for size in range(1, 50):
                assert_right(size, (5, 3), dtype)
                assert_right(37, (size, 1), dtype, batch=size)
                assert_right(70, (size, 50 - size, size + 1), dtype)


@DTYPES
def test_every_remainder_of_a_block_is_right(dtype):
    assert_every_tail_is_right(dtype)


@pytest.mark.parametrize("by_layers", [False, True])
@pytest.mark.parametrize("widths", [(300, 33, 70, 5), (40, 1)])
def test_every_setting_is_right_in_chunks(by_layers, widths):
    pairs = [pair for pair in OUTPUTS_AND_LOSSES if widths[-1] > 1 or pair[0] != "softmax"]
    choices = product(settings.ACTIVATIONS, pairs, settings.OPTIMIZERS)
    params, X, Y = problem(41, widths)
    with planned(by_layers):
        for activation, (output, loss), optimizer in choices:
            # The second batch has one row, so some chunks have none.
            arguments = params, X, Y, 0.01, 0.7, 3, activation, output, loss, 40, optimizer
            actual, expected = network.train(*arguments), reference.train(*arguments)
            np.testing.assert_allclose(flat(actual), flat(expected), rtol=0, atol=1e-11)


def test_one_plan_goes_on_with_the_moments_of_another():
    params, X, Y = problem(41, (30, 33, 5))
    run = {"batch": 9, "optimizer": "adam"}
    expected, state = reference.train(params, X, Y, 0.01, 0.7, 6, **run), {}
    for by_layers in (True, False, True):
        with planned(by_layers):
            params = network.train(params, X, Y, 0.01, 0.7, 2, state=state, **run)
    np.testing.assert_allclose(flat(params), flat(expected), rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("widths", "batch"), [((2, 4, 2), None), ((2, 4, 2), 7), ((200, 90, 3), 7)]
)
def test_a_run_in_several_calls_has_the_same_bits(monkeypatch, widths, batch):
    params, X, Y = problem(5000, widths, np.float32)
    run, state = {"batch": batch, "optimizer": "adam"}, {}
    expected = flat(network.train(params, X, Y, 0.01, 0.7, 8, **run))
    monkeypatch.setattr(network, "_WORK_PER_CALL", 1)
    monkeypatch.setattr(network, "_kernel", network._Kernel)
    for steps in (3, 5):
        params = network.train(params, X, Y, 0.01, 0.7, steps, state=state, **run)
    assert np.array_equal(flat(params), expected)


def test_an_unknown_setting_or_the_state_of_another_run_is_refused():
    arguments, state = (*problem(9, (3, 2)), 0.1, 0.1), {}
    with pytest.raises(ValueError, match="'gelu' is not one of tanh, relu, sigmoid"):
        network.train_step(*arguments, activation="gelu")
    network.train_step(*arguments, optimizer="momentum", state=state)
    with pytest.raises(ValueError, match="this state belongs to a run with other"):
        network.train_step(*arguments, optimizer="adam", state=state)


def test_other_shapes_and_settings_compile_nothing():
    assert_right(200, (2, 4, 2))
    with event.install_recorder("numba:compile") as compilations:
        tasks = compiling.task.cache_info().currsize
        assert_right(200, (2, 100, 2))
        assert_right(200, (2, 4, 4, 4, 2), activation="relu", output="tanh", batch=50)
        assert_right(200, (2, 4, 2), activation="sigmoid", optimizer="momentum")
    assert not compilations.buffer
    assert compiling.task.cache_info().currsize == tasks


@DTYPES
@pytest.mark.parametrize(
    ("rows", "widths", "takes_the_path"),
    [
        (30_001, (37, 1), lambda plan: plan.stages[0].function is streaming.gradient_chunk),
        (30_001, (451, 1), lambda plan: plan.layout.prefetch_passes),
        (20_001, (450, 9, 3), lambda plan: plan.layout.prefetch_step),
        (700, (100, 100, 5), lambda plan: plan.layout.slices > 1),
        (5, (1100, 500, 5), lambda plan: plan.layers[0].slices > 1),
    ],
)
def test_the_paths_for_large_problems_are_right(rows, widths, takes_the_path, dtype):
    assert takes_the_path(planning.plan(widths, rows, np.dtype(dtype).itemsize, True, True))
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
    params, X, Y = problem(20_000, (20, 30, 5), np.float32)
    trained = network.train(params, X, Y, 0.3, 0.7, 4)
    v = X.ravel()
    by_layers = network.train(*problem(9, (600, 300, 5)), 0.01, 0.7, 4, batch=4, optimizer="adam")
    parts = [
        flat(by_layers),
        flat(trained),
        network.predict(trained, X),
        vector.exp(v),
        vector.dot(v, v),
    ]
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


def peak_bytes(rows, widths, **settings):
    arguments = *problem(rows, widths, np.float32), 0.1, 0.1, 2
    network.train(*arguments, **settings)
    tracemalloc.start()
    with ThreadPoolExecutor(1) as executor:  # A new thread has a new workspace.
        executor.submit(network.train, *arguments, **settings).result()
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size


def test_memory_does_not_grow_with_the_rows():
    assert peak_bytes(3_000_000, (4, 64, 2)) < 1.5 * peak_bytes(1_500_000, (4, 64, 2))


def test_small_batches_need_little_beyond_the_weights_and_moments(monkeypatch):
    monkeypatch.setattr(threads, "pool", lambda wanted: threads.start(1))
    weights = 4 * 1000 * 1000
    assert peak_bytes(3000, (1000, 1000, 2), batch=16, optimizer="adam") < 3.2 * weights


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


@DTYPES
def test_the_sigmoid_is_accurate_when_tiny_and_exact_when_saturated(dtype):
    edge = -np.log(np.finfo(dtype).smallest_normal)
    z = np.linspace(-edge, edge, 100_001).astype(dtype)[:, None]
    params = [(np.ones((1, 1), dtype), np.zeros(1, dtype))]
    expected = (1 / (1 + np.exp(-z.astype(np.longdouble)))).astype(dtype)
    np.testing.assert_array_max_ulp(network.predict(params, z), expected, 4)
    extremes = np.array([[-np.inf], [-1e30], [0], [1e30], [np.inf], [np.nan]], dtype)
    np.testing.assert_array_equal(network.predict(params, extremes).flat, [0, 0, 0.5, 1, 1, np.nan])
