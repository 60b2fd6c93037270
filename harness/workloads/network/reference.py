"""The right answer, in float64. It shares no code with any plugin.

Each operation is a method, so that a subclass can add rounding noise to it or plant a fault.
Activations are (units, rows). Weights may have leading axes, to run several networks at once.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from harness.trees import Floats, arrays
from harness.workloads.network.model import DEFAULT, Model

Params: TypeAlias = list[tuple[Floats, Floats]]
Moments: TypeAlias = tuple[Any, Any]
"""The u and v of one array."""

MOMENTUM = 0.9
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8

_VALUES_PER_CHUNK, _SMALLEST_CHUNK = 2**16, 256


def _softmax(z: Floats) -> Floats:
    powers: Floats = np.exp(z - z.max(axis=-2, keepdims=True))
    powers /= powers.sum(axis=-2, keepdims=True)
    return powers


FUNCTIONS: dict[str, Callable[[Floats], Floats]] = {
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "sigmoid": lambda z: np.exp(-np.logaddexp(0, -z)),
    "linear": lambda z: z,
    "softmax": _softmax,
}
SLOPES: dict[str, Callable[[Floats], Floats]] = {
    "tanh": lambda a: 1 - a * a,
    "relu": lambda a: 1.0 * (a > 0),
    "sigmoid": lambda a: a * (1 - a),
    "linear": np.ones_like,
}
"""Each takes its function's result."""


class Run(NamedTuple):
    """A run after so many steps."""

    params: Params
    steps: int = 0
    moments: tuple[Moments, ...] = ()
    """For W1, b1, W2 and so on; empty while they are all zero."""


class Network:
    def __init__(self, model: Model = DEFAULT, early_epsilon: bool = False) -> None:
        """`early_epsilon` is scikit-learn's Adam, which adds it before correcting for bias."""
        self.model, self.early_epsilon = model, early_epsilon

    def answer(self, arguments: Mapping[str, Any]) -> Any:
        """To a call of any of the functions."""
        params, X = arguments["params"], arguments["X"]
        if "Y" not in arguments:
            return self.predict(params, X)
        Y, lr, reg = arguments["Y"], arguments["lr"], arguments["reg"]
        return self.train(params, X, Y, lr, reg, arguments.get("steps", 1))

    def predict(self, params: Params, X: Floats) -> Floats:
        outputs = [self.forward(params, x)[-1] for (x,) in _chunks(params, X)]
        return np.concatenate(outputs, axis=-1).mT

    def descend(self, params: Params, X: Floats, Y: Floats, lr: float, reg: float) -> Params:
        """A step with no optimiser."""
        m = len(X)
        return [
            (W - lr * (dW + reg * W) / m, b - lr * db / m)
            for (W, b), (dW, db) in zip(params, self.gradient_sums(params, X, Y), strict=True)
        ]

    def train(
        self, params: Params, X: Floats, Y: Floats, lr: float, reg: float, steps: int
    ) -> Params:
        return self.advance(Run(params), X, Y, lr, reg, steps).params

    def advance(self, run: Run, X: Floats, Y: Floats, lr: float, reg: float, steps: int) -> Run:
        for _ in range(steps):
            rows = self.batch(run.steps, len(X))
            run = self.step(run, X[rows], Y[rows], lr, reg)
        return run

    def batch(self, steps_taken: int, rows: int) -> slice | Floats:
        starts = range(0, rows, self.model.batch or rows)
        start = starts[steps_taken % len(starts)]
        return slice(start, start + starts.step)

    def step(self, run: Run, X: Floats, Y: Floats, lr: float, reg: float) -> Run:
        t = run.steps + 1
        if self.model.optimizer == "sgd":
            return Run(self.descend(run.params, X, Y, lr, reg), t)
        gradients = arrays(self.gradients(run.params, X, Y, reg))
        before = run.moments or [(0.0, 0.0)] * len(gradients)
        moments = tuple(map(self.remember, before, gradients))
        moved = [
            old - lr * self.direction(index, moments[index], t)
            for index, old in enumerate(arrays(run.params))
        ]
        return Run(list(zip(moved[::2], moved[1::2], strict=True)), t, moments)

    def remember(self, moments: Moments, gradient: Floats) -> Moments:
        u, v = moments
        if self.model.optimizer == "momentum":
            return MOMENTUM * u + gradient, v
        return BETA1 * u + (1 - BETA1) * gradient, BETA2 * v + (1 - BETA2) * gradient**2

    def direction(self, index: int, moments: Moments, t: int) -> Floats:
        """What step t, from 1, takes from the array at `index`, for a rate of 1."""
        if self.model.optimizer == "momentum":
            return np.asarray(moments[0])
        mean, size = self.corrected(moments, t)
        return np.asarray(mean / (size + self.epsilon(t)))

    def corrected(self, moments: Moments, t: int) -> tuple[Floats, Floats]:
        """Adam's û, and the root of its v̂."""
        return moments[0] / (1 - BETA1**t), np.sqrt(moments[1] / (1 - BETA2**t))

    def epsilon(self, t: int) -> float:
        return float(EPSILON / (1 - BETA2**t) ** 0.5) if self.early_epsilon else EPSILON

    def loss(self, params: Params, X: Floats, Y: Floats, reg: float) -> float:
        """The mean of the batches' losses, by their rows. Each batch has the penalty once."""
        batches = len(range(0, len(X), self.model.batch or len(X)))
        total = sum(batches * reg / 2 * np.sum(np.square(W, dtype=np.float64)) for W, _ in params)
        for x, y in _chunks(params, X, Y):
            z = self.affine(len(params) - 1, *params[-1], self.forward(params, x)[-2])
            if self.model.loss == "squared":
                total += np.sum(np.square(self.output(z) - y)) / 2
            elif self.model.output == "sigmoid":
                total += np.sum(np.logaddexp(0, z) - y * z)
            else:
                z = z - z.max(axis=0)
                total += np.sum(y * (np.log(np.exp(z).sum(axis=0)) - z))
        return float(total / len(X))

    def gradients(self, params: Params, X: Floats, Y: Floats, reg: float) -> Params:
        """Of the whole loss on one batch."""
        sums = zip(params, self.gradient_sums(params, X, Y), strict=True)
        return [((dW + reg * W) / len(X), db / len(X)) for (W, _), (dW, db) in sums]

    def gradient_sums(self, params: Params, X: Floats, Y: Floats) -> Params:
        """The gradient without the penalty, summed over the rows."""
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
        return FUNCTIONS[self.model.activation](z)

    def slope(self, activation: Floats) -> Floats:
        return SLOPES[self.model.activation](activation)

    def output(self, z: Floats) -> Floats:
        return FUNCTIONS[self.model.output](z)

    def output_error(self, outputs: Floats, y: Floats) -> Floats:
        if self.model.loss == "squared":
            return np.asarray((outputs - y) * SLOPES[self.model.output](outputs))
        return np.asarray(outputs - y)  # The cross-entropy's derivative cancels the slope.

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
    rows = _SMALLEST_CHUNK
    if len(data[0]) > rows:
        rows = max(rows, _VALUES_PER_CHUNK // sum(sum(W.shape[-2:]) for W, _ in params))
    for start in range(0, len(data[0]), rows):
        yield [array[start : start + rows].T.astype(np.float64, order="C") for array in data]
