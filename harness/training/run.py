"""What `harness train` does: check the plugin, train while watching the loss, score the result."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from harness.checking.plugin import check_plugin
from harness.checking.suite import Suite
from harness.errors import UsageError
from harness.recording.rows import build_row
from harness.report.findings import explanation
from harness.results.records import Row
from harness.selecting.candidates import Candidate
from harness.spec import Case, Runner
from harness.training.holdout import Split
from harness.training.runners import failure
from harness.trees import Floats
from harness.workloads.network.descent import Checkpoint, descend, loss
from harness.workloads.network.pictures import predict
from harness.workloads.network.problems import step_flops
from harness.workloads.network.reference import Params, layers_of

PRINT_EVERY = 1000

_BLOW_UP = 100
_CURVE_FLOPS = 1e9


@dataclass(frozen=True)
class Score:
    """Each row's label, or its number in the target's own units."""

    truth: Floats
    predicted: Floats

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.truth == self.predicted))

    @property
    def rms_error(self) -> float:
        return float(np.sqrt(np.mean(np.square(self.truth - self.predicted))))

    @property
    def r_squared(self) -> float:
        spread = float(np.std(self.truth))
        return 1 - (self.rms_error / spread) ** 2 if np.ptp(self.truth) else np.nan


@dataclass(frozen=True)
class Trained:
    params: Params
    curve: dict[int, float]
    """The loss after so many steps, from none to all."""
    first_step_seconds: float
    seconds: float
    score: Score
    held_out: Score | None


def require_right(suite: Suite, candidate: Candidate) -> Row:
    """Check it as `harness check` does, in the dtype that it will train in."""
    # Training is made of short calls, so one long call need not be checked.
    settings = replace(suite.settings, dtype=suite.problems[0].case.dtype, steps=PRINT_EVERY // 16)  # type: ignore[call-arg]
    narrowed = Suite(suite.workload, settings, suite.options)
    narrowed.require_feasible()
    row = build_row(narrowed, candidate, check_plugin(narrowed, replace(candidate, baseline=True)))
    if not row.status.agrees:
        lines = "".join(f"\n  {label:10}{text}" for label, text in explanation(row))
        raise failure(row.name, row.status, lines if row.failure else row.detail)
    return row


def train(
    run: Runner, rows: Split, every: int, call_seconds: float, watch: Callable[[Checkpoint], None]
) -> Trained:
    case = rows.training
    curve = {0: loss(case, case.arguments["params"])}
    for checkpoint in descend(run, case, every, call_seconds):
        if checkpoint.steps == 1:
            first_step_seconds = checkpoint.seconds
        require_finite(checkpoint, case)
        if checkpoint.loss is not None:
            curve[checkpoint.steps] = checkpoint.loss
            # tanh and softmax are bounded, so a ruined run can stay finite for ever.
            printed = checkpoint.iteration % PRINT_EVERY == 0 or checkpoint.steps == case.steps
            if printed and checkpoint.loss > _BLOW_UP * curve[0]:
                rise = f"the loss rose from {curve[0]:.3g} to {checkpoint.loss:.3g}"
                raise _diverged(checkpoint, case, rise)
        watch(checkpoint)

    def score(X: Floats, Y: Floats) -> Score:
        outputs = predict(run, checkpoint.params, X, case)
        assert outputs is not None
        return Score(rows.metadata.answers(Y), rows.metadata.answers(outputs))

    own, held_out = score(case.arguments["X"], case.arguments["Y"]), rows.held_out
    times = first_step_seconds, checkpoint.seconds
    return Trained(checkpoint.params, curve, *times, own, score(*held_out) if held_out else None)


def curve_interval(case: Case) -> int:
    """Steps between a plot's losses: a divisor of `PRINT_EVERY`, wider where a loss is costly."""
    flops = step_flops("train", len(case.arguments["X"]), layers_of(case.arguments["params"]))
    points = np.clip(_CURVE_FLOPS / flops, 10, 100)
    divisors = (n for n in range(PRINT_EVERY, 0, -1) if PRINT_EVERY % n == 0)
    return next((n for n in divisors if n * points <= case.steps), 1)


def require_finite(checkpoint: Checkpoint, case: Case) -> None:
    if not checkpoint.finite:
        raise _diverged(checkpoint, case, "the weights or the loss are no longer finite")


def _diverged(checkpoint: Checkpoint, case: Case, symptom: str) -> UsageError:
    return UsageError(
        f"Training diverged by iteration {checkpoint.iteration}: {symptom}. "
        f"Try a learning rate below {case.arguments['lr']:g}."
    )
