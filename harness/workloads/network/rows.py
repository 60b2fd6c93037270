"""Which rows a step left out, found from its observed result."""

import numpy as np

from harness.spec import Observation
from harness.trees import widened
from harness.workloads import patterns
from harness.workloads.network.model import model_of
from harness.workloads.network.reference import Network


def ignored_rows(wrong: list[Observation]) -> str | None:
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
    network, m = Network(model_of(observation.case.arguments)), len(X)
    errors = network.output_error(network.predict(params, X), Y)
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
