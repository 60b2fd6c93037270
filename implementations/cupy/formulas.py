"""The activations and optimizers. Every path takes them from here.

A formula reads the same in CUDA C++ and in NumPy, so a simulation runs the text that the GPU would.
A fraction is cast to `real`, since C++ would otherwise compute float32 in float64.
"""

from typing import NamedTuple

from ..gpu.model import MOMENTS, Model


class Activation(NamedTuple):
    value: str
    """The unit's value `y`, from its weighted sum `x`."""
    slope: str
    """The derivative of `y` with respect to `x`, from `y`."""


ACTIVATIONS = {
    "tanh": Activation("tanh(x)", "1 - y * y"),
    "relu": Activation("where(x < 0, 0, x)", "y > 0"),
    "sigmoid": Activation("1 / (1 + exp(-x))", "y * (1 - y)"),
    "linear": Activation("x", "1"),
}

# `g`, for the parameter `p`. `total` is summed over the rows; `penalty` is `reg`, or 0 for a bias.
GRADIENT = "(total + penalty * p) / rows"

# Statements that move `p` in step `t`, and change its moments `u` and `v` in place.
OPTIMIZERS = {
    "sgd": "p -= lr * g",
    "momentum": "u *= real(0.9); u += g; p -= lr * u",
    # `-expm1(...)` is `1 - beta**t`, which would lose three of float32's digits in the first steps.
    "adam": "u *= real(0.9); u += real(0.1) * g; "
    "v *= real(0.999); v += real(0.001) * g * g; "
    "p -= lr * (u / -expm1(t * log1p(real(-0.1)))) "
    "/ (sqrt(v / -expm1(t * log1p(real(-0.001)))) + real(1e-8))",
}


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
        "MOMENTS": str(MOMENTS[model.optimizer]),
        "UPDATE": OPTIMIZERS[model.optimizer],
    }
