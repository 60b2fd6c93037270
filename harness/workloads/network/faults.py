"""Networks with one known mistake each. One that reproduces a plugin's numbers names its fault."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import partial
from itertools import combinations, product
from typing import Any

import numpy as np

from harness.spec import Case
from harness.trees import Floats, Tree, arrays, widened
from harness.workloads.network.model import Model
from harness.workloads.network.reference import FUNCTIONS, SLOPES, Network, Params, Run
from harness.workloads.network.slopes import WRONG_SLOPES

_LIMITS = [2**power for power in range(1, 11)]


_NAMES = {"relu": "ReLU", "sigmoid": "a sigmoid", "linear": "no activation", "tanh": "tanh"}


def replay(network: Network, case: Case) -> Tree:
    """What `network` makes of the case, in that case's batches."""
    network = copy(network)
    network.model = network.model._replace(batch=case.arguments.get("batch"))
    return network.answer(widened(case.arguments))


def _with(right: Network, **methods: Callable[..., Any]) -> Network:
    network = copy(right)
    vars(network).update(methods)
    return network


def _replaced(network: Network) -> dict[str, Any]:
    return {name: value for name, value in vars(network).items() if hasattr(Network, name)}


class _SlopeAtZero(Network):
    """ReLU's slope is read from its input, and is not 0 where that is exactly 0."""

    def __init__(self, model: Model, slope: float) -> None:
        super().__init__(model)
        self._slope, self._inputs = slope, list[Floats]()

    def activate(self, z: Floats) -> Floats:
        self._inputs.append(z)
        return super().activate(z)

    def slope(self, activation: Floats) -> Floats:
        return np.asarray(np.heaviside(self._inputs.pop(), self._slope))


class _UpdatedWeights(Network):
    def __init__(self, model: Model, penalised: bool) -> None:
        super().__init__(model)
        self._penalised = penalised

    def descend(self, params: Params, X: Floats, Y: Floats, lr: float, reg: float) -> Params:
        activations = self.forward(params, X.T)
        delta, stepped = self.output_error(activations[-1], Y.T), []
        for (W, b), inputs in zip(params[::-1], activations[-2::-1], strict=True):
            descended = W - lr * (inputs @ delta.T) / len(X)
            stepped.append((descended - lr * reg * W / len(X), b - lr * delta.mean(axis=1)))
            delta = (stepped[-1][0] if self._penalised else descended) @ delta * self.slope(inputs)
        return stepped[::-1]

    def step(self, run: Run, X: Floats, Y: Floats, lr: float, reg: float) -> Run:
        if self.model.optimizer == "sgd":
            return super().step(run, X, Y, lr, reg)
        # Each pass gets one more layer's update as the plugin has it, from the last layer down.
        after, right = run, Network(self.model, self.early_epsilon)
        for _ in run.params:
            updated = [W for W, _ in after.params]
            network = _with(right, backward=lambda layer, _, delta, Ws=updated: Ws[layer] @ delta)
            after = network.step(run, X, Y, lr, reg)
        return after


class _SkippedBias(Network):
    def __init__(self, model: Model, skips: Callable[[int, int], bool]) -> None:
        super().__init__(model)
        self._skips = skips

    def forward(self, params: Params, x: Floats) -> list[Floats]:
        kept = [(W, b * (not self._skips(i, len(params) - 1))) for i, (W, b) in enumerate(params)]
        return super().forward(kept, x)


def candidates(right: Network, outputs: int) -> Iterator[tuple[str, Network]]:
    if outputs == 1:
        yield (
            "a softmax over one output is always 1: use a sigmoid",
            _with(right, output=np.ones_like),
        )
    yield from common(right)
    yield from _width_faults(right)
    yield from _batch_faults(right)


def common(right: Network) -> Iterator[tuple[str, Network]]:
    """The faults that are likely enough to come two at a time."""
    yield from _forward_faults(right)
    yield from _output_faults(right)
    yield from _backward_faults(right)


def pairs(faults: Sequence[tuple[str, Network]]) -> Iterator[tuple[str, Network]]:
    """Networks with two of the faults, in different operations."""
    for (first, one), (second, other) in combinations(faults, 2):
        base, more = (other, one) if type(one) is Network else (one, other)
        if type(more) is Network and _replaced(base).keys().isdisjoint(_replaced(more)):
            both = copy(base)
            vars(both).update(_replaced(more))
            yield f"{first}; and {second}", both


def extremes(right: Network) -> Iterator[tuple[str, Network]]:
    """Faults that ordinary values do not show."""
    if right.model.activation == "relu":
        for slope in (1, 0.5):
            yield f"ReLU's slope at exactly 0 is {slope}, not 0", _SlopeAtZero(right.model, slope)
    for bound in (5, 10, 15, 20, 30, 40, 50, 60, 80, 88, 100, 250, 500, 700):
        clipped = _with(
            right, output=lambda z, bound=bound: right.output(np.clip(z, -bound, bound))
        )
        yield "large logits are clipped", clipped
    for limit, biases_too in product((0.5, 1, 5, 10, 100, 1000), (True, False)):
        yield "large gradients are clipped", _clipped_gradients(right, limit, biases_too)
    for power in range(1, 13):
        yield from _small_constants(right, 10.0**-power)


def _clipped_gradients(right: Network, bound: float, biases_too: bool) -> Network:
    def descend(params: Params, X: Floats, Y: Floats, lr: float, reg: float) -> Params:
        def clip(old: Floats, new: Floats) -> Floats:
            return np.asarray(old + np.clip(new - old, -lr * bound, lr * bound))

        pairs = zip(params, right.descend(params, X, Y, lr, reg), strict=True)
        return [
            (clip(W, new_W), clip(b, new_b) if biases_too else new_b)
            for (W, b), (new_W, new_b) in pairs
        ]

    return _with(right, descend=descend)


def _batch_faults(right: Network) -> Iterator[tuple[str, Network]]:
    def mean_of_means(block: int, params: Params, X: Floats, Y: Floats) -> Params:
        starts = range(0, len(X), block)
        sums = [(0 * W, 0 * b) for W, b in params]
        for start in starts:
            x, y = X[start : start + block], Y[start : start + block]
            for total, part in zip(
                arrays(sums), arrays(right.gradient_sums(params, x, y)), strict=True
            ):
                total += part * len(X) / len(x) / len(starts)
        return sums

    def padded(block: int, params: Params, X: Floats, Y: Floats) -> Params:
        X, Y = (np.pad(array, [(0, -len(X) % block), (0, 0)]) for array in (X, Y))
        return right.gradient_sums(params, X, Y)

    for block in (*_LIMITS, 100, 1000):
        cause = "chunks of unequal length are averaged as if equal"
        yield cause, _with(right, gradient_sums=partial(mean_of_means, block))
        cause = f"the zero rows that pad X to a multiple of {block} count in the gradient"
        yield cause, _with(right, gradient_sums=partial(padded, block))


def _forward_faults(right: Network) -> Iterator[tuple[str, Network]]:
    for which, skips in {
        "the biases": lambda layer, last: True,
        "the output layer's bias": lambda layer, last: layer == last,
        "the hidden layers' biases": lambda layer, last: layer < last,
        "the first layer's bias": lambda layer, last: layer == 0,
    }.items():
        yield f"the forward pass leaves out {which}", _SkippedBias(right.model, skips)
    others: dict[str, tuple[Callable[[Floats], Any], Callable[[Floats], Any]]] = {
        **{words: (FUNCTIONS[name], SLOPES[name]) for name, words in _NAMES.items()},
        "a clip to ±1": (lambda z: np.clip(z, -1, 1), lambda a: np.abs(a) < 1),
        "a leaky ReLU": (lambda z: np.maximum(z, 0.01 * z), lambda a: np.where(a > 0, 1, 0.01)),
    }
    del others[own := _NAMES[right.model.activation]]
    for name, (activate, slope) in others.items():
        for derivative in (slope, right.slope):
            yield (
                f"the hidden layers use {name}, not {own}",
                _with(right, activate=activate, slope=derivative),
            )


def _width_faults(right: Network) -> Iterator[tuple[str, Network]]:
    for limit in _LIMITS:
        for words, kept in [
            (f"the first {limit}", lambda n, limit=limit: limit),
            (f"a multiple of {limit}", lambda n, limit=limit: n - n % limit),
        ]:
            yield from _truncations(right, words, kept)


def _truncations(
    right: Network, words: str, kept: Callable[[int], int]
) -> Iterator[tuple[str, Network]]:
    def cut(values: Floats) -> Floats:
        return np.asarray(values * (np.arange(len(values)) < kept(len(values)))[:, None])

    for slope in (right.slope, lambda a: cut(right.slope(a))):
        network = _with(right, activate=lambda z: cut(right.activate(z)), slope=slope)
        yield f"hidden units past {words} are ignored", network
    yield (
        f"each layer's inputs past {words} are ignored",
        _with(right, affine=lambda layer, W, b, inputs: right.affine(layer, W, b, cut(inputs))),
    )


def _output_faults(right: Network) -> Iterator[tuple[str, Network]]:
    softmax, name = right.output, WRONG_SLOPES[right.model.activation][0]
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
        "each class gets a sigmoid, not a softmax": FUNCTIONS["sigmoid"],
        "the logits have the wrong sign": lambda z: softmax(-z),
        f"{name} is applied to the output layer too": lambda z: softmax(right.activate(z)),
        "the output function is applied twice": lambda z: softmax(softmax(z)),
    }
    if right.model.loss == "squared":
        outputs = {cause: outputs[cause] for cause in outputs if "is applied" in cause}
        for other, words in _NAMES.items():
            outputs[f"the output layer has {words}"] = FUNCTIONS[other]
    for cause, output in outputs.items():
        yield cause, _with(right, output=output)


def _small_constants(right: Network, small: float) -> Iterator[tuple[str, Network]]:
    def padded(z: Floats) -> Floats:
        powers = np.exp(z - z.max(axis=0))
        return np.asarray(powers / (powers.sum(axis=0) + small))

    def smoothed(p: Floats, y: Floats) -> Floats:
        return np.asarray(p - (y * (1 - small) + small / max(2, len(y))))

    yield f"{small:g} is added to the softmax's denominator", _with(right, output=padded)
    yield f"the labels are smoothed by {small:g}", _with(right, output_error=smoothed)
    yield (
        f"the probabilities are kept {small:g} away from 0 and 1",
        _with(right, output=lambda z: np.clip(right.output(z), small, 1 - small)),
    )


def _backward_faults(right: Network) -> Iterator[tuple[str, Network]]:
    for penalised in (True, False):
        yield (
            "the error is backpropagated through already updated weights",
            _UpdatedWeights(right.model, penalised),
        )
    name, right_slope, slopes = WRONG_SLOPES[right.model.activation]
    cause = f"backpropagation leaves out the derivative of {name}"
    if right.model.activation == "relu":
        cause = "ReLU's slope is 1 at dead units: test a > 0, not a >= 0, and multiply by that"
    yield cause, _with(right, slope=np.ones_like)
    for formula, slope in slopes.items():
        cause = f"the derivative of a = {name}(z) is taken as {formula}, not {right_slope}"
        yield cause, _with(right, slope=slope)
    for cause, error in _output_errors(right).items():
        yield cause, _with(right, output_error=error)
    yield (
        "the error is divided by the rows again at every layer",
        _with(right, backward=lambda layer, W, delta: W @ delta / delta.shape[1]),
    )
    yield "Y is not subtracted from the probabilities", _with(right, output_error=lambda p, y: p)
    yield (
        "square weights are not transposed in backpropagation",
        _with(
            right, backward=lambda layer, W, delta: (W.T if W.shape[0] == W.shape[1] else W) @ delta
        ),
    )


def _output_errors(right: Network) -> dict[str, Callable[[Floats, Floats], Any]]:
    if right.model.loss != "squared":
        cause = "the output error is multiplied by p (1 - p), as for a squared loss"
        return {cause: lambda p, y: (p - y) * p * (1 - p)}
    error = right.output_error
    return {
        "the output error leaves out the output's derivative": lambda p, y: p - y,
        "the loss is the squared error, not half of it": lambda p, y: 2 * error(p, y),
        "the loss is averaged over the outputs, not summed": lambda p, y: error(p, y) / len(y),
        "the loss is the mean squared error: it must be halved, and summed over the outputs": (
            lambda p, y: 2 * error(p, y) / len(y)
        ),
    }
