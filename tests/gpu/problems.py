"""Problems that between them reach every kernel, and how to put one through a plugin."""

from itertools import pairwise

import numpy as np

from harness.workloads.network.reference import Network

LR, REG = 0.7, 0.4

# The path that each is meant for, in both dtypes, then its rows and layers.
PROBLEMS = [
    ("resident", 1, (2, 4, 2)),
    ("resident", 1100, (2, 4, 2)),  # Several rows a thread.
    ("resident", 300, (30, 1)),
    ("resident", 37, (2, 2, 3, 3)),
    ("tiled", 1, (9, 11, 2)),
    ("tiled", 101, (17, 33, 9, 11)),
    ("tiled", 17_001, (70, 1)),  # Several tiles a block.
    ("tiled", 40, (176, 2, 2)),  # In float64, the last word of shared memory.
    ("layered", 1, (400, 1)),
    ("layered", 301, (390, 131, 10)),
    ("layered", 7, (3, 400, 35, 2)),
    ("layered", 131, (3, 7, 400)),
]


def make(rows, layers, dtype):
    rng = np.random.default_rng(rows)
    params = [
        ((rng.standard_normal((n, k)) / n**0.5).astype(dtype), rng.normal(0, 0.5, k).astype(dtype))
        for n, k in pairwise(layers)
    ]
    labels = rng.integers(max(2, layers[-1]), size=rows)
    Y = labels[:, None] if layers[-1] == 1 else np.eye(layers[-1])[labels]
    return params, rng.standard_normal((rows, layers[0])).astype(dtype), Y.astype(dtype)


def flat(params):
    return np.concatenate([array.ravel() for pair in params for array in pair])


def on_device(network, params):
    return [(network.to_device(W), network.to_device(b)) for W, b in params]


def train(network, params, X, Y, steps):
    data = network.prepare(network.to_device(X), network.to_device(Y))
    before = [network.to_host(array) for array in data]
    result = network.train(on_device(network, params), *data, LR, REG, steps)
    for array, original in zip(data, before, strict=True):
        np.testing.assert_array_equal(network.to_host(array), original)
    return [(network.to_host(W), network.to_host(b)) for W, b in result]


def predict(network, params, X):
    return network.to_host(network.predict(on_device(network, params), network.to_device(X)))


def assert_close(ours, reference, dtype):
    """Within 100 roundings of 1 or of the value: a dropped row of 17,001 is several times that."""
    assert ours.dtype == dtype and ours.shape == reference.shape
    tolerance = 100 * np.finfo(dtype).eps
    np.testing.assert_allclose(ours, reference, rtol=tolerance, atol=tolerance, equal_nan=False)


def assert_trains(network, params, X, Y, steps):
    ours = train(network, params, X, Y, steps)
    assert [(W.shape, b.shape) for W, b in ours] == [(W.shape, b.shape) for W, b in params]
    wide = [(W.astype(float), b.astype(float)) for W, b in params]
    assert_close(flat(ours), flat(Network().train(wide, X, Y, LR, REG, steps)), X.dtype)
    return flat(ours)
