"""A network with a sample in each column: W is (outputs, inputs) and b is (outputs, 1)."""

import numpy as np


def activations(layers, A):
    found = []
    for W, b in layers:
        found.append(A)
        Z = W @ A + b
        A = np.tanh(Z)
    powers = np.exp(Z - Z.max(axis=0))
    return found, powers / powers.sum(axis=0)


def forward(layers, X):
    return activations(layers, X)[1]


def step(layers, X, Y, lr, reg):
    (inputs, P), m = activations(layers, X), X.shape[1]
    dZ, stepped = (P - Y) / m, []
    for (W, b), A in zip(layers[::-1], inputs[::-1], strict=True):
        dW, db = dZ @ A.T + reg / m * W, dZ.sum(axis=1, keepdims=True)
        stepped.insert(0, (W - lr * dW, b - lr * db))
        dZ = W.T @ dZ * (1 - A * A)
    return stepped
