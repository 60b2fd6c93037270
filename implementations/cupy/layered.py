"""Any network, a layer at a time, in CuPy or in NumPy standing in for it."""

from dataclasses import dataclass
from functools import cache, partial
from types import ModuleType

from harness.contract import Array, Params

from ..gpu import layout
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
        xp, gradient = self.xp, self.xp.empty_like(job.theta)
        matrices = layout.matrices(job.theta, job.layers)
        gradients = layout.matrices(gradient, job.layers)
        hidden = cache(partial(self._hidden, job.layers, job.X.dtype))
        times_slope = f"x * ({ACTIVATIONS[job.model.activation].slope})"
        for step in job.schedule():
            X = xp.ascontiguousarray(job.X[:, step.first : step.first + step.rows])
            inputs = [X, *hidden(step.rows)]
            delta = self._logits(job.model, matrices, inputs)
            self.kernels.output(job.model, delta, job.Y, step.first)
            for layer in reversed(range(len(matrices))):
                xp.dot(inputs[layer], delta.T, out=gradients[layer])
                if layer > 0:
                    delta = xp.dot(matrices[layer][:-1], delta)
                    self.kernels.apply(times_slope, delta, delta, inputs[layer][:-1])
            self.kernels.update(job, step, gradient[None])

    def forward(self, model: Model, layers: Layers, theta: Array, X: Array) -> Array:
        inputs = [self._above_ones(X), *self._hidden(layers, X.dtype, len(X))]
        Z = self._logits(model, layout.matrices(theta, layers), inputs)
        self.kernels.output(model, Z)
        return Z.T.copy(order="C")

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
