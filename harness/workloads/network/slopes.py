"""What people write by mistake for an activation's slope."""

from collections.abc import Callable
from typing import Any

import numpy as np

from harness.trees import Floats
from harness.workloads.network.reference import FUNCTIONS, SLOPES

# For each activation: its name in a formula, its slope, and the mistakes.
WRONG_SLOPES: dict[str, tuple[str, str, dict[str, Callable[[Floats], Any]]]] = {
    "tanh": (
        "tanh",
        "1 - a²",
        {
            "1 - a": lambda a: 1 - a,
            "1 + a²": lambda a: 1 + a * a,
            "a² - 1": lambda a: a * a - 1,
            "(1 - a)²": lambda a: (1 - a) ** 2,
            "1 - |a|": lambda a: 1 - np.abs(a),
            "1 - 2a": lambda a: 1 - 2 * a,
            "a (1 - a)": SLOPES["sigmoid"],
            "1 - tanh(a)²": lambda a: 1 - np.tanh(a) ** 2,
            "1 - z²": lambda a: 1 - np.arctanh(a) ** 2,
            "a > 0": SLOPES["relu"],
        },
    ),
    "sigmoid": (
        "sigmoid",
        "a (1 - a)",
        {
            "1 - a": lambda a: 1 - a,
            "a": lambda a: a,
            "1 - a²": SLOPES["tanh"],
            "a (1 + a)": lambda a: a * (1 + a),
            "sigmoid(a) (1 - sigmoid(a))": lambda a: SLOPES["sigmoid"](FUNCTIONS["sigmoid"](a)),
            "z (1 - z)": lambda a: SLOPES["sigmoid"](np.log(a / (1 - a))),
        },
    ),
    "relu": (
        "ReLU",
        "a > 0",
        {
            "a": lambda a: a,
            "a <= 0": lambda a: a <= 0,
            "1 - a²": SLOPES["tanh"],
            "a (1 - a)": SLOPES["sigmoid"],
        },
    ),
}
