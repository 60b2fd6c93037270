"""A network in JAX, with the whole training loop inside one compiled call.

Backpropagation is written out, because XLA makes faster code of it than of `jax.grad`'s for wide
layers. The path for a GPU has been run only on a CPU.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from ..settings import BETA1, BETA2, EPSILON, MOMENTS, MOMENTUM, Model, model_of, take_steps
from .device import device_info, enable_x64, on_gpu, synchronize, to_device, to_host

__all__ = ["device_info", "synchronize", "to_device", "to_host"]

Array: TypeAlias = Any
Params: TypeAlias = list[tuple[Array, Array]]

# Narrow layers vectorise only along the samples, so those go last; wide ones do better by row.
FEWEST_ROWS_WITH_SAMPLES_LAST = 13
MOST_CLASSES_WITH_SAMPLES_LAST = 12
WIDEST_PREDICTION_WITH_SAMPLES_LAST = 8

# A GPU would otherwise multiply float32 in TF32, which has 10 bits.
matmul = partial(jnp.matmul, precision=jax.lax.Precision.HIGHEST)

# Each function, and its slope as a function of its result.
ACTIVATIONS: dict[str, tuple[Callable[[Array], Array], Callable[[Array], Array]]] = {
    "tanh": (jnp.tanh, lambda A: 1 - A * A),
    "relu": (jax.nn.relu, lambda A: A > 0),
    "sigmoid": (jax.nn.sigmoid, lambda A: A * (1 - A)),
    "linear": (lambda Z: Z, lambda A: 1),
}


@partial(
    jax.tree_util.register_dataclass, data_fields=["stacked", "rows"], meta_fields=["samples_last"]
)
@dataclass(frozen=True)
class Batches:
    """Prepared X. Y is laid out alike."""

    stacked: Array
    """A matrix if there is one batch, and otherwise a stack of them."""
    rows: Array
    """The rows of each batch if the last one is padded, and otherwise None."""
    samples_last: bool


def activate(name: str, Z: Array, samples_last: bool) -> Array:
    if name != "softmax":
        return ACTIVATIONS[name][0](Z)
    if not samples_last:
        return jax.nn.softmax(Z)
    # Class by class, as XLA is slow to reduce a short first axis.
    powers = jnp.exp(Z - reduce(jnp.maximum, Z))
    return powers / reduce(jnp.add, powers)


def update(optimizer: str, p: Array, g: Array, moments: list[Array], lr: Array, t: Array) -> Any:
    """A parameter and its moments after step t, from 1."""
    if optimizer == "sgd":
        return p - lr * g, []
    if optimizer == "momentum":
        u = MOMENTUM * moments[0] + g
        return p - lr * u, [u]
    u = BETA1 * moments[0] + (1 - BETA1) * g
    v = BETA2 * moments[1] + (1 - BETA2) * g * g
    # 1 - beta ** t would lose three of float32's digits.
    first, second = (-jnp.expm1(t.astype(p.dtype) * math.log(beta)) for beta in (BETA1, BETA2))
    root = jnp.sqrt(second)
    return p - lr * root / first * u / (jnp.sqrt(v) + EPSILON * root), [u, v]


def has_samples_last(rows: int, outputs: int, output: str | None) -> bool:
    most = MOST_CLASSES_WITH_SAMPLES_LAST if output in (None, "softmax") else rows
    return rows >= FEWEST_ROWS_WITH_SAMPLES_LAST and outputs <= most


def forward(params: Params, X: Array, model: Model, samples_last: bool) -> list[Array]:
    """Return each layer's inputs, followed by the network's outputs."""
    activations = [X]
    for layer, (W, b) in enumerate(params, start=1):
        A = activations[-1]
        Z = matmul(W.T, A) + b[:, None] if samples_last else matmul(A, W) + b
        name = model.activation if layer < len(params) else model.output
        activations.append(activate(name, Z, samples_last))
    return activations


def gradients(
    params: Params, X: Array, Y: Array, rows: Array, reg: Array, model: Model, samples_last: bool
) -> list[Array]:
    """dW, db, dW, db and so on. If `rows` is given, the samples after that many are padding."""
    ones = jnp.ones(X.shape[1 if samples_last else 0], X.dtype)
    *inputs, outputs = forward(params, X, model, samples_last)
    errors, scale = outputs - Y, 1 / (len(ones) if rows is None else rows.astype(X.dtype))
    if model.loss == "squared":  # cross-entropy's derivative cancels the slope
        errors *= ACTIVATIONS[model.output][1](outputs)
    if rows is not None:
        real = jnp.arange(len(ones)) < rows
        errors = jnp.where(real if samples_last else real[:, None], errors, 0)
    result: list[Array] = []
    for (W, _), A in zip(reversed(params), reversed(inputs), strict=True):
        if samples_last:
            dW, db, errors = matmul(A, errors.T), matmul(errors, ones), matmul(W, errors)
        else:
            dW, db, errors = matmul(A.T, errors), matmul(ones, errors), matmul(errors, W.T)
        errors *= ACTIVATIONS[model.activation][1](A)  # XLA drops the first layer's, unused
        result = [scale * (dW + reg * W), scale * db, *result]
    return result


def pairs(arrays: list[Array]) -> Params:
    return list(zip(arrays[::2], arrays[1::2], strict=True))


def loop(
    arrays: list[Array],
    moments: list[list[Array]],
    X: Batches,
    Y: Array,
    lr: Array,
    reg: Array,
    first: Array,
    steps: Array,
    model: Model,
    optimizer: str,
) -> Any:
    """`steps` steps after the `first` ones. Returns W, b, W, b and so on, and their moments."""

    def step(index: Array, carried: Any) -> Any:
        arrays, moments = carried
        x, y, rows = X.stacked, Y, None
        if X.stacked.ndim == 3:
            batch = (first + index) % len(Y)
            x, y, rows = x[batch], y[batch], None if X.rows is None else X.rows[batch]
        gs = gradients(pairs(arrays), x, y, rows, reg, model, X.samples_last)
        triples = zip(arrays, gs, moments, strict=True)
        updated = [update(optimizer, *triple, lr, first + index + 1) for triple in triples]
        return [array for array, _ in updated], [moment for _, moment in updated]

    return jax.lax.fori_loop(0, steps, step, (arrays, moments))


# On a CPU, one compiled loop serves any number of steps. On a GPU, XLA would wait for the host at
# every step of such a loop, so there each number of steps is compiled.
any_steps = jax.jit(loop, static_argnames=("model", "optimizer"))
fixed_steps = jax.jit(loop, static_argnames=("steps", "model", "optimizer"))


@partial(jax.jit, static_argnames="model")
def compiled_predict(params: Params, X: Array, model: Model) -> Array:
    if max(max(W.shape) for W, _ in params) <= WIDEST_PREDICTION_WITH_SAMPLES_LAST:
        return forward(params, X.T, model, samples_last=True)[-1].T
    return forward(params, X, model, samples_last=False)[-1]


def prepare(
    X: Array, Y: Array, batch: int | None = None, output: str | None = None
) -> tuple[Batches, Array]:
    size = min(batch or len(X), len(X))
    samples_last, padding = has_samples_last(size, Y.shape[1], output), -len(X) % size

    def stacked(data: Array) -> Array:
        if size == len(X) and not samples_last:
            return data
        host = np.asarray(data)  # NumPy need not compile for each shape
        if size < len(X):
            host = np.pad(host, [(0, padding), (0, 0)]).reshape(-1, size, host.shape[1])
        return to_device(np.ascontiguousarray(host.mT if samples_last else host))

    rows = to_device(np.minimum(size, np.arange(len(X), 0, -size))) if padding else None
    return Batches(stacked(X), rows, samples_last), stacked(Y)


def train(
    params: Params,
    X: Batches,
    Y: Array,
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
    model, state = model_of(params, activation, output, loss), {} if state is None else state
    arrays, first = [array for pair in params for array in pair], take_steps(state, steps).start
    compiled = fixed_steps if on_gpu() else any_steps
    with enable_x64(True):
        if "moments" not in state:
            state["moments"] = [
                [to_device(np.zeros(a.shape, a.dtype)) for _ in range(MOMENTS[optimizer])]
                for a in arrays
            ]
        arrays, state["moments"] = compiled(
            arrays, state["moments"], X, Y, lr, reg, first, steps, model, optimizer
        )
    return pairs(arrays)


def train_step(
    params: Params,
    X: Batches,
    Y: Array,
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
    with enable_x64(True):
        return compiled_predict(params, X, model_of(params, activation, output))
