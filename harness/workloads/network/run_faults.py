"""Networks with one known mistake in their optimiser, their batches or their state."""

from collections.abc import Callable, Iterator

import numpy as np

from harness.trees import Floats
from harness.workloads.network.batch_faults import batch_faults
from harness.workloads.network.mistaken import (
    Faults,
    Methods,
    Mistaken,
    scaled,
    stepping_from,
    unscaled,
)
from harness.workloads.network.model import Model
from harness.workloads.network.reference import (
    BETA1,
    BETA2,
    EPSILON,
    MOMENTUM,
    Moments,
    Network,
    Params,
    Run,
)


def candidates(model: Model, batches: bool) -> Iterator[tuple[str, Network]]:
    faults = list(batch_faults()) if batches else []
    if model.optimizer != "sgd":
        own = _adam_faults() if model.optimizer == "adam" else _momentum_faults()
        faults += [*_state_faults(batches), *own, *_decoupled_penalties()]
    if model.optimizer == "adam":
        faults += _gradient_faults()
    for cause, methods in faults:
        mistaken = type("Mistaken", (Mistaken,), methods)
        for early_epsilon in (False, True) if model.optimizer == "adam" else (False,):
            yield cause, mistaken(model, early_epsilon)


def _state_faults(batches: bool) -> Faults:
    cause = "the optimiser's state is reset at every step: keep it in `state`"
    yield cause, stepping_from(lambda self, run: Run(run.params))
    cause = "the moments are reset at every step: keep them in `state`"
    yield cause, stepping_from(lambda self, run: run._replace(moments=()))
    cause = "the state is reset at every call of train: keep it in `state`"
    yield cause, {"resumed": lambda self, run: Run(run.params)}
    cause = "the moments are reset at every call of train: keep them in `state`"
    yield cause, {"resumed": lambda self, run: run._replace(moments=())}

    def afresh_in_each_call(self: Mistaken, run: Run) -> Run:
        taken = run.steps - self.steps_before_call
        return Run(run.params, taken, run.moments if taken else ())

    def afresh_in_each_round(self: Mistaken, run: Run) -> Run:
        taken = run.steps % self.batches
        return Run(run.params, taken, run.moments if taken else ())

    if batches:
        cause = "the optimiser's state is reset at every call of train: keep it in `state`"
        yield cause, stepping_from(afresh_in_each_call)
        cause = "the optimiser's state is reset at every round of the batches"
        yield cause, stepping_from(afresh_in_each_round)


def _momentum_faults() -> Faults:
    def remembering(kept: float, added: float) -> Methods:
        return {"remember": lambda self, moments, g: (kept * moments[0] + added * g, g)}

    def without_it(part: int) -> Methods:
        return _right_u(lambda u, g, index: g if index % 2 == part else u)

    yield "the momentum is an average, u = 0.9 u + 0.1 g, not u = 0.9 u + g", remembering(0.9, 0.1)
    for kept in (0.1, 0.5, 0.8, 0.95, 0.99, 1, -0.9):
        yield f"the momentum keeps {kept} of u, not 0.9", remembering(kept, 1)
    yield "it is Nesterov's momentum", _right_u(lambda u, g, index: g + MOMENTUM * u)
    yield "the step uses u from before its update", _right_u(lambda u, g, index: (u - g) / MOMENTUM)
    yield "the weights have no momentum", without_it(0)
    yield "the biases have no momentum", without_it(1)


def _right_u(direction: Callable[[Floats, Floats, int], Floats]) -> Methods:
    """Momentum has no v, so the last gradient is kept in its place."""
    return {
        "remember": lambda self, moments, g: (MOMENTUM * moments[0] + g, g),
        "direction": lambda self, index, moments, t: direction(moments[0], moments[1], index),
    }


def _adam_faults() -> Faults:
    def corrected(u_too: bool, v_too: bool) -> Methods:
        def method(self: Network, moments: Moments, t: int) -> tuple[Floats, Floats]:
            mean, size = Network.corrected(self, moments, t)
            return mean if u_too else moments[0], size if v_too else np.sqrt(moments[1])

        return {"corrected": method}

    def with_sizes(divisor: Callable[[Floats, float], Floats]) -> Methods:
        def direction(self: Network, index: int, moments: Moments, t: int) -> Floats:
            mean, size = self.corrected(moments, t)
            return np.asarray(mean / divisor(size, self.epsilon(t) / EPSILON))

        return {"direction": direction}

    def counting(count: Callable[[Mistaken, int, int], int]) -> Methods:
        def direction(self: Mistaken, index: int, moments: Moments, t: int) -> Floats:
            return Network.direction(self, index, moments, count(self, index // 2, t))

        return {"direction": direction}

    def with_betas(first: float, second: float) -> Methods:
        return {
            "remember": lambda self, m, g: (
                first * m[0] + (1 - first) * g,
                second * m[1] + (1 - second) * g * g,
            ),
            "corrected": lambda self, m, t: (
                m[0] / (1 - first**t),
                (m[1] / (1 - second**t)) ** 0.5,
            ),
        }

    def keeping_corrected(self: Mistaken, run: Run) -> Run:
        first, second = 1 - BETA1**run.steps, 1 - BETA2**run.steps
        return run._replace(moments=tuple((u / first, v / second) for u, v in run.moments))

    yield "Adam has no bias correction", corrected(False, False)
    yield "Adam's u has no bias correction", corrected(False, True)
    yield "Adam's v has no bias correction", corrected(True, False)
    cause = "Adam's ε is inside the root: the divisor must be sqrt(v̂) + 1e-8"
    yield cause, with_sizes(lambda size, early: np.sqrt(size**2 + EPSILON * early**2))
    yield "Adam divides by v̂, not by its root", with_sizes(lambda size, early: size**2 + EPSILON)
    for power in (3, 4, 5, 6, 7, 9, 10, 12):
        other = with_sizes(lambda size, early, small=10.0**-power: size + small * early)  # type: ignore[misc]
        yield f"Adam's ε is 1e-{power}, not 1e-8", other
    counts: dict[str, Callable[[Mistaken, int, int], int]] = {
        "stays at 1": lambda self, layer, t: 1,
        "starts at 2": lambda self, layer, t: t + 1,
        "starts again at every call of train": lambda self, layer, t: t - self.steps_before_call,
        "counts rounds of the batches": lambda self, layer, t: (t - 1) // self.batches + 1,
        "goes up for every layer": lambda self, layer, t: (t - 1) * self.layers + layer + 1,
        "goes up for every layer, from the last": lambda self, layer, t: t * self.layers - layer,
    }
    for words, count in counts.items():
        yield f"the step count in Adam's bias correction {words}", counting(count)
    yield "Adam keeps the corrected moments, not u and v", stepping_from(keeping_corrected)
    for first, second in [(0.9, 0.99), (0.9, 0.98), (0.9, 0.95), (0.9, 0.9), (0.999, 0.9)]:
        yield f"Adam's decay rates are {first} and {second}", with_betas(first, second)


def _decoupled_penalties() -> Faults:
    def decoupled(divided: bool, first: bool) -> Methods:
        def step(self: Network, run: Run, X: Floats, Y: Floats, lr: float, reg: float) -> Run:
            after = Network.step(self, run, X, Y, lr, 0.0)
            share = lr * reg / (len(X) if divided else 1)
            pairs = zip(run.params if first else after.params, after.params, strict=True)
            return after._replace(params=[(W - share * old, b) for (old, _), (W, b) in pairs])

        return {"step": step}

    for divided in (True, False):
        for first in (True, False):
            cause = "the penalty is decoupled, as in AdamW: it must be part of the gradient g"
            yield cause, decoupled(divided, first)


def _gradient_faults() -> Faults:
    """Adam hides a gradient's size, so these cannot be read from a single step."""

    def times_rows(network: Mistaken, rows: int) -> float:
        return rows

    def on_biases(self: Network, params: Params, X: Floats, Y: Floats, reg: float) -> Params:
        pairs = zip(params, Network.gradients(self, params, X, Y, reg), strict=True)
        return [(dW, db + reg * b / len(X)) for (_, b), (dW, db) in pairs]

    yield "the gradient lacks the penalty term", scaled(unscaled, lambda self, rows: 0)
    yield "the penalty is doubled", scaled(unscaled, lambda self, rows: 2)
    yield "the penalty is not divided by the rows", scaled(unscaled, times_rows)
    yield "the penalty is applied to the biases", {"gradients": on_biases}
    for penalty in (unscaled, times_rows):
        yield "the gradient is summed, not averaged", scaled(times_rows, penalty)
