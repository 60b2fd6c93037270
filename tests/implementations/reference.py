"""Training with every setting, in float64 and straight from the formulas; and a plugin's caller.

Slopes are taken from the logits and each loss is differentiated in full, unlike in any plugin.
"""

import inspect
from itertools import pairwise

import numpy as np

OUTPUTS_AND_LOSSES = [
    ("softmax", "cross-entropy"),
    ("sigmoid", "cross-entropy"),
    ("sigmoid", "squared"),
    ("tanh", "squared"),
    ("linear", "squared"),
]
FUNCTIONS = {
    "tanh": np.tanh,
    "relu": lambda z: np.where(z > 0, z, 0),
    "sigmoid": lambda z: (1 + np.tanh(z / 2)) / 2,
    "linear": lambda z: z,
    "softmax": lambda z: np.exp(z - np.logaddexp.reduce(z, axis=1, keepdims=True)),
}
DERIVATIVES = {
    "tanh": lambda z: np.cosh(z) ** -2,
    "relu": lambda z: z > 0,
    "sigmoid": lambda z: np.cosh(z / 2) ** -2 / 4,
    "linear": np.ones_like,
}


def problem(rows, widths, dtype=np.float64, seed=0):
    """Parameters, X and a Y that is in the range of every output."""
    rng = np.random.default_rng([seed, rows, *widths])
    params = [
        ((rng.standard_normal((n, k)) / n**0.5).astype(dtype), rng.standard_normal(k, dtype))
        for n, k in pairwise(widths)
    ]
    labels = rng.integers(max(2, widths[-1]), size=(rows, 1))
    Y = (labels == np.arange(widths[-1])).astype(dtype)
    return params, rng.standard_normal((rows, widths[0]), dtype), Y


def flat(params):
    return np.concatenate([np.ravel(array) for pair in params for array in pair])


def _forward(params, X, activation, output):
    output = output or ("softmax" if len(params[-1][1]) > 1 else "sigmoid")
    names = [activation] * (len(params) - 1) + [output]
    values, logits = [X.astype(float)], []
    for (W, b), name in zip(params, names, strict=True):
        logits.append(values[-1] @ W + b)
        values.append(FUNCTIONS[name](logits[-1]))
    return values, logits, output


def predict(params, X, activation="tanh", output=None):
    return _forward(params, X, activation, output)[0][-1]


def _gradient(params, X, Y, reg, activation, output, loss):
    values, logits, output = _forward(params, X, activation, output)
    P = values[-1]
    if loss == "squared" or output in ("tanh", "linear"):
        delta = (P - Y) * DERIVATIVES[output](logits[-1])
    elif output == "softmax":
        delta = P * Y.sum(axis=1, keepdims=True) - Y
    else:
        delta = (1 - Y) * P - Y * (1 - P)
    gradient = []
    for layer, (W, _) in reversed(list(enumerate(params))):
        gradient.insert(0, (values[layer].T @ delta + reg * W, delta.sum(axis=0)))
        if layer:
            delta = delta @ W.T * DERIVATIVES[activation](logits[layer - 1])
    return flat(gradient) / len(X)


def train(
    params, X, Y, lr, reg, steps, activation="tanh", output=None, loss=None, batch=None,
    optimizer="sgd", early_epsilon=False,
):  # fmt: skip
    """`early_epsilon` adds Adam's before the correction for bias, as scikit-learn does."""
    p, u, v, start = flat(params).astype(float), 0, 0, 0
    ends = np.cumsum([array.size for pair in params for array in pair])

    def shaped(p):
        parts = np.split(p, ends)
        return [
            (parts[2 * i].reshape(W.shape), parts[2 * i + 1]) for i, (W, _) in enumerate(params)
        ]

    for t, rate in enumerate(np.broadcast_to(lr, steps), start=1):
        stop = start + (batch or len(X))
        g = _gradient(shaped(p), X[start:stop], Y[start:stop], reg, activation, output, loss)
        start = stop if stop < len(X) else 0
        if optimizer == "momentum":
            g = u = 0.9 * u + g
        elif optimizer == "adam":
            u, v = 0.9 * u + 0.1 * g, 0.999 * v + 0.001 * g**2
            epsilon = 1e-8 / np.sqrt(1 - 0.999**t) if early_epsilon else 1e-8
            g = u / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + epsilon)
        p = p - rate * g
    return shaped(p)


class Caller:
    """A plugin's module, called on NumPy arrays as the contract says."""

    def __init__(self, module):
        self.module = module
        self._up = lambda array: getattr(module, "to_device", np.asarray)(array.copy())
        self._down = getattr(module, "to_host", np.asarray)

    def _call(self, function, params, X, Y, *numbers, **settings):
        layers = (X.shape[1], *(len(b) for _, b in params))
        offered = {"layers": layers, **settings}
        data = self._up(X), self._up(Y)
        if prepare := getattr(self.module, "prepare", None):
            named = inspect.signature(prepare).parameters
            data = prepare(*data, **{key: offered[key] for key in offered if key in named})
        params = [(self._up(W), self._up(b)) for W, b in params]
        result = function(params, *data, *numbers, **settings)
        return [(self._down(W), self._down(b)) for W, b in result]

    def train_step(self, *arguments, **settings):
        return self._call(self.module.train_step, *arguments, **settings)

    def train(self, params, X, Y, lr, reg, steps, batch=None, state=None, **settings):
        if hasattr(self.module, "train"):
            arguments = params, X, Y, lr, reg, steps
            return self._call(self.module.train, *arguments, batch=batch, state=state, **settings)
        state = {} if state is None else state
        starts = range(0, len(X), batch or len(X))
        for _ in range(steps):
            done = state.get("steps", 0)
            rows = slice(starts[done % len(starts)], starts[done % len(starts)] + starts.step)
            params = self.train_step(params, X[rows], Y[rows], lr, reg, state=state, **settings)
        return params

    def predict(self, params, X, **settings):
        params = [(self._up(W), self._up(b)) for W, b in params]
        return self._down(self.module.predict(params, self._up(X), **settings))
