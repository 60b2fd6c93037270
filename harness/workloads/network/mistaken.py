"""What the faults of a whole run are built from."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

from harness.trees import Floats
from harness.workloads.network.reference import (
    Network,
    Params,
    Run,
)

Methods: TypeAlias = dict[str, Callable[..., Any]]
"""Those of `Mistaken` that a fault replaces."""

Faults: TypeAlias = Iterator[tuple[str, Methods]]


class Mistaken(Network):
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


def stepping_from(change: Callable[[Mistaken, Run], Run]) -> Methods:
    def step(self: Mistaken, run: Run, *rest: Any) -> Run:
        return Network.step(self, change(self, run), *rest)._replace(steps=run.steps + 1)

    return {"step": step}


def scaled(data: Callable[..., float], penalty: Callable[..., float]) -> Methods:
    """The two parts of the gradient, each times a function of the network and the batch's rows."""

    def sums(self: Mistaken, params: Params, X: Floats, Y: Floats) -> Params:
        factor = data(self, len(X))
        return [(dW * factor, db * factor) for dW, db in Network.gradient_sums(self, params, X, Y)]

    def step(self: Mistaken, run: Run, X: Floats, Y: Floats, lr: float, reg: float) -> Run:
        return Network.step(self, run, X, Y, lr, reg * penalty(self, len(X)))

    return {"gradient_sums": sums, "step": step}


def unscaled(network: Mistaken, rows: int) -> float:
    return 1
