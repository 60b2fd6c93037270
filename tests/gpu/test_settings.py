"""Activations, outputs, losses, batches and optimizers, on every path."""

import numpy as np
import pytest

from harness_implementations.gpu.geometry import GPU
from tests.gpu import reference
from tests.gpu.problems import (
    LR,
    REG,
    SETTINGS,
    assert_close,
    assert_follows,
    assert_trains,
    flat,
    make,
    on_device,
    on_host,
    predict,
    prepared,
    train,
)

LAYERS = {"resident": (2, 2, 3, 3), "tiled": (9, 11, 5, 3), "layered": (400, 11, 5, 3)}
# Three tiles to a batch, and then a short batch of one tile.
ROWS, BATCH = 147, 70
ADAM = SETTINGS[0]

pytestmark = [
    pytest.mark.parametrize("dtype", ["float32", "float64"]),
    pytest.mark.parametrize("path", LAYERS),
]


@pytest.mark.parametrize("settings", SETTINGS, ids=lambda s: "-".join(s.values()))
def test_every_setting_matches_the_reference(plugin, path, settings, dtype):
    assert GPU.path(LAYERS[path], BATCH, np.dtype(dtype)) == path
    assert_follows(plugin.network, ROWS, LAYERS[path], dtype, BATCH, settings)


@pytest.mark.parametrize("batch", [1, 3, 6, 1000])
def test_a_batch_may_be_one_row_or_more_than_all(plugin, path, batch, dtype):
    assert_trains(plugin.network, *make(6, LAYERS[path], dtype), steps=7, lr=0.05, batch=batch)


def test_a_run_goes_on_from_its_state_and_from_new_arrays(plugin, path, dtype):
    network, state = plugin.network, {"harness": "not the plugin's"}
    params, X, Y = make(ROWS, LAYERS[path], dtype)
    in_one_call = train(network, params, X, Y, 7, 0.002, batch=BATCH, **ADAM)
    for steps in (2, 0, 5):
        params = train(network, params, X, Y, steps, 0.002, batch=BATCH, state=state, **ADAM)
    np.testing.assert_array_equal(flat(params), flat(in_one_call))
    assert state["harness"] == "not the plugin's"


def test_train_and_train_step_count_their_steps_together(plugin, path, dtype):
    network, state = plugin.network, {}
    start, X, Y = make(ROWS, LAYERS[path], dtype)
    params = train(network, start, X, Y, 1, 0.002, batch=BATCH, state=state, **ADAM)
    second = prepared(network, X[BATCH : 2 * BATCH], Y[BATCH : 2 * BATCH])
    params = network.train_step(
        on_device(network, params), *second, 0.002, REG, state=state, **ADAM
    )
    params = train(
        network, on_host(network, params), X, Y, 2, 0.002, batch=BATCH, state=state, **ADAM
    )
    expected = reference.train(start, X, Y, 0.002, REG, 4, batch=BATCH, **ADAM)
    assert_close(flat(params), flat(expected), dtype)


def test_the_state_of_another_run_is_refused(plugin, path, dtype):
    problem, state = make(5, LAYERS[path], dtype), {}
    train(plugin.network, *problem, steps=1, state=state)
    with pytest.raises(ValueError, match="state is from a run with other"):
        train(plugin.network, *problem, steps=1, state=state, **ADAM)


def test_relu_has_no_slope_at_zero(plugin, path, dtype):
    params, X, Y = make(5, LAYERS[path], dtype)
    for array in params[0]:
        array[:] = 0
    (W, b), *_ = train(plugin.network, params, X, Y, 1, LR, **ADAM)
    assert not W.any() and not b.any()


def test_relu_does_not_hide_nan(plugin, path, dtype):
    params, X, Y = make(5, LAYERS[path], dtype)
    params[0][1][0] = np.nan
    assert np.isnan(predict(plugin.network, params, X, activation="relu")).all()
    assert np.isnan(train(plugin.network, params, X, Y, 1, **ADAM)[-1][1]).all()


def test_adam_adds_its_epsilon_after_the_root(plugin, path, dtype):
    """Gradients near 1e-8 show where it is added. Inputs of zero leave only the penalty's."""
    params, X, Y = make(1, LAYERS[path], dtype)
    params[0][0][:] *= 1e-7
    ours = train(plugin.network, params, 0 * X, Y, 1, **ADAM)
    expected = reference.train(params, 0 * X, Y, LR, REG, 1, **ADAM)
    assert_close(ours[0][0], expected[0][0], dtype)
