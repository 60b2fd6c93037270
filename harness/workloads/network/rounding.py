"""A network's allowances: the spread of the reference's noisy runs."""

import math
import threading
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from harness import allowance
from harness.spec import Case, Expected
from harness.trees import Floats, Tree, arrays, largest_difference, map_leaves, widened
from harness.workloads.network.model import model_of
from harness.workloads.network.noise import NoisyNetwork, Runs
from harness.workloads.network.reference import Network, Params, layers_of

# An allowance above this share of the weights' movement would pass too many wrong answers.
_CONCLUSIVE_SHARE = 0.1

# Longer than any timed stretch: only probes, whose rates are gentle, run past it.
_MOST_NOISY_STEPS = 1024
_COARSE_STEPS = (64, 128, 256)

# Weights that grow more are diverging, and one rounding of their logits can change everything.
_MOST_GROWTH = 30

# Several plugins may ask for Adam's other form at once, and its runs are shared.
_other_form_lock = threading.Lock()


def expect(case: Case) -> Expected:
    expected = _expect(case, early_epsilon=False)
    if case.arguments.get("optimizer") != "adam":
        return expected
    return replace(expected, alternative=partial(_expect_other_form, case))


class Follower:
    """The reference's moments along a plugin's own path, so that each step is judged alone."""

    def __init__(self, case: Case) -> None:
        self._case, self._noisy = case, _noisy_network(case, early_epsilon=False)
        self._other_form = _noisy_network(case, early_epsilon=True)
        self._runs = self._noisy.start(case.arguments["params"])
        self._largest_steady = _MOST_GROWTH * max(1.0, _largest(case.arguments["params"]))

    def expect_step(self, params: Params) -> Expected:
        (exact, noisy, _), params = self._runs, widened(params)
        noisy = noisy._replace(params=self._noisy.replicate(params))
        before = Runs(exact._replace(params=params), noisy)
        self._runs, expected = self._step(self._noisy, before)
        if self._noisy.model.optimizer != "adam":
            return expected
        return replace(expected, alternative=lambda: self._step(self._other_form, before)[1])

    @np.errstate(all="ignore")
    def _step(self, noisy: NoisyNetwork, before: Runs) -> tuple[Runs, Expected]:
        after = noisy.advance_both(before, *_data_and_rates(self._case), steps=1)
        steady = _largest(after.exact.params) <= self._largest_steady
        return after, Expected(after.exact.params, _allowances_of(after, self._case.dtype), steady)


def _expect_other_form(case: Case) -> Expected:
    with _other_form_lock:
        if (key := ("other form", case.steps)) not in case.memo:
            case.memo[key] = _expect(case, early_epsilon=True)
    expected: Expected = case.memo[key]
    return expected


@np.errstate(all="ignore")
def _expect(case: Case, early_epsilon: bool) -> Expected:
    start, dtype = widened(case.arguments["params"]), case.dtype
    if (key := ("noisy", early_epsilon)) not in case.memo:
        case.memo[key] = _noisy_network(case, early_epsilon)
    noisy = case.memo[key]
    if case.function == "predict":
        exact, runs = noisy.predict_both(start, case.arguments["X"])
        return Expected(exact, _allowances(exact, runs, dtype))

    plain = not noisy.model.batch and noisy.model.optimizer == "sgd"
    if case.steps > _MOST_NOISY_STEPS and len(start) == 1 and plain:
        params, allowances = _along_convex_path(case, start, noisy)
    else:
        params, allowances = _along_trajectory(case, start, noisy)
    # Compared before scaling down: a disturbance that has saturated measures nothing.
    scale = allowance.jitter_size(dtype) / allowance.roundoff(dtype)
    limit = _CONCLUSIVE_SHARE * largest_difference(params, start)
    widest = max(float(allowed.max()) for allowed in arrays(allowances))
    finite = all(np.isfinite(array.astype(dtype)).all() for array in arrays(params))
    return Expected(params, allowances, finite and widest * scale <= limit)


def _noisy_network(case: Case, early_epsilon: bool) -> NoisyNetwork:
    params, model = case.arguments["params"], model_of(case.arguments)
    rows = model.batch or len(case.arguments["X"])
    values = rows * sum(layers_of(params)) + sum(array.size for array in arrays(params))
    # Whether a value could jump is decided by its own noise alone, which few runs may miss.
    runs = allowance.runs_for(values if model.smooth else 0)
    return NoisyNetwork(model, early_epsilon, case.dtype, runs)


def _along_trajectory(case: Case, start: Params, noisy: NoisyNetwork) -> tuple[Params, Tree]:
    """Stretches of one case share their steps: this goes on from the nearest earlier point."""
    reached = case.memo.setdefault(("reached", noisy.early_epsilon), {0: noisy.start(start)})
    done = max(steps for steps in reached if steps <= case.steps)
    runs = noisy.advance_both(reached[done], *_data_and_rates(case), steps=case.steps - done)
    reached[case.steps] = runs
    end = runs.exact.params
    # Runs that overflowed, or that once went their own way, no longer measure anything.
    too_far = allowance.MARGIN * runs.strayed > max(1.0, _largest(start))
    if case.steps > 1 and (too_far or not np.isfinite(_largest(runs.noisy.params))):
        return end, map_leaves(lambda array: np.full(array.shape, np.inf), end)
    return end, _allowances_of(runs, case.dtype)


def _along_convex_path(case: Case, start: Params, noisy: NoisyNetwork) -> tuple[Params, Tree]:
    """With no hidden layer and a gentle rate, errors at most add up, so two steps bound them."""
    rest = _data_and_rates(case)
    end = _end_of_descent(case, start, noisy.right)
    one_step = [
        _allowances_of(noisy.advance_both(noisy.start(params), *rest, steps=1), case.dtype)
        for params in (start, end)
    ]
    return end, map_leaves(lambda first, last: case.steps * np.maximum(first, last), *one_step)


def _end_of_descent(case: Case, start: Params, network: Network) -> Params:
    X, Y, lr, reg = _data_and_rates(case)

    def in_steps(count: int) -> Params:
        params = start
        for _ in range(count):
            params = network.descend(params, X, Y, lr * (case.steps / count), reg)
        return params

    if case.dtype == "float64":
        return in_steps(case.steps)
    # The end is a smooth function of the step's size, so a few runs of larger steps give it to
    # float32's precision, in a fiftieth of the time.
    sizes = [1 / count for count in _COARSE_STEPS]
    weights = [
        math.prod((1 / case.steps - other) / (size - other) for other in sizes if other != size)
        for size in sizes
    ]
    ends = map(in_steps, _COARSE_STEPS)
    extrapolated: Params = map_leaves(lambda *each: np.tensordot(weights, each, 1), *ends)
    return extrapolated


def _largest(params: Params) -> float:
    return float(np.max([np.abs(array).max() for array in arrays(params)]))


def _median(values: Floats) -> float:
    """NumPy's own takes ten times as long on a small array."""
    ordered = np.sort(values)
    return float(ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2


def _data_and_rates(case: Case) -> tuple[Any, Any, Any, Any]:
    given = case.arguments
    return given["X"], given["Y"], given["lr"], given["reg"]


def _allowances_of(runs: Runs, dtype: str) -> Tree:
    return _allowances(runs.exact.params, runs.noisy.params, dtype)


def _allowances(exact: Tree, runs: Tree, dtype: str) -> Tree:
    def allow(value: Floats, disturbed: Floats) -> Floats:
        noise = allowance.spread(value, disturbed, dtype)
        # A few runs leave some element's noise far too small, so none gets less than the median.
        typical = _median(noise.flat[:: 1 if noise.size < 10_000 else 97])
        return allowance.from_noise(value, np.fmax(noise, typical), dtype)

    return map_leaves(allow, exact, runs)
