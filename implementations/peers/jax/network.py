"""A network in JAX, with the whole training loop inside one compiled call.

The number of steps is an argument of the compiled code, so only a new shape compiles again.
Backpropagation is written out, because XLA makes faster code of it than of `jax.grad`'s for wide
layers.
"""

from functools import partial, reduce
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp

from .device import device_info, synchronize, to_device, to_host

__all__ = ["device_info", "synchronize", "to_device", "to_host"]

Array: TypeAlias = Any
Params: TypeAlias = list[tuple[Array, Array]]

# Narrow layers vectorise only along the samples, so those go last; wide ones do better by row.
MOST_CLASSES_WITH_SAMPLES_LAST = 12
WIDEST_PREDICTION_WITH_SAMPLES_LAST = 8

# A GPU would otherwise multiply float32 in TF32, which has 10 bits.
matmul = partial(jnp.matmul, precision=jax.lax.Precision.HIGHEST)


def output(Z: Array, samples_last: bool) -> Array:
    if Z.shape[0 if samples_last else 1] == 1:
        return jax.nn.sigmoid(Z)
    if not samples_last:
        return jax.nn.softmax(Z)
    # Class by class, as XLA is slow to reduce a short first axis.
    powers = jnp.exp(Z - reduce(jnp.maximum, Z))
    return powers / reduce(jnp.add, powers)


def forward(params: Params, X: Array, samples_last: bool) -> list[Array]:
    """Return each layer's inputs, followed by the network's outputs."""
    activations = [X]
    for layer, (W, b) in enumerate(params, start=1):
        A = activations[-1]
        Z = matmul(W.T, A) + b[:, None] if samples_last else matmul(A, W) + b
        activations.append(jnp.tanh(Z) if layer < len(params) else output(Z, samples_last))
    return activations


def step(params: Params, X: Array, Y: Array, lr: Array, reg: Array) -> Params:
    samples_last = len(params[-1][1]) <= MOST_CLASSES_WITH_SAMPLES_LAST
    ones = jnp.ones(X.shape[1 if samples_last else 0], X.dtype)
    rate = lr / len(ones)
    *inputs, probabilities = forward(params, X, samples_last)
    errors = probabilities - Y
    updated: Params = []
    for (W, b), A in zip(reversed(params), reversed(inputs), strict=True):
        if samples_last:
            dW, db, errors = matmul(A, errors.T), matmul(errors, ones), matmul(W, errors)
        else:
            dW, db, errors = matmul(A.T, errors), matmul(ones, errors), matmul(errors, W.T)
        errors *= 1 - A * A  # XLA drops the first layer's, which nothing uses
        updated.insert(0, (W - rate * (dW + reg * W), b - rate * db))
    return updated


@jax.jit
def compiled_train(params: Params, X: Array, Y: Array, lr: Array, reg: Array, steps: Array) -> Any:
    return jax.lax.fori_loop(0, steps, lambda _, params: step(params, X, Y, lr, reg), params)


@jax.jit
def compiled_predict(params: Params, X: Array) -> Array:
    if max(max(W.shape) for W, _ in params) <= WIDEST_PREDICTION_WITH_SAMPLES_LAST:
        return forward(params, X.T, samples_last=True)[-1].T
    return forward(params, X, samples_last=False)[-1]


def prepare(X: Array, Y: Array) -> tuple[Array, Array]:
    if Y.shape[1] > MOST_CLASSES_WITH_SAMPLES_LAST:
        return X, Y
    with jax.enable_x64(True):
        return X.T, Y.T


def train(params: Params, X: Array, Y: Array, lr: float, reg: float, steps: int) -> Params:
    with jax.enable_x64(True):
        return list(compiled_train(params, X, Y, lr, reg, steps))


def train_step(params: Params, X: Array, Y: Array, lr: float, reg: float) -> Params:
    return train(params, X, Y, lr, reg, 1)


def predict(params: Params, X: Array) -> Array:
    with jax.enable_x64(True):
        return compiled_predict(params, X)
