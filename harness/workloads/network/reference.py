"""The right answer, in float64. It shares no code with any plugin.

Each operation is a method, so that a subclass can add rounding noise to it or plant a fault.
Activations are (units, rows). Weights may have leading axes, to run several networks at once.
"""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from harness.trees import Floats

Params: TypeAlias = list[tuple[Floats, Floats]]

_VALUES_PER_CHUNK = 2**16


class Network:
    def predict(self, params: Params, X: Floats) -> Floats:
        outputs = [self.forward(params, x)[-1] for (x,) in _chunks(params, X)]
        return np.concatenate(outputs, axis=-1).mT

    def train_step(self, params: Params, X: Floats, Y: Floats, lr: float, reg: float) -> Params:
        m = len(X)
        return [
            (W - lr * (dW + reg * W) / m, b - lr * db / m)
            for (W, b), (dW, db) in zip(params, self.gradient_sums(params, X, Y), strict=True)
        ]

    def train(
        self, params: Params, X: Floats, Y: Floats, lr: float, reg: float, steps: int
    ) -> Params:
        for _ in range(steps):
            params = self.train_step(params, X, Y, lr, reg)
        return params

    def loss(self, params: Params, X: Floats, Y: Floats, reg: float) -> float:
        total = sum(reg / 2 * np.sum(np.square(W, dtype=np.float64)) for W, _ in params)
        for x, y in _chunks(params, X, Y):
            z = self.affine(len(params) - 1, *params[-1], self.forward(params, x)[-2])
            if len(z) == 1:
                total += np.sum(np.logaddexp(0, z) - y * z)
            else:
                z = z - z.max(axis=0)
                total += np.sum(y * (np.log(np.exp(z).sum(axis=0)) - z))
        return float(total / len(X))

    def gradient_sums(self, params: Params, X: Floats, Y: Floats) -> Params:
        """The cross-entropy's gradient, summed over the rows."""
        sums = [(np.zeros(W.shape), np.zeros(b.shape)) for W, b in params]
        for x, y in _chunks(params, X, Y):
            activations = self.forward(params, x)
            delta = self.output_error(activations[-1], y)
            for layer in reversed(range(len(params))):
                self.accumulate(layer, *sums[layer], activations[layer], delta)
                if layer:
                    delta = self.backward(layer, params[layer][0], delta)
                    delta = delta * self.slope(activations[layer])
        return sums

    def forward(self, params: Params, x: Floats) -> list[Floats]:
        activations = [x]
        for layer, (W, b) in enumerate(params):
            z = self.affine(layer, W, b, activations[-1])
            activations.append(self.output(z) if layer == len(params) - 1 else self.activate(z))
        return activations

    def affine(self, layer: int, W: Floats, b: Floats, inputs: Floats) -> Floats:
        z: Floats = W.mT @ inputs + b[..., None]
        return z

    def activate(self, z: Floats) -> Floats:
        return np.asarray(np.tanh(z))

    def slope(self, activation: Floats) -> Floats:
        return np.asarray(1 - activation * activation)

    def output(self, z: Floats) -> Floats:
        if z.shape[-2] == 1:
            return np.asarray(np.exp(-np.logaddexp(0, -z)))
        powers = np.exp(z - z.max(axis=-2, keepdims=True))
        return np.asarray(powers / powers.sum(axis=-2, keepdims=True))

    def output_error(self, probabilities: Floats, y: Floats) -> Floats:
        return np.asarray(probabilities - y)

    def backward(self, layer: int, W: Floats, delta: Floats) -> Floats:
        return np.asarray(W @ delta)

    def accumulate(self, layer: int, dW: Floats, db: Floats, inputs: Floats, delta: Floats) -> None:
        dW += inputs @ delta.mT
        db += delta.sum(axis=-1)


def labels(probabilities: Floats) -> Floats:
    """Each row's class, from probabilities or from `Y`."""
    if probabilities.shape[1] == 1:
        return (probabilities[:, 0] > 0.5).astype(np.intp)
    return np.asarray(probabilities.argmax(axis=1))


def layers_of(params: Params) -> tuple[int, ...]:
    return (params[0][0].shape[0], *[W.shape[1] for W, _ in params])


def _chunks(params: Params, *data: Floats) -> Iterator[list[Floats]]:
    """A few rows at a time, so that memory does not grow with the rows."""
    rows = max(256, _VALUES_PER_CHUNK // sum(sum(W.shape[-2:]) for W, _ in params))
    for start in range(0, len(data[0]), rows):
        yield [array[start : start + rows].T.astype(np.float64, order="C") for array in data]
