"""NumPy as a textbook writes it: one row a sample, and a new array for every intermediate value.

A file plugin, to show what the tuning in the `numpy` plugin is worth:

    harness compare --impl benchmarks/textbook.py
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Params: TypeAlias = list[tuple[Array, Array]]


def forward(params: Params, X: Array) -> list[Array]:
    activations = [X]
    for W, b in params[:-1]:
        activations.append(np.tanh(activations[-1] @ W + b))
    W, b = params[-1]
    logits = activations[-1] @ W + b
    if len(b) == 1:
        with np.errstate(over="ignore"):
            return [*activations, 1 / (1 + np.exp(-logits))]
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return [*activations, powers / powers.sum(axis=1, keepdims=True)]


def predict(params: Params, X: Array) -> Array:
    return forward(params, X)[-1]


def train_step(params: Params, X: Array, Y: Array, lr: float, reg: float) -> Params:
    *inputs, probabilities = forward(params, X)
    errors = probabilities - Y
    updated: Params = []
    for (W, b), A in zip(reversed(params), reversed(inputs), strict=True):
        dW = (A.T @ errors + reg * W) / len(X)
        db = errors.sum(axis=0) / len(X)
        updated.insert(0, (W - lr * dW, b - lr * db))
        if A is not X:
            errors = (errors @ W.T) * (1 - A**2)
    return updated
