"""From a network plugin's wrong numbers to their cause. Where none fits, it says nothing."""

from collections.abc import Sequence

import numpy as np

from harness.spec import Case, Observation
from harness.trees import Tree, widened
from harness.workloads import patterns
from harness.workloads.network import faults
from harness.workloads.network.reference import Network, layers_of
from harness.workloads.network.updates import wrong_update

_MOST_WORK = 2e7
_MOST_CASES = 40
_OVERFLOWING_LOGIT, _OVERFLOWING_TANH_INPUT = 80, 40


def _layers(case: Case) -> tuple[int, ...]:
    return layers_of(case.arguments["params"])


_MEASURES = {
    "rows": lambda case: len(case.arguments["X"]),
    "inputs": lambda case: _layers(case)[0],
    "classes": lambda case: _layers(case)[-1],
    "hidden layers": lambda case: len(_layers(case)) - 2,
    "hidden widths": lambda case: max(_layers(case)[1:-1], default=1),
    "widths": lambda case: max(_layers(case)),
    "steps": lambda case: case.steps,
}


@np.errstate(all="ignore")
def diagnose(observations: Sequence[Observation]) -> str | None:
    """`observations` are of one function."""
    wrong = [o for o in observations if not o.right]
    if wrong[0].output is None and not wrong[0].raised:
        return None  # The wrong form is its own explanation.
    if overflow := _overflow(wrong):
        return overflow
    usable = [o for o in observations if np.isfinite(o.error) and o.case.work <= _MOST_WORK]
    # Extreme cases magnify rounding, so they count only where the ordinary ones are all right.
    ordinary = [o for o in usable if not o.case.stress]
    evidence = usable if all(o.right for o in ordinary) else ordinary
    if any(map(patterns.is_telling, evidence)) and (cause := _matching_fault(evidence)):
        return cause
    moving = [o for o in ordinary if o.case.steps]
    shallow = [o for o in moving if len(_layers(o.case)) == 2]
    # An inexact tanh leaves errors of the same size, but none where there is no hidden layer.
    if not (shallow and all(o.right for o in shallow)) and (
        cause := patterns.lost_precision(moving)
    ):
        return cause
    return patterns.scope(observations, _MEASURES)


def _matching_fault(evidence: list[Observation]) -> str | None:
    wrong = [o for o in evidence if not o.right]
    function = wrong[0].case.function
    if function == "train" and (cause := _wrong_step_count(wrong)):
        return cause
    if function == "train":
        evidence = [o for o in evidence if o.case.steps == 1] or evidence
        wrong = [o for o in evidence if not o.right]
    if not any(map(patterns.is_telling, wrong)):
        return None
    single_steps = function != "predict" and all(o.case.steps == 1 for o in wrong)
    # Wrong cases first: they rule a candidate out soonest.
    ordered = (wrong[:_MOST_CASES] + [o for o in evidence if o.right])[: 2 * _MOST_CASES]
    for cause, network in faults.candidates():
        if all(patterns.explains(_run(network, o.case), o) for o in ordered):
            return cause
    if single_steps:
        return wrong_update(wrong) or _ignored_rows(wrong)
    return patterns.wrong_tail(evidence, "row") if function == "predict" else None


def _run(network: Network, case: Case) -> Tree:
    return getattr(network, case.function)(*widened(list(case.arguments.values())))


def _overflow(wrong: list[Observation]) -> str | None:
    def broke(o: Observation) -> bool:
        return (
            "Overflow" in o.raised
            or "ZeroDivision" in o.raised
            or (o.output is not None and o.error == np.inf)
        )

    if not broke(wrong[0]):
        return None
    hidden, logits = zip(*(_largest_inputs(o.case) for o in wrong), strict=True)
    if min(hidden) > _OVERFLOWING_TANH_INPUT and min(logits) < _OVERFLOWING_LOGIT:
        return "its tanh overflows on large inputs"
    if min(logits) > _OVERFLOWING_LOGIT and min(hidden) < _OVERFLOWING_TANH_INPUT:
        advice = ": shift each row by its own maximum" * (_layers(wrong[0].case)[-1] > 1)
        return f"overflows on large logits{advice}"
    return None


def _largest_inputs(case: Case) -> tuple[float, float]:
    """To any tanh, and to the output function."""
    network, params = Network(), widened(case.arguments["params"])
    inputs = network.forward(params, case.arguments["X"].T)
    sizes = [
        np.abs(network.affine(0, W, b, a)).max() for (W, b), a in zip(params, inputs, strict=False)
    ]
    return max(sizes[:-1], default=0.0), sizes[-1]


def _wrong_step_count(wrong: list[Observation]) -> str | None:
    def steps_taken(observation: Observation) -> int | None:
        params, *rest, asked = widened(list(observation.case.arguments.values()))
        fitting = []
        for taken in range(2 * asked + 3):
            if patterns.explains(params, observation):
                fitting.append(taken)
            elif fitting:
                break
            params = Network().train_step(params, *rest)
        return fitting[len(fitting) // 2] if fitting else None

    telling = [o for o in wrong if patterns.is_telling(o)][:6]
    telling.sort(key=lambda o: (o.case.dtype != "float64", o.case.steps == 0))
    taken = [steps_taken(o) for o in telling]
    if None in taken:
        return None
    about = "about " * (telling[0].case.steps > 100)
    return f"train takes {about}{taken[0]:,} of the {telling[0].case.steps:,} steps asked for"


def _ignored_rows(wrong: list[Observation]) -> str | None:
    telling = [o for o in wrong if patterns.is_telling(o)]
    for end in ("last", "first"):
        dropped = []
        for observation in telling:
            if (count := _rows_dropped(observation, end)) is None:
                break
            dropped.append((count, len(observation.case.arguments["X"])))
        else:
            return patterns.ignored_tail(dropped, "row", end)
    return None


def _rows_dropped(observation: Observation, end: str) -> int | None:
    """The output bias moves by a running sum of the rows' errors, which shows where it stopped."""
    params, X, Y, lr, reg, *_ = widened(list(observation.case.arguments.values()))
    if end == "first":
        X, Y = X[::-1], Y[::-1]
    network, m = Network(), len(X)
    errors = network.predict(params, X) - Y
    running = np.cumsum(errors, axis=0) - errors
    moved = (params[-1][1] - observation.output[-1][1]) / lr

    def fits(kept: int, divisor: int) -> bool:
        sums = network.gradient_sums(params, X[:kept], Y[:kept])
        guesses = (
            [
                (W - lr * (dW / divisor + penalty * W), b - lr * db / divisor)
                for (W, b), (dW, db) in zip(params, sums, strict=True)
            ]
            for penalty in {reg / m, reg / divisor}
        )
        return any(patterns.explains(guess, observation) for guess in guesses)

    for divisors in (np.full(m, m), np.maximum(np.arange(m), 1)):
        misfit = np.abs(running / divisors[:, None] - moved).max(axis=1)
        for kept in map(int, np.argsort(misfit)[:3]):
            # Where one row fewer fits as well, the count would be a guess.
            if fits(kept, divisors[kept]) and not (kept and fits(kept - 1, divisors[kept - 1])):
                return m - kept
    return None
