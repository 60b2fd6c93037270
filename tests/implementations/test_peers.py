"""What is particular to a peer, and out of the probe cases' reach."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import harness
from tests.implementations import reference
from tests.implementations.reference import Caller, flat


def problem(seed=0):
    return reference.problem(9, (3, 5, 4), seed=seed)


def assert_trains(plugin, *arguments, **settings):
    expected = flat(reference.train(*arguments, **settings))
    np.testing.assert_allclose(flat(plugin.train(*arguments, **settings)), expected, atol=1e-11)


def test_jax_keeps_float64_without_changing_the_rest_of_the_program():
    jax = pytest.importorskip("jax")
    before = jax.numpy.zeros(1).dtype
    assert_trains(harness.load("jax", "mlp"), *problem(), 0.5, 0.3, 2)
    assert jax.numpy.zeros(1).dtype == before


def test_jax_compiles_once_for_any_steps_and_settings():
    pytest.importorskip("jax")
    from harness_implementations.peers.jax.network import any_steps

    plugin = harness.load("jax", "mlp")
    any_steps.clear_cache()
    for settings in [(0.5, 0.3, 1), (0.2, 0.0, 7), (0.1, 0.9, 0)]:
        assert_trains(plugin, *problem(), *settings)
    assert any_steps._cache_size() == 1


def test_jax_compiles_each_number_of_steps_for_a_gpu(monkeypatch):
    pytest.importorskip("jax")
    from harness_implementations.peers.jax import network

    monkeypatch.setattr(network, "on_gpu", lambda: True)
    network.fixed_steps.clear_cache()
    for lr, steps in [(0.5, 4), (0.2, 4), (0.2, 7)]:
        assert_trains(Caller(network), *problem(), lr, 0.3, steps, batch=4, optimizer="adam")
    assert network.fixed_steps._cache_size() == 2


@pytest.mark.parametrize("batch", [None, 4])
@pytest.mark.parametrize("optimizer", ["sgd", "momentum", "adam"])
def test_torch_moves_each_run_in_and_out_of_one_recording(monkeypatch, batch, optimizer):
    pytest.importorskip("torch")
    from harness_implementations.peers.torch import graphs, network

    def capture(function):
        """Like a graph, the result works on the tensors that `function` holds."""
        function()
        return function

    monkeypatch.setattr(network, "ON_GPU", True)
    monkeypatch.setattr(graphs, "capture", capture)
    network.recording.cache_clear()
    for seed in range(2):
        assert_trains(
            Caller(network), *problem(seed), 0.1, 0.3, 5, batch=batch, optimizer=optimizer
        )
    assert network.recording.cache_info().misses == 1


def test_sklearn_refuses_a_loss_that_it_lacks():
    pytest.importorskip("sklearn")
    from harness_implementations.peers.sklearn import network

    pairs = reference.OUTPUTS_AND_LOSSES
    lacking = [pair for pair in pairs if not network.supports(*pair)]
    assert lacking == [("sigmoid", "squared"), ("tanh", "squared")]
    with pytest.raises(ValueError, match="only with a linear output"):
        network.train_step(*problem(), 0.1, 0.3, output="tanh")


def test_torch_compiled_follows_new_settings(monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr(
        "harness_implementations.peers.torch.network.FEWEST_ACTIVATIONS_TO_COMPILE", 0
    )
    for settings in [(0.5, 0.3, 2), (0.2, 0.9, 3)]:
        assert_trains(harness.load("torch", "mlp"), *problem(), *settings)


def test_pytensor_keeps_the_weights_of_two_threads_apart():
    pytest.importorskip("pytensor")
    plugin = harness.load("pytensor", "mlp")

    def train(seed):
        assert_trains(plugin, *problem(seed), 0.01, 0.3, 1000)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(train, range(6)))
