"""Any network, a layer at a time, in CuPy or in NumPy standing in for it."""

from dataclasses import dataclass
from functools import cache, partial
from types import ModuleType

from harness.contract import Array, Params

from ..gpu import layout
from ..gpu.geometry import split
from ..gpu.layout import DType, Layers
from ..gpu.model import Model
from ..gpu.training import Job
from .formulas import ACTIVATIONS


@dataclass(frozen=True)
class Layered:
    """The products are `xp.dot`, which is cuBLAS with less overhead than `matmul`."""

    xp: ModuleType
    kernels: ModuleType
    """`kernels` for CuPy, and `simulated_kernels` for NumPy."""

    def prepare(self, X: Array, Y: Array) -> tuple[Array, Array]:
        return self._above_ones(X), Y.T.copy(order="C")

    def pack(self, params: Params) -> Array:
        return self.xp.concatenate([array.ravel() for pair in params for array in pair])

    def train(self, job: Job) -> None:
        xp, model, layers, dtype = self.xp, job.model, job.layers, job.theta.dtype
        chunk_rows = job.geometry.chunk_rows(layers, dtype)
        # The first chunk's gradient, and if there are more chunks, the latest one's.
        total = xp.empty_like(job.theta)
        latest = xp.empty_like(job.theta) if job.batch > chunk_rows else total
        matrices = layout.matrices(job.theta, layers)
        total_matrices, latest_matrices = (
            layout.matrices(total, layers),
            layout.matrices(latest, layers),
        )
        hidden = cache(partial(self._hidden, layers, dtype))
        for step in job.schedule():
            for rows in split(step.rows, chunk_rows):
                inputs = [
                    xp.ascontiguousarray(job.X[:, rows.start : rows.stop]),
                    *hidden(len(rows)),
                ]
                delta = self._logits(model, matrices, inputs)
                self.kernels.output(model, delta, job.Y, rows.start)
                if rows.start == step.rows.start:
                    self._backward(model, matrices, inputs, delta, total_matrices)
                else:
                    self._backward(model, matrices, inputs, delta, latest_matrices)
                    self.kernels.apply("x + y", total, total, latest)
            self.kernels.update(job, step, total[None])

    def forward(
        self, model: Model, layers: Layers, theta: Array, X: Array, chunk_rows: int
    ) -> Array:
        result = self.xp.empty((len(X), layers[-1]), X.dtype)
        for rows in split(range(len(X)), chunk_rows):
            chunk = X[rows.start : rows.stop]
            inputs = [self._above_ones(chunk), *self._hidden(layers, X.dtype, len(rows))]
            Z = self._logits(model, layout.matrices(theta, layers), inputs)
            self.kernels.output(model, Z)
            result[rows.start : rows.stop] = Z.T
        return result

    def _backward(
        self,
        model: Model,
        matrices: list[Array],
        inputs: list[Array],
        delta: Array,
        gradients: list[Array],
    ) -> None:
        """Fill `gradients` from `delta`, the loss's derivatives with respect to the logits."""
        times_slope = f"x * ({ACTIVATIONS[model.activation].slope})"
        for layer in reversed(range(len(matrices))):
            self.xp.dot(inputs[layer], delta.T, out=gradients[layer])
            if layer > 0:
                delta = self.xp.dot(matrices[layer][:-1], delta)
                self.kernels.apply(times_slope, delta, delta, inputs[layer][:-1])

    def _logits(self, model: Model, matrices: list[Array], inputs: list[Array]) -> Array:
        """Fill each of `inputs` from the one before it, and return the last layer's sums."""
        for layer, matrix in enumerate(matrices[:-1]):
            values = inputs[layer + 1][:-1]
            self.xp.dot(matrix.T, inputs[layer], out=values)
            self.kernels.apply(ACTIVATIONS[model.activation].value, values, values)
        return self.xp.dot(matrices[-1].T, inputs[-1])

    def _hidden(self, layers: Layers, dtype: DType, rows: int) -> list[Array]:
        """Room for each hidden layer's values, above a row of ones."""
        return [self.xp.ones((width + 1, rows), dtype) for width in layers[1:-1]]

    def _above_ones(self, X: Array) -> Array:
        result = self.xp.ones((X.shape[1] + 1, X.shape[0]), X.dtype)
        result[:-1] = X.T
        return result
