"""Training with any settings, in float64. It shares no code with the plugins or the harness."""

import numpy as np
from scipy.special import expit, softmax

FUNCTIONS = {
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "sigmoid": expit,
    "linear": lambda z: z,
    "softmax": lambda z: softmax(z, axis=1),
}
# Of the weighted sum, where the plugins use the unit's value.
DERIVATIVES = {
    "tanh": lambda z: 1 - np.tanh(z) ** 2,
    "relu": lambda z: np.heaviside(z, 0),
    "sigmoid": lambda z: expit(z) * expit(-z),
    "linear": np.ones_like,
}


def output_of(params, output):
    return output or ("softmax" if len(params[-1][1]) > 1 else "sigmoid")


def forward(params, X, activation):
    """Each layer's input, and each layer's weighted sums."""
    inputs, sums = [], []
    for W, b in params:
        inputs.append(FUNCTIONS[activation](sums[-1]) if sums else X.astype(float))
        sums.append(inputs[-1] @ W + b)
    return inputs, sums


def predict(params, X, activation="tanh", output=None):
    return FUNCTIONS[output_of(params, output)](forward(params, X, activation)[1][-1])


def gradients(params, X, Y, reg, activation="tanh", output=None, loss=None):
    """Of the whole loss, as `[dW, db, dW, db, ...]`."""
    output = output_of(params, output)
    inputs, sums = forward(params, X, activation)
    delta = (FUNCTIONS[output](sums[-1]) - Y) / len(X)
    if loss == "squared" or output in ("tanh", "linear"):
        delta *= DERIVATIVES[output](sums[-1])
    result = []
    for layer, (W, _) in reversed(list(enumerate(params))):
        result[:0] = [inputs[layer].T @ delta + reg / len(X) * W, delta.sum(axis=0)]
        if layer:
            delta = delta @ W.T * DERIVATIVES[activation](sums[layer - 1])
    return result


def train(params, X, Y, lr, reg, steps, batch=None, optimizer="sgd", **model):
    params = [(W.astype(float), b.astype(float)) for W, b in params]
    arrays = [array for pair in params for array in pair]
    us, vs = ([np.zeros_like(array) for array in arrays] for _ in range(2))
    batch = batch or len(X)
    batches = [slice(first, first + batch) for first in range(0, len(X), batch)]
    for t in range(1, steps + 1):
        rows = batches[(t - 1) % len(batches)]
        gs = gradients(params, X[rows], Y[rows], reg, **model)
        for p, g, u, v in zip(arrays, gs, us, vs, strict=True):
            if optimizer == "sgd":
                p -= lr * g
            elif optimizer == "momentum":
                u[:] = 0.9 * u + g
                p -= lr * u
            else:
                u[:] = 0.9 * u + 0.1 * g
                v[:] = 0.999 * v + 0.001 * g**2
                p -= lr * (u / (1 - 0.9**t)) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
    return params
