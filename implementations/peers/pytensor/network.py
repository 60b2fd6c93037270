"""A network in PyTensor: shared variables, symbolic gradients, and a function with updates.

A graph leaves its sizes open, so it is compiled once for each depth and dtype. Samples run along
the last axis, which is the faster layout here for narrow and wide layers alike.
"""

import threading
from functools import cache
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import pytensor
import pytensor.tensor as pt
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Params: TypeAlias = list[tuple[Array, Array]]
Symbol: TypeAlias = Any

# A compiled function keeps its arguments and shared variables in storage that every caller shares.
in_use = threading.Lock()


def forward(weights: list[Symbol], X: Symbol, logistic: bool) -> tuple[Symbol, Symbol]:
    """The logits and the probabilities. `weights` is W, b, W, b and so on."""
    Z = X
    for layer in range(0, len(weights), 2):
        Z = weights[layer].T @ (pt.tanh(Z) if layer else Z) + weights[layer + 1][:, None]
    if logistic:
        return Z, pt.sigmoid(Z)
    powers = pt.exp(Z - Z.max(axis=0, keepdims=True))
    return Z, powers / powers.sum(axis=0, keepdims=True)


def is_logistic(params: Params) -> bool:
    return len(params[-1][1]) == 1


def shared_weights(depth: int, dtype: str) -> list[Symbol]:
    return [pytensor.shared(np.empty((0,) * ndim, dtype)) for ndim in (2, 1) * depth]


@cache
def compile_step(depth: int, dtype: str, logistic: bool) -> tuple[Any, list[Symbol]]:
    weights = shared_weights(depth, dtype)
    X, Y = pt.matrix(dtype=dtype), pt.matrix(dtype=dtype)
    rate, reg = pt.scalar(dtype=dtype), pt.scalar(dtype=dtype)
    logits, probabilities = forward(weights, X, logistic)
    # The cross-entropy's gradient at the logits is known, so the loss itself is never computed.
    gradients = pytensor.grad(None, weights, known_grads={logits: probabilities - Y})
    updates = [
        (weight, weight - rate * (gradient + reg * weight if weight.ndim == 2 else gradient))
        for weight, gradient in zip(weights, gradients, strict=True)
    ]
    return pytensor.function([X, Y, rate, reg], [], updates=updates, trust_input=True), weights


@cache
def compile_predict(depth: int, dtype: str, logistic: bool) -> Any:
    weights = [weight.type() for weight in shared_weights(depth, dtype)]
    X = pt.matrix(dtype=dtype)
    _, probabilities = forward(weights, X.T, logistic)
    return pytensor.function([X, *weights], probabilities.T, trust_input=True)


def prepare(X: Array, Y: Array) -> tuple[Array, Array]:
    return X.T.copy(), Y.T.copy()


def train(params: Params, X: Array, Y: Array, lr: float, reg: float, steps: int) -> Params:
    settings = np.array(lr / X.shape[1], X.dtype), np.array(reg, X.dtype)
    with in_use:
        step, weights = compile_step(len(params), X.dtype.name, is_logistic(params))
        for weight, value in zip(weights, chain(*params), strict=True):
            weight.set_value(value, borrow=True)
        for _ in range(steps):
            step(X, Y, *settings)
        values = [weight.get_value(borrow=True).copy() for weight in weights]
    return list(zip(values[::2], values[1::2], strict=True))


def train_step(params: Params, X: Array, Y: Array, lr: float, reg: float) -> Params:
    return train(params, X, Y, lr, reg, 1)


def predict(params: Params, X: Array) -> Array:
    with in_use:
        function = compile_predict(len(params), X.dtype.name, is_logistic(params))
        return np.ascontiguousarray(function(X, *chain(*params)))
