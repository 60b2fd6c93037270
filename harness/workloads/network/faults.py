"""Networks with one known mistake each. One that reproduces a plugin's numbers names its fault."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import partial
from itertools import combinations, product
from typing import Any

import numpy as np

from harness.trees import Floats, arrays
from harness.workloads.network.reference import Network, Params

_RIGHT = Network()
_LIMITS = [2**power for power in range(1, 11)]


def _with(**methods: Callable[..., Any]) -> Network:
    network = Network()
    vars(network).update(methods)
    return network


def _sigmoid(z: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -z)))


class _UpdatedWeights(Network):
    def __init__(self, penalised: bool) -> None:
        self._penalised = penalised

    def train_step(self, params: Params, X: Floats, Y: Floats, lr: float, reg: float) -> Params:
        activations = self.forward(params, X.T)
        delta, stepped = activations[-1] - Y.T, []
        for (W, b), inputs in zip(params[::-1], activations[-2::-1], strict=True):
            descended = W - lr * (inputs @ delta.T) / len(X)
            stepped.append((descended - lr * reg * W / len(X), b - lr * delta.mean(axis=1)))
            delta = (stepped[-1][0] if self._penalised else descended) @ delta * self.slope(inputs)
        return stepped[::-1]


class _SkippedBias(Network):
    def __init__(self, skips: Callable[[int, int], bool]) -> None:
        self._skips = skips

    def forward(self, params: Params, x: Floats) -> list[Floats]:
        kept = [(W, b * (not self._skips(i, len(params) - 1))) for i, (W, b) in enumerate(params)]
        return super().forward(kept, x)


def candidates(outputs: int) -> Iterator[tuple[str, Network]]:
    if outputs == 1:
        yield "a softmax over one output is always 1: use a sigmoid", _with(output=np.ones_like)
    yield from common()
    yield from _width_faults()
    yield from _batch_faults()


def common() -> Iterator[tuple[str, Network]]:
    """The faults that are likely enough to come two at a time."""
    yield from _forward_faults()
    yield from _output_faults()
    yield from _backward_faults()


def pairs(faults: Sequence[tuple[str, Network]]) -> Iterator[tuple[str, Network]]:
    """Networks with two of the faults, in different operations."""
    for (first, one), (second, other) in combinations(faults, 2):
        base, more = (other, one) if type(one) is Network else (one, other)
        if type(more) is Network and vars(base).keys().isdisjoint(vars(more)):
            both = copy(base)
            vars(both).update(vars(more))
            yield f"{first}; and {second}", both


def extremes() -> Iterator[tuple[str, Network]]:
    """Faults that ordinary values do not show."""
    for bound in (5, 10, 15, 20, 30, 40, 50, 60, 80, 88, 100, 250, 500, 700):
        clipped = _with(output=lambda z, bound=bound: _RIGHT.output(np.clip(z, -bound, bound)))
        yield "large logits are clipped", clipped
    for limit, biases_too in product((0.5, 1, 5, 10, 100, 1000), (True, False)):
        yield "large gradients are clipped", _clipped_gradients(limit, biases_too)
    for power in range(1, 13):
        yield from _small_constants(10.0**-power)


def _clipped_gradients(bound: float, biases_too: bool) -> Network:
    def train_step(params: Params, X: Floats, Y: Floats, lr: float, reg: float) -> Params:
        def clip(old: Floats, new: Floats) -> Floats:
            return np.asarray(old + np.clip(new - old, -lr * bound, lr * bound))

        pairs = zip(params, _RIGHT.train_step(params, X, Y, lr, reg), strict=True)
        return [
            (clip(W, new_W), clip(b, new_b) if biases_too else new_b)
            for (W, b), (new_W, new_b) in pairs
        ]

    return _with(train_step=train_step)


def _batch_faults() -> Iterator[tuple[str, Network]]:
    def mean_of_means(block: int, params: Params, X: Floats, Y: Floats) -> Params:
        starts = range(0, len(X), block)
        sums = [(0 * W, 0 * b) for W, b in params]
        for start in starts:
            x, y = X[start : start + block], Y[start : start + block]
            for total, part in zip(
                arrays(sums), arrays(_RIGHT.gradient_sums(params, x, y)), strict=True
            ):
                total += part * len(X) / len(x) / len(starts)
        return sums

    def padded(block: int, params: Params, X: Floats, Y: Floats) -> Params:
        X, Y = (np.pad(array, [(0, -len(X) % block), (0, 0)]) for array in (X, Y))
        return _RIGHT.gradient_sums(params, X, Y)

    for block in (*_LIMITS, 100, 1000):
        cause = "chunks of unequal length are averaged as if equal"
        yield cause, _with(gradient_sums=partial(mean_of_means, block))
        cause = f"the zero rows that pad X to a multiple of {block} count in the gradient"
        yield cause, _with(gradient_sums=partial(padded, block))


def _forward_faults() -> Iterator[tuple[str, Network]]:
    for which, skips in {
        "the biases": lambda layer, last: True,
        "the output layer's bias": lambda layer, last: layer == last,
        "the hidden layers' biases": lambda layer, last: layer < last,
        "the first layer's bias": lambda layer, last: layer == 0,
    }.items():
        yield f"the forward pass leaves out {which}", _SkippedBias(skips)
    others: dict[str, tuple[Callable[[Floats], Any], Callable[[Floats], Any]]] = {
        "ReLU": (lambda z: np.maximum(z, 0), lambda a: a > 0),
        "a sigmoid": (_sigmoid, lambda a: a * (1 - a)),
        "no activation": (lambda z: z, np.ones_like),
        "a clip to ±1": (lambda z: np.clip(z, -1, 1), lambda a: np.abs(a) < 1),
    }
    for name, (activate, slope) in others.items():
        for derivative in (slope, _RIGHT.slope):
            yield (
                f"the hidden layers use {name}, not tanh",
                _with(activate=activate, slope=derivative),
            )


def _width_faults() -> Iterator[tuple[str, Network]]:
    for limit in _LIMITS:
        for words, kept in [
            (f"the first {limit}", lambda n, limit=limit: limit),
            (f"a multiple of {limit}", lambda n, limit=limit: n - n % limit),
        ]:
            yield from _truncations(words, kept)


def _truncations(words: str, kept: Callable[[int], int]) -> Iterator[tuple[str, Network]]:
    def cut(values: Floats) -> Floats:
        return np.asarray(values * (np.arange(len(values)) < kept(len(values)))[:, None])

    for slope in (_RIGHT.slope, lambda a: cut(_RIGHT.slope(a))):
        network = _with(activate=lambda z: cut(np.tanh(z)), slope=slope)
        yield f"hidden units past {words} are ignored", network
    yield (
        f"each layer's inputs past {words} are ignored",
        _with(affine=lambda layer, W, b, inputs: _RIGHT.affine(layer, W, b, cut(inputs))),
    )


def _output_faults() -> Iterator[tuple[str, Network]]:
    softmax = _RIGHT.output
    outputs: dict[str, Callable[[Floats], Any]] = {
        "the logits are used in place of probabilities": lambda z: z,
        "log-probabilities are used in place of probabilities": lambda z: np.log(softmax(z)),
        "labels are used in place of probabilities": lambda z: (
            1.0 * (z == z.max(axis=0) if len(z) > 1 else z > 0)
        ),
        "the softmax runs over the rows, not over the classes": lambda z: (
            np.exp(z) / np.exp(z).sum(axis=1, keepdims=True)
        ),
        "the softmax is normalised over the whole batch": lambda z: np.exp(z) / np.exp(z).sum(),
        "the softmax is not divided by its sum": lambda z: np.exp(z - z.max(axis=0)),
        "each class gets a sigmoid, not a softmax": _sigmoid,
        "the logits have the wrong sign": lambda z: softmax(-z),
        "tanh is applied to the output layer too": lambda z: softmax(np.tanh(z)),
        "the output function is applied twice": lambda z: softmax(softmax(z)),
    }
    for cause, output in outputs.items():
        yield cause, _with(output=output)


def _small_constants(small: float) -> Iterator[tuple[str, Network]]:
    def padded(z: Floats) -> Floats:
        powers = np.exp(z - z.max(axis=0))
        return np.asarray(powers / (powers.sum(axis=0) + small))

    def smoothed(p: Floats, y: Floats) -> Floats:
        return np.asarray(p - (y * (1 - small) + small / max(2, len(y))))

    yield f"{small:g} is added to the softmax's denominator", _with(output=padded)
    yield f"the labels are smoothed by {small:g}", _with(output_error=smoothed)
    yield (
        f"the probabilities are kept {small:g} away from 0 and 1",
        _with(output=lambda z: np.clip(_RIGHT.output(z), small, 1 - small)),
    )


def _backward_faults() -> Iterator[tuple[str, Network]]:
    for penalised in (True, False):
        yield (
            "the error is backpropagated through already updated weights",
            _UpdatedWeights(penalised),
        )
    yield "backpropagation leaves out the derivative of tanh", _with(slope=np.ones_like)
    slopes: dict[str, Callable[[Floats], Any]] = {
        "1 - a": lambda a: 1 - a,
        "1 + a²": lambda a: 1 + a * a,
        "a² - 1": lambda a: a * a - 1,
        "(1 - a)²": lambda a: (1 - a) ** 2,
        "1 - |a|": lambda a: 1 - np.abs(a),
        "1 - 2a": lambda a: 1 - 2 * a,
        "a (1 - a)": lambda a: a * (1 - a),
        "1 - tanh(a)²": lambda a: 1 - np.tanh(a) ** 2,
        "1 - z²": lambda a: 1 - np.arctanh(a) ** 2,
        "a > 0": lambda a: a > 0,
    }
    for formula, slope in slopes.items():
        cause = f"the derivative of a = tanh(z) is taken as {formula}, not 1 - a²"
        yield cause, _with(slope=slope)
    yield (
        "the output error is multiplied by p (1 - p), as for a squared loss",
        _with(output_error=lambda p, y: (p - y) * p * (1 - p)),
    )
    yield (
        "the error is divided by the rows again at every layer",
        _with(backward=lambda layer, W, delta: W @ delta / delta.shape[1]),
    )
    yield "Y is not subtracted from the probabilities", _with(output_error=lambda p, y: p)
    yield (
        "square weights are not transposed in backpropagation",
        _with(backward=lambda layer, W, delta: (W.T if W.shape[0] == W.shape[1] else W) @ delta),
    )
