"""What is particular to a peer, and out of the probe cases' reach."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest

import harness
from harness.workloads.network.reference import Network


def problem(seed=0):
    rng = np.random.default_rng(seed)
    params = [(rng.standard_normal((n, k)), rng.standard_normal(k)) for n, k in pairwise((3, 5, 4))]
    return params, rng.standard_normal((9, 3)), np.eye(4)[rng.integers(4, size=9)]


def assert_trains(plugin, *arguments):
    for ours, theirs in zip(plugin.train(*arguments), Network().train(*arguments), strict=True):
        np.testing.assert_allclose(np.vstack(ours), np.vstack(theirs), atol=1e-11)


def test_jax_keeps_float64_without_changing_the_rest_of_the_program():
    jax = pytest.importorskip("jax")
    before = jax.numpy.zeros(1).dtype
    assert_trains(harness.load("jax", "mlp"), *problem(), 0.5, 0.3, 2)
    assert jax.numpy.zeros(1).dtype == before


def test_jax_compiles_once_for_any_steps_and_settings():
    pytest.importorskip("jax")
    from harness_implementations.peers.jax.network import compiled_train

    plugin = harness.load("jax", "mlp")
    compiled_train.clear_cache()
    for settings in [(0.5, 0.3, 1), (0.2, 0.0, 7), (0.1, 0.9, 0)]:
        assert_trains(plugin, *problem(), *settings)
    assert compiled_train._cache_size() == 1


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
