"""A network in PyTensor: shared variables, symbolic gradients, and a function with updates.

A graph leaves its sizes open, so it is compiled once for each depth, dtype and choice of settings.
Samples run along the last axis, which is the faster layout here for narrow and wide layers alike.
"""

import threading
from collections.abc import Callable
from functools import cache
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import pytensor
import pytensor.tensor as pt
from numpy.typing import NDArray

from ..settings import (
    BETA1,
    BETA2,
    EPSILON,
    MOMENTS,
    MOMENTUM,
    Model,
    batches,
    model_of,
    take_steps,
)

Array: TypeAlias = NDArray[Any]
Params: TypeAlias = list[tuple[Array, Array]]
Symbol: TypeAlias = Any

# A compiled function keeps its arguments and shared variables in storage that every caller shares.
in_use = threading.Lock()


def softmax(Z: Symbol) -> Symbol:
    powers = pt.exp(Z - Z.max(axis=0, keepdims=True))
    return powers / powers.sum(axis=0, keepdims=True)


ACTIVATIONS: dict[str, Callable[[Symbol], Symbol]] = {
    "tanh": pt.tanh,
    "relu": lambda Z: pt.switch(Z <= 0, 0, Z),  # `maximum` has a slope of 1 at 0
    "sigmoid": pt.sigmoid,
    "linear": lambda Z: Z,
    "softmax": softmax,
}


def direction(optimizer: str, g: Symbol, moments: list[Symbol], t: Symbol) -> list[Symbol]:
    """The direction of step t, from 1, followed by the new moments."""
    real = np.dtype(g.dtype).type  # a plain 0.9 would make the graph float64
    if optimizer == "sgd":
        return [g]
    if optimizer == "momentum":
        u = real(MOMENTUM) * moments[0] + g
        return [u, u]
    u = real(BETA1) * moments[0] + real(1 - BETA1) * g
    v = real(BETA2) * moments[1] + real(1 - BETA2) * g * g
    first, second = (pt.cast(1 / (1 - np.float64(beta) ** t), g.dtype) for beta in (BETA1, BETA2))
    return [u * first / (pt.sqrt(v * second) + real(EPSILON)), u, v]


def forward(weights: list[Symbol], X: Symbol, model: Model) -> tuple[Symbol, Symbol]:
    """The logits and the outputs. `weights` is W, b, W, b and so on."""
    Z = X
    for layer in range(0, len(weights), 2):
        A = ACTIVATIONS[model.activation](Z) if layer else Z
        Z = weights[layer].T @ A + weights[layer + 1][:, None]
    return Z, ACTIVATIONS[model.output](Z)


def shared_weights(depth: int, dtype: str) -> list[Symbol]:
    return [pytensor.shared(np.empty((0,) * ndim, dtype)) for ndim in (2, 1) * depth]


@cache
def compile_step(depth: int, dtype: str, model: Model, optimizer: str) -> tuple[Any, list[Symbol]]:
    """A function that takes one step, and its shared variables: the weights, then each moment."""
    weights, *moments = (shared_weights(depth, dtype) for _ in range(1 + MOMENTS[optimizer]))
    X, Y = pt.matrix(dtype=dtype), pt.matrix(dtype=dtype)
    lr, reg, t = pt.scalar(dtype=dtype), pt.scalar(dtype=dtype), pt.scalar(dtype="float64")
    logits, outputs = forward(weights, X, model)
    # Each loss's gradient is known at one of these, so the loss itself is never computed.
    known = {outputs if model.loss == "squared" else logits: outputs - Y}
    sums, scale = pytensor.grad(None, weights, known_grads=known), 1 / X.shape[1].astype(dtype)
    updates: list[tuple[Symbol, Symbol]] = []
    for weight, total, *old in zip(weights, sums, *moments, strict=True):
        gradient = scale * (total + reg * weight if weight.ndim == 2 else total)
        towards, *new = direction(optimizer, gradient, old, t)
        updates += [(weight, weight - lr * towards), *zip(old, new, strict=True)]
    function = pytensor.function(
        [X, Y, lr, reg, t], [], updates=updates, trust_input=True, on_unused_input="ignore"
    )
    return function, list(chain(weights, *moments))


@cache
def compile_predict(depth: int, dtype: str, model: Model) -> Any:
    weights = [weight.type() for weight in shared_weights(depth, dtype)]
    X = pt.matrix(dtype=dtype)
    _, outputs = forward(weights, X.T, model)
    return pytensor.function([X, *weights], outputs.T, trust_input=True)


def prepare(X: Array, Y: Array, batch: int | None = None) -> tuple[list[Array], list[Array]]:
    parts = batches(X, batch)
    return [X[part].T.copy() for part in parts], [Y[part].T.copy() for part in parts]


def train(
    params: Params,
    X: list[Array],
    Y: list[Array],
    lr: float,
    reg: float,
    steps: int,
    activation: str = "tanh",
    output: str | None = None,
    loss: str | None = None,
    batch: int | None = None,  # `prepare` has cut the batches; naming it asks for all of them
    optimizer: str = "sgd",
    state: dict[str, Any] | None = None,
) -> Params:
    model, dtype = model_of(params, activation, output, loss), X[0].dtype
    arrays = list(chain(*params))
    state = {} if state is None else state
    if "moments" not in state:
        state["moments"] = [np.zeros_like(array) for array in arrays * MOMENTS[optimizer]]
    rates, t = (np.array(lr, dtype), np.array(reg, dtype)), np.zeros(())
    with in_use:
        function, variables = compile_step(len(params), dtype.name, model, optimizer)
        for variable, value in zip(variables, arrays + state["moments"], strict=True):
            variable.set_value(value, borrow=True)
        for step in take_steps(state, steps):
            t[()] = step + 1
            function(X[step % len(X)], Y[step % len(Y)], *rates, t)
        values = [variable.get_value(borrow=True).copy() for variable in variables]
    arrays, state["moments"] = values[: len(arrays)], values[len(arrays) :]
    return list(zip(arrays[::2], arrays[1::2], strict=True))


def train_step(
    params: Params,
    X: list[Array],
    Y: list[Array],
    lr: float,
    reg: float,
    activation: str = "tanh",
    output: str | None = None,
    loss: str | None = None,
    optimizer: str = "sgd",
    state: dict[str, Any] | None = None,
) -> Params:
    return train(params, X, Y, lr, reg, 1, activation, output, loss, None, optimizer, state)


def predict(params: Params, X: Array, activation: str = "tanh", output: str | None = None) -> Array:
    with in_use:
        function = compile_predict(len(params), X.dtype.name, model_of(params, activation, output))
        return np.ascontiguousarray(function(X, *chain(*params)))
