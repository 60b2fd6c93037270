"""Any network: a layer at a time, with each product spread over the whole GPU."""

from functools import cache

from numba import cuda

from harness.contract import Array

from ..gpu.geometry import split
from ..gpu.layout import DType, Layers, matrices, offsets
from ..gpu.model import Model
from ..gpu.training import Job
from . import device, formulas, products
from .common import THREADS, blocks_for, transpose_into, transposed, updater
from .device import Kernel, kernel, kernel_factory


class Buffers:
    """Every layer's values for the rows of `X`, which is prepared."""

    def __init__(self, model: Model, layers: Layers, theta: Array, X: Array, ones: Array) -> None:
        rows = X.shape[1]
        self.activation = model.activation
        self.matrices = matrices(theta, layers)
        self.inputs = [X]
        self.outputs = []
        for width in layers[1:-1]:
            values = device.empty((width + 1, rows), X.dtype)
            device.copy(values[width:], ones)
            self.inputs.append(values)
            self.outputs.append(values[:width])
        self.outputs.append(device.empty((layers[-1], rows), X.dtype))
        self.in_one_part = [values.reshape(1, *values.shape) for values in self.outputs]
        """The outputs in the shape that a product writes."""

    def forward(self) -> Array:
        """Fill every layer's values, and return the last layer's logits."""
        for layer, matrix in enumerate(self.matrices):
            activation = self.activation if layer < len(self.matrices) - 1 else "linear"
            products.forward(activation, matrix, self.inputs[layer], self.in_one_part[layer])
        return self.outputs[-1]

    def backward(self, partials: list[Array], add: bool) -> None:
        """Once deltas have replaced the logits, set each layer's `partials`, or add to them."""
        for layer in reversed(range(len(partials))):
            delta = self.outputs[layer]  # Derivatives replace the values, on the way back.
            products.gradient(self.inputs[layer], delta, partials[layer], add)
            if layer > 0:
                values = self.in_one_part[layer - 1]
                products.backward(self.activation, self.matrices[layer], delta, values)


def forward(model: Model, layers: Layers, theta: Array, X: Array, chunk_rows: int) -> Array:
    result = device.empty((X.shape[0], layers[-1]), X.dtype)
    for rows in split(range(X.shape[0]), chunk_rows):
        inputs = transposed(X[rows.start : rows.stop], ones=1)
        Z = Buffers(model, layers, theta, inputs, ones=inputs[layers[0] :]).forward()
        device.launch(_outputs(model.output, Z.dtype), blocks_for(len(rows)), Z)
        transpose_into(result[rows.start : rows.stop], Z)
    return result


def train(job: Job) -> None:
    model, layers, dtype = job.model, job.layers, job.theta.dtype
    chunk_rows = min(job.batch, job.geometry.chunk_rows(layers, dtype))
    deltas = _deltas(model.output, model.error_slope, dtype)
    partials, updates = [], []
    for matrix, start in zip(matrices(job.theta, layers), offsets(layers), strict=False):
        height, width = matrix.shape
        parts = products.gradient_parts(height, width, chunk_rows, dtype)
        partials.append(device.empty((parts, height, width), dtype))
        updates.append(updater(job, partials[-1].reshape(parts, matrix.size), start))

    @cache
    def buffers_for(count: int) -> Buffers:
        all_rows = job.X.shape[1]
        X = job.X if count == all_rows else device.empty((layers[0] + 1, count), dtype)
        return Buffers(model, layers, job.theta, X, job.X[layers[0] :].reshape(all_rows)[:count])

    for step in job.schedule():
        for rows in split(step.rows, chunk_rows):
            buffers = buffers_for(len(rows))
            if (X := buffers.inputs[0]) is not job.X:
                device.launch(_take_rows, blocks_for(X.size), job.X, rows.start, X)
            device.launch(deltas, blocks_for(len(rows)), buffers.forward(), job.Y, rows.start)
            buffers.backward(partials, add=rows.start > step.rows.start)
        for update in updates:
            update(step)


@kernel(THREADS)
def _take_rows(X: Array, first: int, chunk: Array) -> None:
    """Copy some rows out of `X`, since the products need contiguous arrays."""
    for index in range(cuda.grid(1), chunk.size, cuda.gridsize(1)):
        i, row = index // chunk.shape[1], index % chunk.shape[1]
        chunk[i, row] = X[i, first + row]


@kernel_factory
def _outputs(output: str, dtype: DType) -> Kernel:
    to_outputs = formulas.to_outputs(output, dtype)

    @kernel(THREADS)
    def outputs(Z: Array) -> None:
        for row in range(cuda.grid(1), Z.shape[1], cuda.gridsize(1)):
            to_outputs(Z[:, row])

    return outputs


@kernel_factory
def _deltas(output: str, error_slope: str, dtype: DType) -> Kernel:
    to_deltas = formulas.to_deltas(output, error_slope, dtype)

    @kernel(THREADS)
    def deltas(Z: Array, Y: Array, first: int) -> None:
        for row in range(cuda.grid(1), Z.shape[1], cuda.gridsize(1)):
            to_deltas(Z[:, row], Y[:, first + row])

    return deltas
