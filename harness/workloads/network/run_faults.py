"""Networks with one known mistake in their optimiser, their batches or their state."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from harness.trees import Floats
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

Methods: TypeAlias = dict[str, Callable[..., Any]]
"""Those of `_Mistaken` that a fault replaces."""

Faults: TypeAlias = Iterator[tuple[str, Methods]]


class _Mistaken(Network):
    """It takes its steps in the same calls as the plugin did, and knows all the rows."""

    def answer(self, arguments: Mapping[str, Any]) -> Params:
        run, steps = Run(arguments["params"]), arguments.get("steps", 1)
        X, Y, lr, reg = (arguments[name] for name in ("X", "Y", "lr", "reg"))
        self.rows, self.size = len(X), min(len(X), self.model.batch or len(X))
        self.batches, self.layers = -(-self.rows // self.size), len(run.params)
        length = arguments.get("steps_per_call", max(1, steps))
        for self.steps_before_call in range(0, steps, length):
            count = min(length, steps - self.steps_before_call)
            run = self.advance(self.resumed(run), X, Y, lr, reg, count)
        return run.params

    def resumed(self, run: Run) -> Run:
        return run


def candidates(model: Model, batches: bool) -> Iterator[tuple[str, Network]]:
    faults = list(_batch_faults()) if batches else []
    if model.optimizer != "sgd":
        own = _adam_faults() if model.optimizer == "adam" else _momentum_faults()
        faults += [*_state_faults(batches), *own, *_decoupled_penalties()]
    if model.optimizer == "adam":
        faults += _gradient_faults()
    for cause, methods in faults:
        mistaken = type("Mistaken", (_Mistaken,), methods)
        for early_epsilon in (False, True) if model.optimizer == "adam" else (False,):
            yield cause, mistaken(model, early_epsilon)


def _stepping_from(change: Callable[[_Mistaken, Run], Run]) -> Methods:
    def step(self: _Mistaken, run: Run, *rest: Any) -> Run:
        return Network.step(self, change(self, run), *rest)._replace(steps=run.steps + 1)

    return {"step": step}


def _state_faults(batches: bool) -> Faults:
    cause = "the optimiser's state is reset at every step: keep it in `state`"
    yield cause, _stepping_from(lambda self, run: Run(run.params))
    cause = "the moments are reset at every step: keep them in `state`"
    yield cause, _stepping_from(lambda self, run: run._replace(moments=()))
    cause = "the state is reset at every call of train: keep it in `state`"
    yield cause, {"resumed": lambda self, run: Run(run.params)}
    cause = "the moments are reset at every call of train: keep them in `state`"
    yield cause, {"resumed": lambda self, run: run._replace(moments=())}

    def afresh_in_each_call(self: _Mistaken, run: Run) -> Run:
        taken = run.steps - self.steps_before_call
        return Run(run.params, taken, run.moments if taken else ())

    def afresh_in_each_round(self: _Mistaken, run: Run) -> Run:
        taken = run.steps % self.batches
        return Run(run.params, taken, run.moments if taken else ())

    if batches:
        cause = "the optimiser's state is reset at every call of train: keep it in `state`"
        yield cause, _stepping_from(afresh_in_each_call)
        cause = "the optimiser's state is reset at every round of the batches"
        yield cause, _stepping_from(afresh_in_each_round)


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

    def counting(count: Callable[[_Mistaken, int, int], int]) -> Methods:
        def direction(self: _Mistaken, index: int, moments: Moments, t: int) -> Floats:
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

    def keeping_corrected(self: _Mistaken, run: Run) -> Run:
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
    counts: dict[str, Callable[[_Mistaken, int, int], int]] = {
        "stays at 1": lambda self, layer, t: 1,
        "starts at 2": lambda self, layer, t: t + 1,
        "starts again at every call of train": lambda self, layer, t: t - self.steps_before_call,
        "counts rounds of the batches": lambda self, layer, t: (t - 1) // self.batches + 1,
        "goes up for every layer": lambda self, layer, t: (t - 1) * self.layers + layer + 1,
        "goes up for every layer, from the last": lambda self, layer, t: t * self.layers - layer,
    }
    for words, count in counts.items():
        yield f"the step count in Adam's bias correction {words}", counting(count)
    yield "Adam keeps the corrected moments, not u and v", _stepping_from(keeping_corrected)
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


def _scaled(data: Callable[..., float], penalty: Callable[..., float]) -> Methods:
    """The two parts of the gradient, each times a function of the network and the batch's rows."""

    def sums(self: _Mistaken, params: Params, X: Floats, Y: Floats) -> Params:
        factor = data(self, len(X))
        return [(dW * factor, db * factor) for dW, db in Network.gradient_sums(self, params, X, Y)]

    def step(self: _Mistaken, run: Run, X: Floats, Y: Floats, lr: float, reg: float) -> Run:
        return Network.step(self, run, X, Y, lr, reg * penalty(self, len(X)))

    return {"gradient_sums": sums, "step": step}


def _unscaled(network: _Mistaken, rows: int) -> float:
    return 1


def _gradient_faults() -> Faults:
    """Adam hides a gradient's size, so these cannot be read from a single step."""

    def times_rows(network: _Mistaken, rows: int) -> float:
        return rows

    def on_biases(self: Network, params: Params, X: Floats, Y: Floats, reg: float) -> Params:
        pairs = zip(params, Network.gradients(self, params, X, Y, reg), strict=True)
        return [(dW, db + reg * b / len(X)) for (_, b), (dW, db) in pairs]

    yield "the gradient lacks the penalty term", _scaled(_unscaled, lambda self, rows: 0)
    yield "the penalty is doubled", _scaled(_unscaled, lambda self, rows: 2)
    yield "the penalty is not divided by the rows", _scaled(_unscaled, times_rows)
    yield "the penalty is applied to the biases", {"gradients": on_biases}
    for penalty in (_unscaled, times_rows):
        yield "the gradient is summed, not averaged", _scaled(times_rows, penalty)


def _batch_faults() -> Faults:
    def taking(rows: Callable[[_Mistaken, int], Any]) -> Methods:
        return {"batch": lambda self, taken, total: rows(self, taken)}

    def run_from(self: _Mistaken, start: int) -> slice:
        return slice(start, start + self.size)

    def start(self: _Mistaken, taken: int) -> int:
        return taken % self.batches * self.size

    def by_size(self: _Mistaken, rows: int) -> float:
        return rows / self.size

    def by_all_rows(self: _Mistaken, rows: int) -> float:
        return rows / self.rows

    def skipping(self: _Mistaken, run: Run, X: Floats, *rest: Any) -> Run:
        if len(X) < self.size:
            return run._replace(steps=run.steps + 1)
        return Network.step(self, run, X, *rest)

    def in_rounds(self: _Mistaken, run: Run, *rest: Any) -> Run:
        X, Y, lr, reg, steps = rest
        return Network.advance(self, run, X, Y, lr, reg, steps * self.batches)

    batches: dict[str, Callable[[_Mistaken, int], Any]] = {
        "the short last batch is dropped": lambda self, taken: run_from(
            self, taken % (self.rows // self.size) * self.size
        ),
        "the short last batch is filled up with the rows before it": lambda self, taken: run_from(
            self, min(start(self, taken), self.rows - self.size)
        ),
        "the short last batch is filled up with the first rows": lambda self, taken: (
            (start(self, taken) + np.arange(self.size)) % self.rows
        ),
        "batches run over the end of the rows: the last of a round must be short": (
            lambda self, taken: (taken * self.size + np.arange(self.size)) % self.rows
        ),
        "a round does not start again at the first row": lambda self, taken: run_from(
            self, taken * self.size % self.rows
        ),
        "every step takes the first batch": lambda self, taken: run_from(self, 0),
        "every step takes all the rows": lambda self, taken: slice(None),
        "a run starts at the second batch": lambda self, taken: run_from(
            self, start(self, taken + 1)
        ),
        "every call of train starts again at the first row: keep its place in `state`": (
            lambda self, taken: run_from(self, start(self, taken - self.steps_before_call))
        ),
    }
    for cause, rows in batches.items():
        yield cause, taking(rows)
    yield "the short last batch is dropped, and its step with it", {"step": skipping}
    yield "`steps` is taken as whole rounds of the batches", {"advance": in_rounds}
    for penalty in (by_size, _unscaled):
        cause = "the short last batch is divided by the full batch's rows, not by its own"
        yield cause, _scaled(by_size, penalty)
    cause = "the short last batch's penalty is divided by the full batch's rows, not by its own"
    yield cause, _scaled(_unscaled, by_size)
    for penalty in (by_all_rows, _unscaled):
        yield (
            "the gradient is divided by all the rows, not the batch's",
            _scaled(by_all_rows, penalty),
        )
    cause = "the penalty is divided by all the rows, not the batch's"
    yield cause, _scaled(_unscaled, by_all_rows)
