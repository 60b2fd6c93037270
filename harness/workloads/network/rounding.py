"""A network's allowances: the reference, run again with the noise that honest code has."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from harness import allowance
from harness.spec import Case, Expected
from harness.trees import Floats, Tree, arrays, largest_difference, map_leaves, widened
from harness.workloads.network.reference import Network, Params, layers_of

# An allowance above this share of the weights' movement would pass too many wrong answers.
_CONCLUSIVE_SHARE = 0.1

# Longer than any timed stretch: only probes, whose rates are gentle, run past it.
_MOST_NOISY_STEPS = 1024


class NoisyNetwork(Network):
    """Several runs at once, along a leading axis, each rounding in its own way."""

    def __init__(self, dtype: str, runs: int) -> None:
        self._runs = runs
        self._unit = allowance.jitter_size(dtype)
        self._rng = np.random.default_rng(0)
        self._pool = np.empty(0)
        self._signs: dict[Hashable, Floats] = {}
        self._magnitudes: Params = []

    def replicate(self, params: Params) -> Params:
        return [(np.stack([W] * self._runs), np.stack([b] * self._runs)) for W, b in params]

    def train_step(self, params: Params, X: Floats, Y: Floats, lr: float, reg: float) -> Params:
        self._magnitudes = [(np.zeros(W.shape[1:]), np.zeros(b.shape[1:])) for W, b in params]
        stepped = super().train_step(params, X, Y, lr, reg)
        summing = lr / len(X) * allowance.sum_roundings(len(X))
        return [
            (
                self._drift((layer, "W"), W, np.abs(params[layer][0]) + summing * W_terms),
                self._drift((layer, "b"), b, np.abs(params[layer][1]) + summing * b_terms),
            )
            for layer, ((W, b), (W_terms, b_terms)) in enumerate(
                zip(stepped, self._magnitudes, strict=True)
            )
        ]

    def affine(self, layer: int, W: Floats, b: Floats, inputs: Floats) -> Floats:
        z = super().affine(layer, self._round(W), self._round(b), inputs)
        return self._round(z, W.shape[-2])

    def activate(self, z: Floats) -> Floats:
        # Absolute, since 1 - 2 / (exp(2z) + 1) is an honest tanh.
        return np.asarray(super().activate(z) + 2 * self._jitter(z))

    def output(self, z: Floats) -> Floats:
        probabilities = self._round(super().output(z), z.shape[-2])
        if z.shape[-2] > 1:
            # exp(z - logsumexp(z)) is an honest softmax, and rounds at the size of z.
            probabilities += probabilities * z * self._jitter(z) / 4
        return np.asarray(probabilities + self._jitter(z))

    def backward(self, layer: int, W: Floats, delta: Floats) -> Floats:
        return self._round(super().backward(layer, self._round(W), delta), W.shape[-1])

    def accumulate(self, layer: int, dW: Floats, db: Floats, inputs: Floats, delta: Floats) -> None:
        super().accumulate(layer, dW, db, inputs, delta)
        one_run = inputs[0] if layer else inputs
        super().accumulate(layer, *self._magnitudes[layer], np.abs(one_run), np.abs(delta[0]))

    def _round(self, array: Floats, terms: int = 1) -> Floats:
        """`array` as if each value were a rounded sum of so many terms."""
        return np.asarray(array + array * self._jitter(array) * max(1.0, terms**0.5 / 2))

    def _drift(self, key: Hashable, array: Floats, scale: Floats) -> Floats:
        """Part of an update's error recurs at every step, as when it is too small to register."""
        if key not in self._signs:
            self._signs[key] = self._unit * self._rng.choice([-1.0, 1.0], array.shape)
        return np.asarray(array + scale * (self._signs[key] + self._jitter(array) / 2))

    def _jitter(self, like: Floats) -> Floats:
        """One rounding's worth of noise. Drawing it afresh would cost more than the network."""
        if len(self._pool) < like.size + 1024:
            self._pool = self._unit * self._rng.standard_normal(like.size + 1024)
        start = int(self._rng.random() * 1024)
        return self._pool[start : start + like.size].reshape(like.shape)


@np.errstate(all="ignore")
def expect(case: Case) -> Expected:
    start, dtype = widened(case.arguments["params"]), case.dtype
    values = len(case.arguments["X"]) * sum(layers_of(start)) + sum(a.size for a in arrays(start))
    noisy = case.memo.setdefault("noisy", NoisyNetwork(dtype, allowance.runs_for(values)))
    if case.function == "predict":
        X = case.arguments["X"]
        exact, runs = Network().predict(start, X), noisy.predict(noisy.replicate(start), X)
        return Expected(exact, _allowances(exact, runs, dtype))

    if case.steps > _MOST_NOISY_STEPS and len(start) == 1:
        params, allowances = _along_convex_path(case, start, noisy)
    else:
        params, allowances = _along_trajectory(case, start, noisy)
    # Compared before scaling down: a disturbance that has saturated measures nothing.
    scale = allowance.jitter_size(dtype) / allowance.roundoff(dtype)
    limit = _CONCLUSIVE_SHARE * largest_difference(params, start)
    widest = max(float(allowed.max()) for allowed in arrays(allowances))
    finite = all(np.isfinite(array.astype(dtype)).all() for array in arrays(params))
    return Expected(params, allowances, finite and widest * scale <= limit)


def _along_trajectory(case: Case, start: Params, noisy: NoisyNetwork) -> tuple[Params, Tree]:
    """Stretches of one case share their steps: this goes on from the nearest earlier point."""
    reached = case.memo.setdefault("reached", {0: (start, noisy.replicate(start))})
    done = max(steps for steps in reached if steps <= case.steps)
    rest = [*_data_and_settings(case), case.steps - done]
    params, runs = Network().train(reached[done][0], *rest), noisy.train(reached[done][1], *rest)
    reached[case.steps] = params, runs
    return params, _allowances(params, runs, case.dtype)


def _along_convex_path(case: Case, start: Params, noisy: NoisyNetwork) -> tuple[Params, Tree]:
    """With no hidden layer and a gentle rate, errors at most add up, so two steps bound them."""
    rest = _data_and_settings(case)
    to_the_end: list[Any] = [*rest, case.steps]
    end = Network().train(start, *to_the_end)
    one_step = [
        _allowances(
            Network().train_step(p, *rest), noisy.train_step(noisy.replicate(p), *rest), case.dtype
        )
        for p in (start, end)
    ]
    return end, map_leaves(lambda first, last: case.steps * np.maximum(first, last), *one_step)


def _data_and_settings(case: Case) -> list[Any]:
    return [case.arguments[name] for name in ("X", "Y", "lr", "reg")]


def _allowances(exact: Tree, runs: Tree, dtype: str) -> Tree:
    def allow(value: Floats, disturbed: Floats) -> Floats:
        noise = allowance.spread(value, disturbed, dtype)
        # A few runs leave some element's noise far too small, so none gets less than the median.
        typical = np.median(noise) if noise.size < 10_000 else np.median(noise.flat[::97])
        return allowance.from_noise(value, np.fmax(noise, typical), dtype)

    return map_leaves(allow, exact, runs)
