"""The reference with the noise that honest code has, in several runs at once.

The runs' spread is multiplied by the margin afterwards, which is right only where a small change
has a small effect. Where honest code could jump, each run is moved by a share of the jump.
"""

from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from harness import allowance
from harness.trees import Floats, arrays
from harness.workloads.network.model import Model
from harness.workloads.network.reference import BETA1, BETA2, Moments, Network, Params, Run

# In roundings of 1, not of the result: 1 - 2 / (exp(2z) + 1) is an honest tanh.
_ABSOLUTE_NOISE = {"tanh": 2, "sigmoid": 1, "softmax": 1}
# Adam's step counts as smooth while its divisor is known to within this share.
_SETTLED = 0.25
_POOL_STARTS = 1024


class Runs(NamedTuple):
    exact: Run
    noisy: Run
    """Its arrays have a leading axis, with an entry for each way of rounding."""
    strayed: float = 0.0
    """The farthest that a noisy run has ever been from the exact one, where they can jump."""


class NoisyNetwork(Network):
    def __init__(self, model: Model, early_epsilon: bool, dtype: str, runs: int) -> None:
        super().__init__(model, early_epsilon)
        self.right = Network(model, early_epsilon)
        self._dtype, self._runs = dtype, runs
        self._unit = allowance.jitter_size(dtype)
        self._rng = np.random.default_rng(0)
        self._pools: dict[tuple[float, float], Floats] = {}
        self._signs: dict[Hashable, Floats] = {}
        self._magnitudes: Params = []
        self._slopes: list[Floats] = []
        """Of the ReLU layers that the error has yet to pass back through."""

    def replicate(self, params: Params) -> Params:
        return [(np.stack([W] * self._runs), np.stack([b] * self._runs)) for W, b in params]

    def start(self, params: Params) -> Runs:
        return Runs(Run(params), Run(self.replicate(params)))

    def predict_both(self, params: Params, X: Floats) -> tuple[Floats, Floats]:
        self._exact_params = params
        return self.right.predict(params, X), self.predict(self.replicate(params), X)

    def advance_both(
        self, runs: Runs, X: Floats, Y: Floats, lr: float, reg: float, steps: int
    ) -> Runs:
        for _ in range(steps):
            exact = self.right.advance(runs.exact, X, Y, lr, reg, 1)
            self._exact_params, self._exact_moments = runs.exact.params, exact.moments
            noisy, strayed = self.advance(runs.noisy, X, Y, lr, reg, 1), runs.strayed
            if not self.model.smooth:
                pairs = zip(arrays(exact.params), arrays(noisy.params), strict=True)
                strayed = np.max([strayed, *(np.abs(own - value).max() for value, own in pairs)])
            runs = Runs(exact, noisy, strayed)
        return runs

    def step(self, run: Run, X: Floats, Y: Floats, lr: float, reg: float) -> Run:
        self._magnitudes = [(np.zeros(W.shape[1:]), np.zeros(b.shape[1:])) for W, b in run.params]
        after = super().step(run, X, Y, lr, reg)
        # With an optimiser, the gradient has had the noise of its sum already.
        summing = 0.0 if after.moments else lr / len(X) * allowance.sum_roundings(len(X))
        return after._replace(params=self._drifted("params", after.params, run.params, summing))

    def gradients(self, params: Params, X: Floats, Y: Floats, reg: float) -> Params:
        exact = super().gradients(params, X, Y, reg)
        return self._drifted("gradients", exact, exact, allowance.sum_roundings(len(X)) / len(X))

    def remember(self, moments: Moments, gradient: Floats) -> Moments:
        u, v = super().remember(moments, gradient)
        u = self._drift(("u", u.shape), u, np.abs(u) + np.abs(moments[0]))
        return u, self._drift(("v", u.shape), v, v) if np.ndim(v) else v

    def direction(self, index: int, moments: Moments, t: int) -> Floats:
        direction = super().direction(index, moments, t)
        if self.model.optimizer != "adam":
            return direction
        # 1 - 0.999**t, worked out in the plugin's own type, loses up to three digits.
        cancellation = t * BETA2**t / (1 - BETA2**t) / allowance.MARGIN
        each_run = self._noise("correction", (self._runs,)) * (2 + cancellation)
        direction = direction * (1 + each_run.reshape(-1, *[1] * (direction.ndim - 1)))
        return self._with_adams_jumps(direction, moments, self._exact_moments[index], t)

    def forward(self, params: Params, x: Floats) -> list[Floats]:
        if self.model.activation != "relu":
            return super().forward(params, x)
        activations, exact, self._slopes = [x], x, []
        for layer, pair in enumerate(params[:-1]):
            z = self.affine(layer, *pair, activations[-1])
            centre = self.right.affine(layer, *self._exact_params[layer], exact)
            # The order of a long sum adds noise that its result, near 0, does not show.
            reach = self._reach(centre, z) * max(1.0, len(exact) ** 0.5 / 8)
            on_kink, alive = np.abs(centre) < reach, centre > 0
            exact = centre * alive
            activations.append(exact + (z - centre) * (alive | on_kink))
            slopes = alive
            if on_kink.any():
                slopes = np.broadcast_to(alive, z.shape).astype(float)
                slopes[:, on_kink] += self._jumps(np.ones(np.count_nonzero(on_kink)))
            self._slopes.append(slopes)
        z = self.affine(len(params) - 1, *params[-1], activations[-1])
        return [*activations, self.output(z)]

    def affine(self, layer: int, W: Floats, b: Floats, inputs: Floats) -> Floats:
        z = super().affine(layer, W * self._rounding(W), b * self._rounding(b), inputs)
        z *= self._rounding(z, W.shape[-2])
        return z

    def activate(self, z: Floats) -> Floats:
        activations = super().activate(z)
        activations += self._jitter(z, _ABSOLUTE_NOISE[self.model.activation])
        return activations

    def slope(self, activation: Floats) -> Floats:
        return self._slopes.pop() if self.model.activation == "relu" else super().slope(activation)

    def output(self, z: Floats) -> Floats:
        softmax = self.model.output == "softmax"
        outputs = super().output(z) * self._rounding(z, z.shape[-2] if softmax else 1)
        if softmax:
            # exp(z - logsumexp(z)) is an honest softmax, and rounds at the size of z.
            outputs += outputs * z * self._jitter(z, 1 / 4)
        if roundings := _ABSOLUTE_NOISE.get(self.model.output):
            outputs += self._jitter(z, roundings)
        return outputs

    def backward(self, layer: int, W: Floats, delta: Floats) -> Floats:
        passed = super().backward(layer, W * self._rounding(W), delta)
        passed *= self._rounding(passed, W.shape[-1])
        return passed

    def accumulate(self, layer: int, dW: Floats, db: Floats, inputs: Floats, delta: Floats) -> None:
        super().accumulate(layer, dW, db, inputs, delta)
        one_run = inputs[0] if layer else inputs
        super().accumulate(layer, *self._magnitudes[layer], np.abs(one_run), np.abs(delta[0]))

    def _with_adams_jumps(
        self, direction: Floats, moments: Moments, exact: Moments, t: int
    ) -> Floats:
        """Where a gradient is lost in its own noise, a full step either way is honest."""
        (mean, size), (means, sizes) = self.corrected(exact, t), self.corrected(moments, t)
        size_reach, epsilon = self._reach(size, sizes), self.epsilon(t)
        if not (unsettled := size_reach > _SETTLED * (size + epsilon)).any():
            return direction
        mean, size, size_reach = mean[unsettled], size[unsettled], size_reach[unsettled]
        largest = np.abs(mean) + self._reach(mean, means[:, unsettled])
        largest /= np.maximum(size - size_reach, 0) + epsilon
        centre = mean / (size + epsilon)
        jump = np.minimum(largest, _longest_adam_step(t)) + np.abs(centre)
        direction[:, unsettled] = centre + self._jumps(jump)
        return direction

    def _reach(self, exact: Floats, runs: Floats) -> Floats:
        """How far honest code may be from each exact value."""
        return allowance.MARGIN * allowance.spread(exact, runs, self._dtype)

    def _jumps(self, sizes: Floats) -> Floats:
        """A change for each run that, times the margin, covers a jump of each size twice over."""
        shape = self._runs, len(sizes)
        shares = self._rng.uniform(2, 4, shape) * self._rng.choice([-1.0, 1.0], shape)
        scale = self._unit / allowance.roundoff(self._dtype) / allowance.MARGIN
        return np.asarray(sizes * shares * scale)

    def _rounding(self, like: Floats, terms: int = 1) -> Floats:
        """Factors that make each value as if it were a rounded sum of so many terms."""
        return self._jitter(like, max(1.0, terms**0.5 / 2), centre=1.0)

    def _drifted(self, name: str, values: Params, sizes: Params, summing: float) -> Params:
        """Each is rounded at its size, and has `summing` roundings of its gradient's terms."""

        def drifted(layer: int, part: int) -> Floats:
            scale = np.abs(sizes[layer][part]) + summing * self._magnitudes[layer][part]
            return self._drift((name, layer, part), values[layer][part], scale)

        return [(drifted(layer, 0), drifted(layer, 1)) for layer in range(len(values))]

    def _drift(self, key: Hashable, array: Floats, scale: Floats) -> Floats:
        """Part of an update's error recurs at every step, as when it is too small to register."""
        return np.asarray(
            array + scale * (self._noise(key, array.shape) + self._jitter(array, 0.5))
        )

    def _noise(self, key: Hashable, shape: tuple[int, ...]) -> Floats:
        """One rounding up or down, the same each time."""
        if key not in self._signs:
            self._signs[key] = np.copysign(self._unit, self._rng.random(shape) - 0.5)
        return self._signs[key]

    def _jitter(self, like: Floats, roundings: float, centre: float = 0.0) -> Floats:
        """Noise of so many roundings. Drawing it afresh would cost more than the network."""
        key, size = (roundings, centre), like.size
        if key not in self._pools or len(self._pools[key]) < size + _POOL_STARTS:
            normal = _normal_values(1 << (size + _POOL_STARTS).bit_length())[: size + _POOL_STARTS]
            self._pools[key] = centre + roundings * self._unit * normal
        start = int(self._rng.random() * _POOL_STARTS)
        return self._pools[key][start : start + size].reshape(like.shape)


@lru_cache(maxsize=16)
def _normal_values(count: int) -> Floats:
    return np.random.default_rng(count).standard_normal(count)


def _longest_adam_step(t: int) -> float:
    """The most that û / sqrt(v̂) can be, by the Cauchy-Schwarz inequality."""
    ratio = BETA1**2 / BETA2
    squared = (1 - ratio**t) / (1 - ratio) * (1 - BETA2**t) / (1 - BETA2)
    return float(squared**0.5 * (1 - BETA1) / (1 - BETA1**t))
