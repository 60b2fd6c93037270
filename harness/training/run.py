"""What `harness train` does with a trainer: spot-check it, watch the loss, score the result."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from harness.spec import Case
from harness.training.descent import Checkpoint, descend, diverged, loss, require_finite
from harness.training.resuming import SPEC
from harness.training.trainer import Trainer
from harness.trees import Floats, Tree, arrays
from harness.workloads.network.reference import Params, labels

PRINT_EVERY = 1000

_BLOW_UP = 100
_ROWS_CHECKED = 1000
_CURVE_FLOPS = 1e9


@dataclass(frozen=True)
class Trained:
    params: Params
    curve: dict[int, float]
    """The loss after so many steps, from none to all."""
    first_step_seconds: float
    seconds: float
    truth: Floats
    predicted: Floats

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.truth == self.predicted))


def train(
    trainer: Trainer, every: int, stretch_seconds: float, watch: Callable[[Checkpoint], None]
) -> Trained:
    case = trainer.case
    curve = {0: loss(case, case.arguments["params"])}
    for checkpoint in descend(trainer, every, stretch_seconds):
        if checkpoint.steps == 1:
            first_step_seconds = checkpoint.seconds
            _cross_check(trainer, case.with_steps(1), checkpoint.params)
        require_finite(checkpoint, case)
        if checkpoint.loss is not None:
            curve[checkpoint.steps] = checkpoint.loss
            # tanh and softmax are bounded, so a ruined run can stay finite for ever.
            if checkpoint.iteration % PRINT_EVERY == 0 or checkpoint.steps == case.steps:
                _require_bounded(checkpoint, case, curve)
        watch(checkpoint)

    params, X = checkpoint.params, case.arguments["X"]
    probabilities = trainer.predict(params, X)
    sample = Case("predict", {"params": params, "X": X[:_ROWS_CHECKED]}, case.label)
    _cross_check(trainer, sample, probabilities[:_ROWS_CHECKED])
    truth, predicted = labels(case.arguments["Y"]), labels(probabilities)
    return Trained(params, curve, first_step_seconds, checkpoint.seconds, truth, predicted)


def curve_interval(case: Case) -> int:
    """Steps between a plot's losses: a divisor of `PRINT_EVERY`, wider where a loss is costly."""
    points = np.clip(_CURVE_FLOPS / case.flops, 10, 100)
    divisors = (n for n in range(PRINT_EVERY, 0, -1) if PRINT_EVERY % n == 0)
    return next((n for n in divisors if n * points <= case.steps), 1)


def _require_bounded(checkpoint: Checkpoint, case: Case, curve: dict[int, float]) -> None:
    start, now = curve[0], curve[checkpoint.steps]
    if now > _BLOW_UP * start:
        raise diverged(checkpoint, case, f"the loss rose from {start:.3g} to {now:.3g}")


@np.errstate(all="ignore")
def _cross_check(trainer: Trainer, case: Case, output: Tree) -> None:
    expected = SPEC.expect(case)
    # Where the right answer nears overflow, the settings are at fault and not the plugin.
    limit = np.sqrt(np.finfo(case.dtype).max)
    if all((np.abs(array) < limit).all() for array in arrays(expected.value)):
        trainer.require(case.function, expected, output)
