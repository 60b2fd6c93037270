"""The right answers for vectors, in float64, and how far each may be missed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from harness import noise
from harness.spec import Case, Expected
from harness.trees import widened

REFERENCES: dict[str, Callable[..., Any]] = {
    "dot": lambda a, b: np.sum(a * b),
    "exp": np.exp,
    "log": np.log,
    "abs": np.fabs,
    "maximum": np.maximum,
    "square": lambda v: v * v,
    "reciprocal": lambda v: 1 / v,
}


@np.errstate(all="ignore")
def expect(case: Case) -> Expected:
    arguments = widened(list(case.arguments.values()))
    exact = np.asarray(REFERENCES[case.function](*arguments))
    rounded = exact.astype(case.dtype)
    size = np.abs(exact)
    match case.function:
        case "dot":
            terms = np.abs(arguments[0] * arguments[1])
            roundings, size = noise.MARGIN * noise.sum_roundings(len(terms)), terms.sum()
        case "exp":
            # Scaling the argument first, as for exp2, costs a rounding of the argument.
            roundings = noise.MARGIN + 3 * np.abs(arguments[0])
        case "abs" | "maximum":
            return Expected(rounded.astype(np.float64), 0.0)
        case _:
            roundings = noise.MARGIN
    # A result too small to be a normal number may be flushed to zero.
    allowance = roundings * noise.roundoff(case.dtype) * size + np.finfo(case.dtype).tiny
    finite = np.isfinite(rounded) & np.isfinite(allowance)
    return Expected(
        np.where(np.isfinite(rounded), exact, rounded), np.where(finite, allowance, 0.0)
    )
