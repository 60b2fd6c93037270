"""A network in plain loops, one sample and one number at a time.

This is the arithmetic that every other plugin does faster. A vector is an `array.array`, which is a
list that remembers its dtype, and a matrix is a list of rows. NumPy only carries data in and out.
"""

import math
from array import array
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = "array[float]"
Matrix: TypeAlias = list[Vector]
Params: TypeAlias = list[tuple[Matrix, Vector]]


def to_device(values: NDArray[Any]) -> Any:
    flat, width = array(values.dtype.char, values.tobytes()), values.shape[-1]
    if values.ndim == 1:
        return flat
    return [flat[row * width : (row + 1) * width] for row in range(len(values))]


def to_host(values: Sequence[Any]) -> NDArray[Any]:
    return np.array(values)


def synchronize() -> None:
    """There is nothing to wait for. Having this function keeps `to_host` out of the timings."""


def sigmoid(z: float) -> float:
    small = math.exp(-abs(z))  # exp(-z) would overflow for a very negative z
    return 1 / (1 + small) if z >= 0 else small / (1 + small)


def softmax(logits: list[float]) -> list[float]:
    largest = max(logits)  # shifting changes no ratio, and keeps exp from overflowing
    powers = [math.exp(z - largest) for z in logits]
    total = sum(powers)
    return [power / total for power in powers]


# Each function, and its slope as a function of its result.
ACTIVATIONS: dict[str, tuple[Callable[[float], float], Callable[[float], float]]] = {
    "tanh": (math.tanh, lambda a: 1 - a * a),
    "relu": (lambda z: max(z, 0.0), lambda a: 1.0 if a > 0 else 0.0),
    "sigmoid": (sigmoid, lambda a: a * (1 - a)),
    "linear": (lambda z: z, lambda a: 1.0),
}


def sgd(g: float, moments: list[float], t: int) -> float:
    return g


def momentum(g: float, moments: list[float], t: int) -> float:
    moments[0] = 0.9 * moments[0] + g
    return moments[0]


def adam(g: float, moments: list[float], t: int) -> float:
    u = moments[0] = 0.9 * moments[0] + 0.1 * g
    v = moments[1] = 0.999 * moments[1] + 0.001 * g * g
    return u / (1 - 0.9**t) / (math.sqrt(v / (1 - 0.999**t)) + 1e-8)


# Each takes one parameter's gradient and moments at step t, from 1, and returns its direction.
OPTIMIZERS = {"sgd": sgd, "momentum": momentum, "adam": adam}


def output_and_loss(params: Params, output: str | None, loss: str | None) -> tuple[str, str]:
    """Fill in the defaults."""
    output = output or ("sigmoid" if len(params[-1][1]) == 1 else "softmax")
    return output, loss or ("cross-entropy" if output in ("softmax", "sigmoid") else "squared")


def activate(name: str, logits: list[float]) -> list[float]:
    if name == "softmax":
        return softmax(logits)
    function, _ = ACTIVATIONS[name]
    return [function(z) for z in logits]


def times_slopes(name: str, errors: list[float], activations: list[float]) -> list[float]:
    _, slope = ACTIVATIONS[name]
    return [error * slope(a) for error, a in zip(errors, activations, strict=True)]


def affine(inputs: Sequence[float], W: Matrix, b: Vector) -> list[float]:
    outputs = list(b)
    for i, x in enumerate(inputs):
        for j, weight in enumerate(W[i]):
            outputs[j] += x * weight
    return outputs


def forward(params: Params, sample: Vector, activation: str, output: str) -> list[list[float]]:
    """Return each layer's inputs for one sample, followed by the network's outputs."""
    activations = [list(sample)]
    for W, b in params[:-1]:
        activations.append(activate(activation, affine(activations[-1], W, b)))
    activations.append(activate(output, affine(activations[-1], *params[-1])))
    return activations


def backward(W: Matrix, errors: list[float]) -> list[float]:
    """Carry a layer's errors back through its weights."""
    earlier = []
    for row in W:
        total = 0.0
        for j, weight in enumerate(row):
            total += weight * errors[j]
        earlier.append(total)
    return earlier


def summed_gradients(
    params: Params, X: Matrix, Y: Matrix, reg: float, activation: str, output: str, loss: str
) -> list[list[list[float]]]:
    """The gradient times the number of samples: for each layer, W's rows and then b."""
    sums = [[*([reg * w for w in row] for row in W), [0.0] * len(b)] for W, b in params]
    for sample, target in zip(X, Y, strict=True):
        activations = forward(params, sample, activation, output)
        errors = [p - y for p, y in zip(activations[-1], target, strict=True)]
        if loss == "squared":  # cross-entropy's derivative cancels the slope
            errors = times_slopes(output, errors, activations[-1])
        for layer in reversed(range(len(params))):
            *dW, db = sums[layer]
            for j, error in enumerate(errors):
                db[j] += error
                for i, x in enumerate(activations[layer]):
                    dW[i][j] += x * error
            if layer > 0:
                errors = backward(params[layer][0], errors)
                errors = times_slopes(activation, errors, activations[layer])
    return sums


def predict(
    params: Params, X: Matrix, activation: str = "tanh", output: str | None = None
) -> Matrix:
    output, _ = output_and_loss(params, output, None)
    return [array(row.typecode, forward(params, row, activation, output)[-1]) for row in X]


def train_step(
    params: Params,
    X: Matrix,
    Y: Matrix,
    lr: float,
    reg: float,
    activation: str = "tanh",
    output: str | None = None,
    loss: str | None = None,
    optimizer: str = "sgd",
    state: dict[str, Any] | None = None,
) -> Params:
    sums = summed_gradients(params, X, Y, reg, activation, *output_and_loss(params, output, loss))
    rows = [row for W, b in params for row in (*W, b)]
    state = {} if state is None else state
    if "moments" not in state:
        state["moments"] = [[[0.0, 0.0] for _ in row] for row in rows]
    t = state["steps"] = state.get("steps", 0) + 1
    direction = OPTIMIZERS[optimizer]
    for row, totals, moments in zip(rows, chain(*sums), state["moments"], strict=True):
        for j, total in enumerate(totals):
            row[j] -= lr * direction(total / len(X), moments[j], t)
    return params
