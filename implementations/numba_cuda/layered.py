"""Any network: a layer at a time, with each product spread over the whole GPU."""

from functools import cache

from numba import cuda

from harness.contract import Array

from ..gpu.layout import DType, Layers, matrices, pieces
from . import device, products
from .common import THREADS, blocks_for, descend, to_probabilities
from .device import Kernel, kernel


class Pass:
    """The buffers of a forward pass. The views are made once, because Numba's are slow to make."""

    def __init__(self, theta: Array, layers: Layers, X: Array) -> None:
        rows = X.shape[1]
        self.matrices = matrices(theta, layers)
        self.inputs = [X]
        self.outputs = []
        for width in layers[1:-1]:
            values = device.empty((width + 1, rows), X.dtype)
            device.copy(values[width], X[layers[0]])  # The row of ones.
            self.inputs.append(values)
            self.outputs.append(values[:width])
        self.outputs.append(device.empty((layers[-1], rows), X.dtype))
        self.targets = [values.reshape(1, *values.shape) for values in self.outputs]

    def run(self, Y: Array | None = None) -> Array:
        """The probabilities, less `Y` if it is given."""
        for layer, matrix in enumerate(self.matrices):
            hidden = layer < len(self.matrices) - 1
            products.forward(matrix, self.inputs[layer], self.targets[layer], hidden)
        Z = self.outputs[-1]
        labels = Z if Y is None else Y
        device.launch(_output(Z.dtype), blocks_for(Z.shape[1]), THREADS, Z, labels, Y is not None)
        return Z


def train(
    theta: Array, layers: Layers, X: Array, Y: Array, rate: float, decays: Array, steps: int
) -> None:
    forward = Pass(theta, layers, X)
    partials, updates = [], []
    for matrix, piece, shares in zip(
        forward.matrices, pieces(theta, layers), pieces(decays, layers), strict=True
    ):
        height, width = matrix.shape
        parts = products.gradient_parts(height, width, X.shape[1], X.dtype)
        partials.append(device.empty((parts, height, width), X.dtype))
        updates.append((piece, partials[-1].reshape(parts, piece.size), shares))

    for _ in range(steps):
        forward.run(Y)
        for layer in reversed(range(len(partials))):
            delta = forward.outputs[layer]  # Derivatives replace the values, on the way back.
            products.gradient(forward.inputs[layer], delta, partials[layer])
            if layer > 0:
                products.backward(forward.matrices[layer], delta, forward.targets[layer - 1])
            descend(*updates[layer], rate)


@cache
def _output(dtype: DType) -> Kernel:
    convert = to_probabilities(dtype)

    @kernel(THREADS)
    def output(Z: Array, Y: Array, subtract: bool) -> None:
        for row in range(cuda.grid(1), Z.shape[1], cuda.gridsize(1)):
            convert(Z[:, row])
            if subtract:
                for k in range(Z.shape[0]):
                    Z[k, row] -= Y[k, row]

    return output
