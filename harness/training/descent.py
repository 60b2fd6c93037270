"""The training loop: stretches of steps in a plugin, and the reference's loss between them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from harness.errors import UsageError
from harness.spec import Case
from harness.training.trainer import Trainer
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


def descend(trainer: Trainer, every: int, stretch_seconds: float = 1.0) -> Iterator[Checkpoint]:
    """Train to the end. A checkpoint follows the first step, then about every `stretch_seconds`."""
    case = trainer.case
    done, spent, affordable = 0, 0.0, 1
    while done < case.steps:
        next_loss = min(-(-done // every) * every + 1, case.steps)
        stretch = min(next_loss - done, affordable)
        params, seconds = trainer.advance(stretch)
        done, spent = done + stretch, spent + seconds
        affordable = max(1, int(stretch_seconds * stretch / seconds))
        yield Checkpoint(done, params, spent, loss(case, params) if done == next_loss else None)


@np.errstate(all="ignore")
def loss(case: Case, params: Params) -> float:
    _, X, Y, _, reg, _ = case.arguments.values()
    return Network().loss(params, X, Y, reg)


def require_finite(checkpoint: Checkpoint, case: Case) -> None:
    weights_finite = all(np.isfinite(array).all() for pair in checkpoint.params for array in pair)
    if not (weights_finite and math.isfinite(checkpoint.loss or 0.0)):
        raise diverged(checkpoint, case, "the weights or the loss are no longer finite")


def diverged(checkpoint: Checkpoint, case: Case, symptom: str) -> UsageError:
    return UsageError(
        f"Training diverged by iteration {checkpoint.iteration}: {symptom}. "
        f"Try a learning rate below {case.arguments['lr']:g}."
    )
