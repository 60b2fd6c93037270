"""A network in whole-array NumPy, tuned without leaving NumPy.

Three things make it faster than the textbook form:

- Samples run along the last axis, so an array is (units, samples). NumPy's inner loop follows that
  axis, and now covers thousands of numbers at a time where it covered a layer's two or four.
- Arithmetic is in place, so few arrays are allocated.
- Samples go through the network a block at a time, so that those arrays stay in the cache.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Params: TypeAlias = list[tuple[Array, Array]]

BLOCK_BYTES = 1 << 20
FEWEST_BLOCK_ROWS = 2048
NARROW = 16


def blocks(rows: int, layers: tuple[int, ...], itemsize: int) -> list[slice]:
    size = max(FEWEST_BLOCK_ROWS, BLOCK_BYTES // (sum(layers[1:]) * itemsize))
    return [slice(start, start + size) for start in range(0, rows, size)]


def samples_last(rows: Array) -> Array:
    return rows.T.copy() if rows.shape[1] <= NARROW else rows.T


def prepare(X: Array, Y: Array, layers: tuple[int, ...]) -> tuple[list[Array], list[Array]]:
    parts = blocks(len(X), layers, X.itemsize)
    return [samples_last(X[part]) for part in parts], [Y[part].T.copy() for part in parts]


def forward(params: Params, X: Array) -> list[Array]:
    """What each layer takes in, and last the probabilities."""
    activations = [X]
    for layer, (W, b) in enumerate(params, start=1):
        Z = W.T @ activations[-1]
        Z += b[:, None]
        if layer < len(params):
            np.tanh(Z, out=Z)
        elif len(Z) == 1:
            with np.errstate(over="ignore"):
                np.exp(np.negative(Z, out=Z), out=Z)
            Z += 1
            np.reciprocal(Z, out=Z)
        else:
            Z -= Z.max(axis=0)
            np.exp(Z, out=Z)
            Z /= Z.sum(axis=0)
        activations.append(Z)
    return activations


def predict(params: Params, X: Array) -> Array:
    layers = (X.shape[1], *(len(b) for _, b in params))
    probabilities = np.empty((len(X), layers[-1]), X.dtype)
    for part in blocks(len(X), layers, X.itemsize):
        probabilities[part] = forward(params, X[part].T)[-1].T
    return probabilities


def train_step(params: Params, X: list[Array], Y: list[Array], lr: float, reg: float) -> Params:
    gradients = [(reg * W, np.zeros_like(b)) for W, b in params]
    for samples, targets in zip(X, Y, strict=True):
        *inputs, errors = forward(params, samples)
        errors -= targets
        for layer in reversed(range(len(params))):
            A, (dW, db) = inputs[layer], gradients[layer]
            dW += A @ errors.T
            db += errors.sum(axis=1)
            if layer > 0:
                errors = params[layer][0] @ errors
                np.square(A, out=A)
                errors *= np.subtract(1, A, out=A)

    rate = lr / sum(targets.shape[1] for targets in Y)
    for (W, b), (dW, db) in zip(params, gradients, strict=True):
        W -= rate * dW
        b -= rate * db
    return params
