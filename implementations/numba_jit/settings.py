"""The training settings, as numbers that compiled code branches on. None needs compiling for."""

import functools
from typing import NamedTuple

# The hidden layers' come first, so that a function has one number wherever it is used.
ACTIVATIONS = ("tanh", "relu", "sigmoid")
FUNCTIONS = (*ACTIVATIONS, "linear", "softmax")
OUTPUTS = ("softmax", "sigmoid", "tanh", "linear")
LOSSES = ("cross-entropy", "squared")
OPTIMIZERS = ("sgd", "momentum", "adam")
MOMENTS = (0, 1, 2)
"""How many numbers each optimiser keeps for a parameter."""


class Settings(NamedTuple):
    activation: int
    output: int
    loss: int
    optimizer: int


@functools.cache
def encode(
    outputs: int, activation: str, output: str | None, loss: str | None, optimizer: str
) -> Settings:
    """Number the settings of a network with that many outputs, filling in the defaults."""
    output = output or ("sigmoid" if outputs == 1 else "softmax")
    loss = loss or ("cross-entropy" if output in ("softmax", "sigmoid") else "squared")
    names = activation, output, loss, optimizer
    for name, choices in zip(names, (ACTIVATIONS, OUTPUTS, LOSSES, OPTIMIZERS), strict=True):
        if name not in choices:  # Compiled code would skip the step that it does not know.
            raise ValueError(f"{name!r} is not one of {', '.join(choices)}")
    return Settings(
        FUNCTIONS.index(activation),
        FUNCTIONS.index(output),
        LOSSES.index(loss),
        OPTIMIZERS.index(optimizer),
    )
