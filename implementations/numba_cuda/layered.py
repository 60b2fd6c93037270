"""Any network: a layer at a time, with each product spread over the whole GPU."""

from functools import cache

from numba import cuda

from harness.contract import Array

from ..gpu.layout import DType, Layers, matrices, per_layer
from ..gpu.model import Model
from ..gpu.training import Job
from . import device, formulas, products
from .common import THREADS, blocks_for, transposed, update
from .device import Kernel, kernel


class ForwardPass:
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

    def logits(self, activation: str) -> Array:
        """Fill every layer's values, and return the last layer's weighted sums."""
        for layer, matrix in enumerate(self.matrices):
            applied = activation if layer < len(self.matrices) - 1 else "linear"
            products.forward(applied, matrix, self.inputs[layer], self.targets[layer])
        return self.outputs[-1]


def forward(model: Model, layers: Layers, theta: Array, X: Array) -> Array:
    Z = ForwardPass(theta, layers, transposed(X, ones=1)).logits(model.activation)
    device.launch(_outputs(model.output, Z.dtype), blocks_for(Z.shape[1]), THREADS, Z)
    return transposed(Z)


def train(job: Job) -> None:
    model, layers, X = job.model, job.layers, job.X
    buffers = ForwardPass(job.theta, layers, X)
    deltas = _deltas(model.output, model.error_slope, X.dtype)
    partials, updates = [], []
    for matrix, theta, penalised in zip(
        buffers.matrices,
        per_layer(job.theta, layers),
        per_layer(job.penalised, layers),
        strict=True,
    ):
        height, width = matrix.shape
        parts = products.gradient_parts(height, width, X.shape[1], X.dtype)
        partials.append(device.empty((parts, height, width), X.dtype))
        updates.append((theta, penalised, partials[-1].reshape(parts, theta.size)))

    for _ in range(job.steps):
        device.launch(
            deltas, blocks_for(X.shape[1]), THREADS, buffers.logits(model.activation), job.Y
        )
        for layer in reversed(range(len(partials))):
            delta = buffers.outputs[layer]  # Derivatives replace the values, on the way back.
            products.gradient(buffers.inputs[layer], delta, partials[layer])
            if layer > 0:
                products.backward(
                    model.activation, buffers.matrices[layer], delta, buffers.targets[layer - 1]
                )
            update(job, *updates[layer])


@cache
def _outputs(output: str, dtype: DType) -> Kernel:
    to_outputs = formulas.to_outputs(output, dtype)

    @kernel(THREADS)
    def outputs(Z: Array) -> None:
        for row in range(cuda.grid(1), Z.shape[1], cuda.gridsize(1)):
            to_outputs(Z[:, row])

    return outputs


@cache
def _deltas(output: str, error_slope: str, dtype: DType) -> Kernel:
    to_deltas = formulas.to_deltas(output, error_slope, dtype)

    @kernel(THREADS)
    def deltas(Z: Array, Y: Array) -> None:
        for row in range(cuda.grid(1), Z.shape[1], cuda.gridsize(1)):
            to_deltas(Z[:, row], Y[:, row])

    return deltas
