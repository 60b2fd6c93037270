"""A network in plain loops, one sample and one number at a time.

This is the arithmetic that every other plugin does faster. A vector is an `array.array`, which is a
list that remembers its dtype, and a matrix is a list of rows. NumPy only carries data in and out.
"""

import math
from array import array
from collections.abc import Sequence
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


def output(logits: list[float]) -> list[float]:
    return [sigmoid(logits[0])] if len(logits) == 1 else softmax(logits)


def activate(z: float) -> float:
    return math.tanh(z)


def slope(activation: float) -> float:
    """The derivative of `activate`, from its result."""
    return 1 - activation * activation


def affine(inputs: Sequence[float], W: Matrix, b: Vector) -> list[float]:
    outputs = list(b)
    for i, x in enumerate(inputs):
        for j, weight in enumerate(W[i]):
            outputs[j] += x * weight
    return outputs


def forward(params: Params, sample: Vector) -> list[list[float]]:
    """Return each layer's inputs for one sample, followed by the network's outputs."""
    activations = [list(sample)]
    for W, b in params[:-1]:
        activations.append([activate(z) for z in affine(activations[-1], W, b)])
    logits = affine(activations[-1], *params[-1])
    activations.append(output(logits))
    return activations


def backward(W: Matrix, inputs: list[float], errors: list[float]) -> list[float]:
    """Carry a layer's errors back to the units that gave it `inputs`."""
    earlier = []
    for i, x in enumerate(inputs):
        total = 0.0
        for j, weight in enumerate(W[i]):
            total += weight * errors[j]
        earlier.append(total * slope(x))
    return earlier


def predict(params: Params, X: Matrix) -> Matrix:
    return [array(sample.typecode, forward(params, sample)[-1]) for sample in X]


def train_step(params: Params, X: Matrix, Y: Matrix, lr: float, reg: float) -> Params:
    gradients = [([[0.0] * len(b) for _ in W], [0.0] * len(b)) for W, b in params]
    for sample, target in zip(X, Y, strict=True):
        activations = forward(params, sample)
        errors = [p - y for p, y in zip(activations[-1], target, strict=True)]
        for layer in reversed(range(len(params))):
            dW, db = gradients[layer]
            for j, error in enumerate(errors):
                db[j] += error
                for i, x in enumerate(activations[layer]):
                    dW[i][j] += x * error
            if layer > 0:
                errors = backward(params[layer][0], activations[layer], errors)

    rate = lr / len(X)
    for (W, b), (dW, db) in zip(params, gradients, strict=True):
        for j in range(len(b)):
            b[j] -= rate * db[j]
            for i in range(len(W)):
                W[i][j] -= rate * (dW[i][j] + reg * W[i][j])
    return params
