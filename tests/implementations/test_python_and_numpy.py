"""What the probe cases do not reach: NumPy's blocks and layouts, and each file standing alone."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import harness
from harness_implementations.numpy import network
from tests.implementations import reference
from tests.implementations.reference import Caller, flat, problem

ROOT = Path(__file__).parents[2]


def assert_trains_and_predicts(plugin, params, X, Y):
    expected = reference.train(params, X, Y, 0.7, 0.4, 2)
    for ours, theirs in zip(plugin.train(params, X, Y, 0.7, 0.4, 2), expected, strict=True):
        np.testing.assert_allclose(np.vstack(ours), np.vstack(theirs), atol=1e-12)
    np.testing.assert_allclose(plugin.predict(params, X), reference.predict(params, X), atol=1e-12)


@pytest.mark.parametrize("layers", [(3, 1), (3, 1, 1, 2), (3, 40, 5, 9), (2, 33, 130)])
def test_numpy_is_right_across_unequal_blocks(monkeypatch, layers):
    monkeypatch.setattr(network, "BLOCK_BYTES", 1)
    monkeypatch.setattr(network, "FEWEST_BLOCK_ROWS", 10)
    params, X, Y = problem(41, layers)
    assert [len(X[part]) for part in network.blocks(X, layers)] == [11, 11, 11, 8]
    workload = "logistic" if layers[-1] == 1 else "mlp"
    assert_trains_and_predicts(harness.load("numpy", workload), params, X, Y)


def test_numpy_cuts_each_batch_into_blocks(monkeypatch):
    monkeypatch.setattr(network, "BLOCK_BYTES", 1)
    monkeypatch.setattr(network, "FEWEST_BLOCK_ROWS", 10)
    arguments, settings = (*problem(77, (3, 5, 4)), 0.1, 0.4, 4), {"batch": 31, "optimizer": "adam"}
    actual = Caller(network).train(*arguments, **settings)
    np.testing.assert_allclose(flat(actual), flat(reference.train(*arguments, **settings)))


@pytest.mark.parametrize(("workload", "layers"), [("mlp", (3, 5, 4)), ("logistic", (3, 1))])
@pytest.mark.parametrize(
    "source",
    [
        "implementations/python/network.py",
        "implementations/numpy/network.py",
        "benchmarks/textbook.py",
    ],
)
def test_a_copy_works_as_a_file_plugin(tmp_path, source, workload, layers):
    copy = shutil.copy(ROOT / source, tmp_path / "mine.py")
    assert_trains_and_predicts(harness.load(str(copy), workload), *problem(9, layers))
