"""Every CPU plugin against the reference, with activations, outputs, batches and optimisers."""

import importlib
from itertools import product

import numpy as np
import pytest

from tests.implementations import reference
from tests.implementations.reference import OUTPUTS_AND_LOSSES, Caller, flat, problem

OURS = ["python", "numpy", "numba_jit"]
PEERS = ["jax", "torch", "pytensor", "sklearn"]
ACTIVATIONS, OPTIMIZERS = ["tanh", "relu", "sigmoid"], ["sgd", "momentum", "adam"]
DTYPES = ["float32", "float64"]

EVERY_CHOICE = [
    (dtype, activation, *pair, optimizer)
    for dtype, activation, pair, optimizer in product(
        DTYPES, ACTIVATIONS, OUTPUTS_AND_LOSSES, OPTIMIZERS
    )
]
# For the peers that compile each choice: every value of every setting, at least once.
FEW_CHOICES = [
    ("float64", "relu", "softmax", "cross-entropy", "adam"),
    ("float32", "sigmoid", "sigmoid", "cross-entropy", "adam"),
    ("float64", "tanh", "sigmoid", "squared", "sgd"),
    ("float32", "relu", "tanh", "squared", "momentum"),
    ("float64", "sigmoid", "linear", "squared", "momentum"),
]


def load(name):
    if name in PEERS:
        pytest.importorskip(name)
        name = f"peers.{name}"
    return Caller(importlib.import_module(f"harness_implementations.{name}.network"))


def assert_close(actual, expected, settings):
    tolerance = 100 * np.finfo(actual.dtype).eps
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, err_msg=str(settings))


def expected_of(plugin, *arguments, **settings):
    early_epsilon = "sklearn" in plugin.module.__name__
    return flat(reference.train(*arguments, **settings, early_epsilon=early_epsilon))


def assert_trains(plugin, params, X, Y, steps, **settings):
    actual = flat(plugin.train(params, X, Y, 0.05, 0.3, steps, **settings))
    assert actual.dtype == X.dtype
    expected = expected_of(plugin, params, X, Y, 0.05, 0.3, steps, **settings)
    assert_close(actual, expected, settings)


@pytest.mark.parametrize("name", OURS + PEERS)
def test_it_trains_and_predicts_with_each_setting(name):
    plugin = load(name)
    supports = getattr(plugin.module, "supports", lambda **_: True)
    choices = FEW_CHOICES if name in ("jax", "pytensor") else EVERY_CHOICE
    for dtype, activation, output, loss, optimizer in choices:
        params, X, Y = problem(23, (3, 5, 4), dtype)
        model = {"activation": activation, "output": output}
        assert_close(
            plugin.predict(params, X, **model), reference.predict(params, X, **model), model
        )
        if supports(output=output, loss=loss):
            assert_trains(
                plugin, params, X, Y, 5, **model, loss=loss, batch=10, optimizer=optimizer
            )


@pytest.mark.parametrize("name", OURS + PEERS)
@pytest.mark.parametrize("batch", [None, 1, 14, 40, 42, 50])
def test_batches_may_have_any_size(name, batch):
    settings = {"activation": "relu", "optimizer": "adam", "batch": batch}
    assert_trains(load(name), *problem(42, (3, 5, 4)), 44, **settings)


@pytest.mark.parametrize("name", ["jax", "torch"])
@pytest.mark.parametrize(("output", "loss"), OUTPUTS_AND_LOSSES[1:])
def test_each_output_is_right_with_the_samples_last(name, output, loss):
    assert_trains(load(name), *problem(50, (3, 5, 14)), 3, output=output, loss=loss, batch=40)


@pytest.mark.parametrize("name", [name for name in OURS + PEERS if name != "pytensor"])
@pytest.mark.parametrize(
    ("widths", "output"), [((3, 1), None), ((20, 1), "linear"), ((2, 35, 3, 130), None)]
)
def test_the_defaults_follow_the_outputs(name, widths, output):
    assert_trains(load(name), *problem(9, widths), 4, output=output, batch=4)


@pytest.mark.parametrize("name", OURS + PEERS)
@pytest.mark.parametrize("choice", [FEW_CHOICES[0], FEW_CHOICES[-1]])
def test_a_run_goes_on_through_its_state_beside_another(name, choice):
    plugin, (params, X, Y) = load(name), problem(23, (3, 5, 4))
    settings = dict(zip(["activation", "output", "loss", "optimizer"], choice[1:], strict=True))
    rates = [0.05, 0.05, 0.02, 0.03, 0.03, 0.03]
    expected = expected_of(plugin, params, X, Y, rates, 0.3, 6, batch=10, **settings)
    run = {"state": {"harness.place": 7}, **settings}
    params = plugin.train(params, X, Y, 0.05, 0.3, 2, batch=10, **run)
    plugin.train(params, X, Y, 0.05, 0.3, 1, batch=10, state={}, **settings)
    params = plugin.train_step(params, X[20:], Y[20:], 0.02, 0.3, **run)
    params = plugin.train(params, X, Y, 0.03, 0.3, 0, batch=10, **run)
    params = plugin.train(params, X, Y, 0.03, 0.3, 3, batch=10, **run)
    assert_close(flat(params), expected, settings)
    assert run["state"]["harness.place"] == 7


@pytest.mark.parametrize("name", OURS + PEERS)
def test_the_slope_of_relu_at_zero_is_zero(name):
    params, X, Y = problem(12, (3, 5, 4))
    params[0] = np.zeros((3, 5)), np.zeros(5)
    trained = load(name).train_step(params, X, Y, 0.05, 0.3, activation="relu", optimizer="adam")
    assert not flat(trained[:1]).any()


@pytest.mark.parametrize("name", OURS)
@pytest.mark.parametrize(
    ("activation", "optimizer"), list(zip(ACTIVATIONS, OPTIMIZERS, strict=True))
)
@pytest.mark.parametrize(("output", "loss"), OUTPUTS_AND_LOSSES)
def test_it_takes_the_steps_of_torch_optim(name, activation, output, loss, optimizer):
    torch = pytest.importorskip("torch")
    params, X, Y = problem(23, (3, 5, 4))
    W1, b1, W2, b2 = tensors = [
        torch.tensor(a, requires_grad=True) for pair in params for a in pair
    ]
    if optimizer == "adam":
        solver = torch.optim.Adam(tensors, 0.05)
    else:
        solver = torch.optim.SGD(tensors, 0.05, momentum=0.9 if optimizer == "momentum" else 0)
    for x, y in 2 * list(zip(torch.tensor(X).split(10), torch.tensor(Y).split(10), strict=True)):
        z = getattr(torch, activation)(x @ W1 + b1) @ W2 + b2
        if loss == "squared":
            total = (
                (z if output == "linear" else getattr(torch, output)(z)) - y
            ).square().sum() / 2
        elif output == "softmax":
            total = torch.nn.functional.cross_entropy(z, y, reduction="sum")
        else:
            total = torch.nn.functional.binary_cross_entropy_with_logits(z, y, reduction="sum")
        solver.zero_grad()
        ((total + 0.3 / 2 * (W1.square().sum() + W2.square().sum())) / len(x)).backward()
        solver.step()
    actual = load(name).train(
        params,
        X,
        Y,
        0.05,
        0.3,
        6,
        10,
        activation=activation,
        output=output,
        loss=loss,
        optimizer=optimizer,
    )
    np.testing.assert_allclose(flat(actual), flat([[t.detach() for t in tensors]]), atol=1e-13)
