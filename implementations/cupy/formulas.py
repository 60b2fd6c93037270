"""The activations and optimizers. Every path takes them from here.

A formula reads the same in CUDA C++ and in NumPy, so a simulation runs the text that the GPU would.
A fraction is cast to `real`, since C++ would otherwise compute float32 in float64.
"""

from typing import NamedTuple

from ..gpu.model import Model


class Activation(NamedTuple):
    value: str
    """The unit's value `y`, from its weighted sum `x`."""
    slope: str
    """The derivative of `y` with respect to `x`, from `y`."""


ACTIVATIONS = {
    "tanh": Activation("tanh(x)", "1 - y * y"),
    "sigmoid": Activation("1 / (1 + exp(-x))", "y * (1 - y)"),
    "linear": Activation("x", "1"),
}

# `g`, for the parameter `p`. `total` is summed over the rows; `penalty` is `reg`, or 0 for a bias.
GRADIENT = "(total + penalty * p) / rows"

# Statements that move `p`.
OPTIMIZERS = {"sgd": "p -= lr * g"}


def macros(model: Model) -> dict[str, str]:
    """The formulas of a model, under the names that `model.cu` gives them."""
    softmax = model.output == "softmax"  # It needs a whole row, so it is not a formula.
    return {
        "ACTIVATION": ACTIVATIONS[model.activation].value,
        "SLOPE": ACTIVATIONS[model.activation].slope,
        "SOFTMAX": "true" if softmax else "false",
        "OUTPUT": ACTIVATIONS["linear" if softmax else model.output].value,
        "ERROR_SLOPE": ACTIVATIONS[model.error_slope].slope,
        "GRADIENT": GRADIENT,
        "UPDATE": OPTIMIZERS[model.optimizer],
    }
