"""The array code, for CuPy or for NumPy standing in for it.

`apply(formula, out, x, y, z, c)` computes a formula in one pass. Every formula reads the same in
CUDA C++ and in NumPy, so a simulation runs the very text that the GPU would.
"""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import TypeAlias

from harness.contract import Array, Params

from ..gpu import layout
from ..gpu.layout import Layers

Path: TypeAlias = Callable[[Array, Layers, Array, Array, float, Array, int], None]


@dataclass(frozen=True)
class Network:
    xp: ModuleType
    apply: Callable[..., Array]

    def prepare(self, X: Array, Y: Array) -> tuple[Array, Array]:
        return self._above_ones(X), Y.T.copy(order="C")

    def train(
        self, path: Path, params: Params, X: Array, Y: Array, lr: float, reg: float, steps: int
    ) -> Params:
        layers, rows = layout.layers_of(params), X.shape[1]
        theta = self._pack(params)
        decays = self.xp.array(layout.decays(layers, X.dtype, lr * reg / rows))
        path(theta, layers, X, Y, X.dtype.type(lr / rows), decays, steps)
        return layout.unpack(theta, layers)

    def layered(
        self, theta: Array, layers: Layers, X: Array, Y: Array, rate: float, decays: Array, n: int
    ) -> None:
        """Any network, a layer at a time. `dot` is cuBLAS, with less overhead than `matmul`."""
        xp, gradient = self.xp, self.xp.empty_like(theta)
        matrices, gradients = layout.matrices(theta, layers), layout.matrices(gradient, layers)
        inputs = self._inputs(layers, X)
        for _ in range(n):
            delta = self._forward(matrices, inputs)
            delta -= Y
            for layer in reversed(range(len(matrices))):
                xp.dot(inputs[layer], delta.T, out=gradients[layer])
                if layer > 0:
                    delta = xp.dot(matrices[layer][:-1], delta)
                    self.apply("x * (1 - y * y)", delta, delta, inputs[layer][:-1])
            self.apply("x - (c * y + z * x)", theta, theta, gradient, decays, rate)

    def predict(self, params: Params, X: Array) -> Array:
        layers = layout.layers_of(params)
        matrices = layout.matrices(self._pack(params), layers)
        return self._forward(matrices, self._inputs(layers, self._above_ones(X))).T.copy(order="C")

    def _forward(self, matrices: list[Array], inputs: list[Array]) -> Array:
        for layer, matrix in enumerate(matrices[:-1]):
            values = inputs[layer + 1][:-1]
            self.xp.dot(matrix.T, inputs[layer], out=values)
            self.apply("tanh(x)", values, values)
        Z = self.xp.dot(matrices[-1].T, inputs[-1])
        if len(Z) == 1:
            return self.apply("1 / (1 + exp(-x))", Z, Z)
        Z -= Z.max(axis=0)
        self.apply("exp(x)", Z, Z)
        Z /= Z.sum(axis=0)
        return Z

    def _inputs(self, layers: Layers, X: Array) -> list[Array]:
        return [X, *(self.xp.ones((width + 1, X.shape[1]), X.dtype) for width in layers[1:-1])]

    def _above_ones(self, X: Array) -> Array:
        result = self.xp.ones((X.shape[1] + 1, X.shape[0]), X.dtype)
        result[:-1] = X.T
        return result

    def _pack(self, params: Params) -> Array:
        return self.xp.concatenate([array.ravel() for pair in params for array in pair])


@dataclass(frozen=True)
class Vector:
    xp: ModuleType
    apply: Callable[..., Array]

    def exp(self, v: Array) -> Array:
        return self._map("exp(x)", v)

    def log(self, v: Array) -> Array:
        return self._map("log(x)", v)

    def abs(self, v: Array) -> Array:
        return self._map("fabs(x)", v)

    def maximum(self, v: Array, c: float) -> Array:
        return self._map("where((x > c) | (x != x), x, c)", v, c)  # NaN wins, on either side.

    def square(self, v: Array) -> Array:
        return self._map("x * x", v)

    def reciprocal(self, v: Array) -> Array:
        return self._map("1 / x", v)

    def _map(self, formula: str, v: Array, c: float = 0) -> Array:
        return self.apply(formula, self.xp.empty_like(v), v, c=c)
