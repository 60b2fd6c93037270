"""A network in whole-array NumPy, tuned without leaving NumPy.

Three things make it faster than the textbook form:

- Samples run along the last axis, so an array is (units, samples). NumPy's inner loop then covers
  thousands of numbers at a time, where it covered a narrow layer's two or four.
- Results go into buffers that are allocated once. A new large array costs a fault on every page.
- Samples go through the network a block at a time, so that those buffers stay in the cache.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Params: TypeAlias = list[tuple[Array, Array]]

BLOCK_BYTES = 2**20  # about the size of a second-level cache
FEWEST_BLOCK_ROWS = 4000  # fewer would make the matrix products too small to share among threads
# From these widths on, a layer fills NumPy's inner loop by itself, and is stored by sample.
WIDE_HIDDEN, WIDE_OUTPUT = 32, 128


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


def product(A: Array, B: Array, out: Array) -> Array:
    # With one term in each sum, matmul does not use BLAS, and broadcasting is far quicker.
    result: Array = (np.multiply if len(B) == 1 else np.matmul)(A, B, out=out)
    return result


def forward(params: Params, A: Array, outputs: list[Array]) -> Array:
    """Fill `outputs` with each layer's activations, and return the last: the probabilities."""
    for (W, b), Z in zip(params, outputs, strict=True):
        A = product(W.T, A, out=Z)
        A += b[:, None]
        if A is not outputs[-1]:
            activate(A)
    return output(A)


def activate(A: Array) -> None:
    np.tanh(A, out=A)


def slope(A: Array) -> Any:
    """The derivative of `activate`, from its result, which it overwrites."""
    return np.subtract(1, np.square(A, out=A), out=A)


def output(A: Array) -> Array:
    """Turn logits into probabilities, in place."""
    if len(A) == 1:
        np.exp(np.negative(A, out=A), out=A)  # may overflow: 1 / inf is the right answer, 0
        A += 1
        np.reciprocal(A, out=A)
    else:
        A -= A.max(axis=0)
        np.exp(A, out=A)
        A /= A.sum(axis=0)
    return A


@np.errstate(over="ignore")
def predict(params: Params, X: Array) -> Array:
    layers = (X.shape[1], *[len(b) for _, b in params])
    parts = blocks(X, layers)
    outputs = buffers(params, parts[0].stop)
    result = np.empty((len(X), layers[-1]), X.dtype)
    for part in parts:
        samples = X[part]
        probabilities = forward(params, samples.T, [Z[:, : len(samples)] for Z in outputs])
        if layers[-1] > 8:
            result[part] = probabilities.T
        else:  # one long copy a class, not one short copy a sample
            for label in range(layers[-1]):
                result[part, label] = probabilities[label]
    return result


def prepare(X: Array, Y: Array, layers: tuple[int, ...]) -> tuple[list[Array], list[Array]]:
    parts = blocks(X, layers)
    order: Any = "F" if layers[-1] >= WIDE_OUTPUT else "C"
    return [X[part].T.copy() for part in parts], [Y[part].T.copy(order) for part in parts]


@np.errstate(over="ignore")
def train(
    params: Params, X: list[Array], Y: list[Array], lr: float, reg: float, steps: int
) -> Params:
    sizes = [block.shape[1] for block in X]
    rate = lr / sum(sizes)
    workspaces = {
        size: (buffers(params, size), buffers(params, size), np.ones(size, X[0].dtype))
        for size in set(sizes)
    }
    for _ in range(steps):
        gradients = [(reg * W, np.zeros(len(b), b.dtype)) for W, b in params]
        for samples, targets, size in zip(X, Y, sizes, strict=True):
            outputs, spare, ones = workspaces[size]
            errors = forward(params, samples, outputs)
            errors -= targets
            for layer in reversed(range(len(params))):
                A = outputs[layer - 1] if layer > 0 else samples
                dW, db = gradients[layer]
                dW += A @ errors.T
                db += errors @ ones  # BLAS adds up faster than `sum`
                if layer > 0:
                    errors = product(params[layer][0], errors, out=spare[layer - 1])
                    errors *= slope(A)
        for (W, b), (dW, db) in zip(params, gradients, strict=True):
            W -= rate * dW
            b -= rate * db
    return params


def train_step(params: Params, X: list[Array], Y: list[Array], lr: float, reg: float) -> Params:
    return train(params, X, Y, lr, reg, 1)
