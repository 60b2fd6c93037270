"""A network in whole-array NumPy, tuned without leaving NumPy.

Three things make it faster than the textbook form:

- Samples run along the last axis, so an array is (units, samples). NumPy's inner loop then covers
  thousands of numbers at a time, where it covered a narrow layer's two or four.
- Results go into buffers that are allocated once. A new large array costs a fault on every page.
- Samples go through the network a block at a time, so that those buffers stay in the cache.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Params: TypeAlias = list[tuple[Array, Array]]
Batches: TypeAlias = list[list[Array]]
"""Prepared data: for each batch, its blocks of samples."""

BLOCK_BYTES = 2**20  # about the size of a second-level cache
FEWEST_BLOCK_ROWS = 4000  # fewer would make the matrix products too small to share among threads
# From these widths on, a layer fills NumPy's inner loop by itself, and is stored by sample.
WIDE_HIDDEN, WIDE_OUTPUT = 32, 128


def sigmoid(Z: Array) -> None:
    np.exp(np.negative(Z, out=Z), out=Z)  # may overflow: 1 / inf is the right answer, 0
    Z += 1
    np.reciprocal(Z, out=Z)


def softmax(Z: Array) -> None:
    Z -= Z.max(axis=0)
    np.exp(Z, out=Z)
    Z /= Z.sum(axis=0)


# Each works in place.
ACTIVATIONS: dict[str, Callable[[Array], object]] = {
    "tanh": lambda Z: np.tanh(Z, out=Z),
    "relu": lambda Z: np.maximum(Z, 0, out=Z),
    "sigmoid": sigmoid,
    "linear": lambda Z: None,
    "softmax": softmax,
}
# Each takes its activation's result, and may overwrite it.
SLOPES: dict[str, Callable[[Array], Any]] = {
    "tanh": lambda A: np.subtract(1, np.square(A, out=A), out=A),
    "relu": lambda A: A > 0,
    "sigmoid": lambda A: np.multiply(A, 1 - A, out=A),
    "linear": lambda A: 1,
}


def sgd(sums: Array, rows: int, lr: float, moments: Array, t: int) -> Array:
    sums *= lr / rows
    return sums


def momentum(sums: Array, rows: int, lr: float, moments: Array, t: int) -> Any:
    u = moments[0]
    u *= 0.9
    u += np.multiply(sums, 1 / rows, out=sums)
    return np.multiply(u, lr, out=sums)


def adam(sums: Array, rows: int, lr: float, moments: Array, t: int) -> Array:
    u, v = moments[0], moments[1]
    u *= 0.9
    u += np.multiply(sums, 0.1 / rows, out=sums)
    v *= 0.999
    v += np.multiply(np.square(sums, out=sums), 0.1, out=sums)  # 0.1 (0.1 g)² = 0.001 g²
    root = math.sqrt(1 - 0.999**t)  # v's correction, moved out of the arrays
    np.sqrt(v, out=sums)
    sums += 1e-8 * root
    np.divide(u, sums, out=sums)
    sums *= lr * root / (1 - 0.9**t)
    return sums


# Each turns the gradient summed over `rows` into what step t, from 1, subtracts from the
# parameters. Beside it is the number of moments that it keeps.
OPTIMIZERS = {"sgd": (sgd, 0), "momentum": (momentum, 1), "adam": (adam, 2)}


def output_and_loss(params: Params, output: str | None, loss: str | None) -> tuple[str, str]:
    """Fill in the defaults."""
    output = output or ("sigmoid" if len(params[-1][1]) == 1 else "softmax")
    return output, loss or ("cross-entropy" if output in ("softmax", "sigmoid") else "squared")


def blocks(X: Array, layers: tuple[int, ...]) -> list[slice]:
    """Nearly equal runs of rows, the longest first."""
    # BLAS shares logistic regression's matrix-vector products among threads only if they are long.
    budget = BLOCK_BYTES if layers[-1] > 1 else 8 * BLOCK_BYTES
    ideal = max(FEWEST_BLOCK_ROWS, budget // (sum(layers) * X.itemsize))
    size = -(-len(X) // max(1, round(len(X) / ideal)))
    return [slice(start, start + size) for start in range(0, len(X), size)]


def buffers(params: Params, samples: int) -> list[Array]:
    """An empty (units, samples) array for each layer."""
    limits = [WIDE_HIDDEN] * (len(params) - 1) + [WIDE_OUTPUT]
    return [
        np.empty((len(b), samples), b.dtype, "F" if len(b) >= wide else "C")
        for (_, b), wide in zip(params, limits, strict=True)
    ]


def product(A: Array, B: Array, out: Array | None = None) -> Array:
    # With one term in each sum, matmul does not use BLAS, and broadcasting is far quicker.
    result: Array = (np.multiply if len(B) == 1 else np.matmul)(A, B, out=out)
    return result


def unflatten(flat: Array, like: Params) -> Params:
    """Views of `flat` with the shapes of `like`."""
    params, start = [], 0
    for W, b in like:
        middle = start + W.size
        params.append((flat[start:middle].reshape(W.shape), flat[middle : middle + len(b)]))
        start = middle + len(b)
    return params


def forward(params: Params, A: Array, outputs: list[Array], activation: str, output: str) -> Array:
    """Fill `outputs` with each layer's activations, and return the last."""
    for (W, b), Z in zip(params, outputs, strict=True):
        A = product(W.T, A, out=Z)
        A += b[:, None]
        ACTIVATIONS[output if A is outputs[-1] else activation](A)
    return A


@np.errstate(over="ignore")
def predict(params: Params, X: Array, activation: str = "tanh", output: str | None = None) -> Array:
    output, _ = output_and_loss(params, output, None)
    layers = (X.shape[1], *[len(b) for _, b in params])
    parts = blocks(X, layers)
    outputs = buffers(params, parts[0].stop)
    result = np.empty((len(X), layers[-1]), X.dtype)
    for part in parts:
        samples = X[part]
        P = forward(params, samples.T, [Z[:, : len(samples)] for Z in outputs], activation, output)
        if layers[-1] > 8:
            result[part] = P.T
        else:  # one long copy an output, not one short copy a sample
            for unit in range(layers[-1]):
                result[part, unit] = P[unit]
    return result


def prepare(
    X: Array, Y: Array, layers: tuple[int, ...], batch: int | None = None
) -> tuple[Batches, Batches]:
    def transposed(data: Array, order: Any) -> Batches:
        size = batch or len(data)
        batches = [data[start : start + size] for start in range(0, len(data), size)]
        return [[rows[part].T.copy(order) for part in blocks(rows, layers)] for rows in batches]

    return transposed(X, "C"), transposed(Y, "F" if layers[-1] >= WIDE_OUTPUT else "C")


@np.errstate(over="ignore")
def train(
    params: Params,
    X: Batches,
    Y: Batches,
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
    output, loss = output_and_loss(params, output, loss)
    # In one array, all the parameters are updated by the same few calls.
    flat = np.concatenate([array.ravel() for pair in params for array in pair])
    sums = np.empty_like(flat)
    params, gradients = unflatten(flat, params), unflatten(sums, params)
    movement, moments = OPTIMIZERS[optimizer]
    state = {} if state is None else state
    if "moments" not in state:
        state.update(steps=0, moments=np.zeros((moments, len(flat)), flat.dtype))
    workspaces = {
        size: (buffers(params, size), buffers(params, size), np.ones(size, flat.dtype))
        for size in {block.shape[1] for block in X[0] + X[-1]}
    }
    for step in range(state["steps"], state["steps"] + steps):
        np.multiply(flat, reg, out=sums)
        for _, db in gradients:
            db.fill(0)  # biases are not penalised
        rows = 0
        for samples, targets in zip(X[step % len(X)], Y[step % len(Y)], strict=True):
            outputs, spare, ones = workspaces[samples.shape[1]]
            rows += len(ones)
            P = forward(params, samples, outputs, activation, output)
            if loss == "squared":
                errors = np.subtract(P, targets, out=spare[-1])
                errors *= SLOPES[output](P)
            else:  # cross-entropy's derivative cancels the slope
                errors = np.subtract(P, targets, out=P)
            for layer in reversed(range(len(params))):
                A = outputs[layer - 1] if layer > 0 else samples
                dW, db = gradients[layer]
                dW += product(A, errors.T)
                db += errors @ ones  # BLAS adds up faster than `sum`
                if layer > 0:
                    errors = product(params[layer][0], errors, out=spare[layer - 1])
                    errors *= SLOPES[activation](A)
        flat -= movement(sums, rows, lr, state["moments"], step + 1)
    state["steps"] += steps
    return params


def train_step(
    params: Params,
    X: Batches,
    Y: Batches,
    lr: float,
    reg: float,
    activation: str = "tanh",
    output: str | None = None,
    loss: str | None = None,
    optimizer: str = "sgd",
    state: dict[str, Any] | None = None,
) -> Params:
    return train(params, X, Y, lr, reg, 1, activation, output, loss, None, optimizer, state)
