"""Problems that between them reach every kernel, and how to put one through a plugin."""

from itertools import pairwise

import numpy as np

from tests.gpu import reference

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


# Between them, every activation, every output with each of its losses, and every optimizer.
SETTINGS = [
    {"activation": "relu", "output": "softmax", "optimizer": "adam"},
    {"activation": "sigmoid", "output": "sigmoid", "optimizer": "momentum"},
    {"activation": "relu", "output": "sigmoid", "loss": "squared", "optimizer": "sgd"},
    {"activation": "tanh", "output": "tanh", "optimizer": "adam"},
    {"activation": "sigmoid", "output": "linear", "loss": "squared", "optimizer": "momentum"},
]


def assert_follows(network, rows, layers, dtype, batch, settings):
    """Go round the batches and into a second round, then predict."""
    params, X, Y = make(rows, layers, dtype)
    if settings["output"] != "softmax":
        low, high = {"sigmoid": (0, 1), "tanh": (-1, 1), "linear": (-3, 3)}[settings["output"]]
        Y = np.random.default_rng(0).uniform(low, high, Y.shape).astype(dtype)
    # Adam moves by about `lr` however small the gradient, which magnifies its rounding.
    lr = 0.002 if settings["optimizer"] == "adam" else 0.05
    assert_trains(network, params, X, Y, rows // batch + 2, lr, batch=batch, **settings)
    assert_predicts(
        network, params, X, activation=settings["activation"], output=settings["output"]
    )


def flat(params):
    return np.concatenate([array.ravel() for pair in params for array in pair])


def on_device(network, params):
    return [(network.to_device(W), network.to_device(b)) for W, b in params]


def prepared(network, X, Y):
    return network.prepare(network.to_device(X), network.to_device(Y))


def on_host(network, params):
    return [(network.to_host(W), network.to_host(b)) for W, b in params]


def train(network, params, X, Y, steps, lr=LR, **settings):
    data = prepared(network, X, Y)
    before = [network.to_host(array) for array in data]
    result = network.train(on_device(network, params), *data, lr, REG, steps, **settings)
    for array, original in zip(data, before, strict=True):
        np.testing.assert_array_equal(network.to_host(array), original)
    return on_host(network, result)


def predict(network, params, X, **settings):
    outputs = network.predict(on_device(network, params), network.to_device(X), **settings)
    return network.to_host(outputs)


def assert_close(ours, expected, dtype):
    """Within 100 roundings of 1 or of the value: a dropped row of 17,001 is several times that."""
    assert ours.dtype == dtype and ours.shape == expected.shape
    tolerance = 100 * np.finfo(dtype).eps
    np.testing.assert_allclose(ours, expected, rtol=tolerance, atol=tolerance, equal_nan=False)


def assert_trains(network, params, X, Y, steps, lr=LR, **settings):
    ours = train(network, params, X, Y, steps, lr, **settings)
    assert [(W.shape, b.shape) for W, b in ours] == [(W.shape, b.shape) for W, b in params]
    expected = reference.train(params, X, Y, lr, REG, steps, **settings)
    assert_close(flat(ours), flat(expected), X.dtype)
    return flat(ours)


def assert_predicts(network, params, X, **settings):
    ours = predict(network, params, X, **settings)
    assert_close(ours, reference.predict(params, X, **settings), X.dtype)
