"""How a network lies in device memory.

Samples run along the last axis, so that neighbouring threads read neighbouring addresses. A
layer's input ends in a row of ones, and its `b` follows its `W` in one flat vector, `theta`. So a
layer is one matrix of `inputs + 1` rows, and biases need no code of their own.
"""

from itertools import accumulate, pairwise
from typing import Any, TypeAlias

import numpy as np

from harness.contract import Array, Params

Layers: TypeAlias = tuple[int, ...]
DType: TypeAlias = np.dtype[Any]


def layers_of(params: Params) -> Layers:
    return (params[0][0].shape[0], *(W.shape[1] for W, _ in params))


def offsets(layers: Layers) -> list[int]:
    """Where each layer starts in `theta`, then where the last one ends."""
    return [0, *accumulate((inputs + 1) * outputs for inputs, outputs in pairwise(layers))]


def parameters(layers: Layers) -> int:
    return offsets(layers)[-1]


def matrices(theta: Array, layers: Layers) -> list[Array]:
    """A view of each layer as `W` above `b`."""
    spans = zip(pairwise(offsets(layers)), pairwise(layers), strict=True)
    return [
        theta[start:stop].reshape(inputs + 1, outputs) for (start, stop), (inputs, outputs) in spans
    ]


def unpack(theta: Array, layers: Layers) -> Params:
    """A view of each `W` and `b`."""
    return [
        (matrix[:inputs], matrix[inputs:].reshape(outputs))
        for matrix, (inputs, outputs) in zip(matrices(theta, layers), pairwise(layers), strict=True)
    ]


def penalised(layers: Layers, dtype: DType) -> Array:
    """A host array like `theta`, with 1 for each weight and 0 for each bias."""
    mask = np.zeros(parameters(layers), dtype)
    for W, _ in unpack(mask, layers):
        W[:] = 1
    return mask
