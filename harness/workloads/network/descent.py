"""The training loop: steps in a plugin, and the reference's loss between them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from harness.spec import Case, Runner
from harness.trees import arrays
from harness.workloads.network.model import model_of
from harness.workloads.network.reference import Network, Params


@dataclass(frozen=True)
class Checkpoint:
    steps: int
    params: Params
    seconds: float
    """Spent in the plugin so far."""
    loss: float | None
    """At iterations 0, `every`, 2 `every`, ... and the last. Iteration i is after i + 1 steps."""

    @property
    def iteration(self) -> int:
        return self.steps - 1

    @property
    def finite(self) -> bool:
        weights = all(np.isfinite(array).all() for array in arrays(self.params))
        return weights and bool(np.isfinite(self.loss or 0.0))


def descend(run: Runner, case: Case, every: int, call_seconds: float = 1.0) -> Iterator[Checkpoint]:
    """Train to the end, or until a call fails. No call but the first is over `call_seconds`."""
    done, spent, affordable = 0, 0.0, 1
    while done < case.steps:
        next_loss = min(-(-done // every) * every + 1, case.steps)
        steps = min(next_loss - done, affordable)
        if not (answer := run(case.with_steps(steps), case.arguments["params"], resume=done > 0)):
            return
        params, seconds = answer
        done, spent = done + steps, spent + seconds
        affordable = max(1, int(call_seconds * steps / seconds))
        yield Checkpoint(done, params, spent, loss(case, params) if done == next_loss else None)


@np.errstate(all="ignore")
def loss(case: Case, params: Params) -> float:
    given = case.arguments
    return Network(model_of(given)).loss(params, given["X"], given["Y"], given["reg"])
