"""Any network: a layer at a time, with each product spread over the whole GPU."""

from functools import cache

from numba import cuda

from harness.contract import Array

from ..gpu.layout import DType, Layers, matrices, offsets
from ..gpu.model import Model
from ..gpu.training import Job
from . import device, formulas, products
from .common import THREADS, blocks_for, transposed, updater
from .device import Kernel, kernel


class ForwardPass:
    """The buffers of a forward pass. The views are made once, because Numba's are slow to make."""

    def __init__(self, theta: Array, layers: Layers, X: Array, ones: Array) -> None:
        rows = X.shape[1]
        self.matrices = matrices(theta, layers)
        self.inputs = [X]
        self.outputs = []
        for width in layers[1:-1]:
            values = device.empty((width + 1, rows), X.dtype)
            device.copy(values[width], ones)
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
    X = transposed(X, ones=1)
    Z = ForwardPass(theta, layers, X, ones=X[layers[0]]).logits(model.activation)
    device.launch(_outputs(model.output, Z.dtype), blocks_for(Z.shape[1]), THREADS, Z)
    return transposed(Z)


def train(job: Job) -> None:
    model, layers, dtype = job.model, job.layers, job.theta.dtype
    deltas = _deltas(model.output, model.error_slope, dtype)
    partials, updates = [], []
    for matrix, start in zip(matrices(job.theta, layers), offsets(layers), strict=False):
        height, width = matrix.shape
        parts = products.gradient_parts(height, width, job.batch, dtype)
        partials.append(device.empty((parts, height, width), dtype))
        updates.append(updater(job, partials[-1].reshape(parts, matrix.size), start))

    @cache
    def buffers_for(rows: int) -> ForwardPass:
        whole = rows == job.X.shape[1]
        X = job.X if whole else device.empty((layers[0] + 1, rows), dtype)
        return ForwardPass(job.theta, layers, X, ones=job.X[layers[0]][:rows])

    for step in job.schedule():
        buffers = buffers_for(step.rows)
        if (X := buffers.inputs[0]) is not job.X:
            device.launch(_take_rows, blocks_for(X.size), THREADS, job.X, step.first, X)
        Z = buffers.logits(model.activation)
        device.launch(deltas, blocks_for(step.rows), THREADS, Z, job.Y, step.first)
        for layer in reversed(range(len(partials))):
            delta = buffers.outputs[layer]  # Derivatives replace the values, on the way back.
            products.gradient(buffers.inputs[layer], delta, partials[layer])
            if layer > 0:
                matrix, values = buffers.matrices[layer], buffers.targets[layer - 1]
                products.backward(model.activation, matrix, delta, values)
            updates[layer](step)


@kernel(THREADS)
def _take_rows(X: Array, first: int, batch: Array) -> None:
    """Copy a batch out of `X`, since the products need contiguous arrays."""
    for index in range(cuda.grid(1), batch.size, cuda.gridsize(1)):
        i, row = index // batch.shape[1], index % batch.shape[1]
        batch[i, row] = X[i, first + row]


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
    def deltas(Z: Array, Y: Array, first: int) -> None:
        for row in range(cuda.grid(1), Z.shape[1], cuda.gridsize(1)):
            to_deltas(Z[:, row], Y[:, first + row])

    return deltas
