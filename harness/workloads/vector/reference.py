"""The right answers for vectors, in float64, and how far each may be missed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from harness import allowance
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
    value, unit = np.where(np.isfinite(rounded), exact, rounded), allowance.roundoff(case.dtype)
    noise: Any = 0.0
    match case.function:
        case "dot":
            terms = np.abs(arguments[0] * arguments[1])
            noise = unit * allowance.sum_roundings(len(terms)) * terms.sum()
        case "exp":
            # Scaling the argument first, as for exp2, costs a rounding of the argument.
            noise = unit * exact * (1 + 3 * np.abs(arguments[0]) / allowance.MARGIN)
        case "abs" | "maximum":
            return Expected(rounded.astype(np.float64), 0.0)
    return Expected(value, allowance.from_noise(value, noise, case.dtype))
