"""What the training settings mean, as far as that is the same for every peer."""

from collections.abc import Sized
from typing import Any, NamedTuple

MOMENTUM = 0.9
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
MOMENTS = {"sgd": 0, "momentum": 1, "adam": 2}
"""How many numbers an optimiser keeps for each parameter."""


class Model(NamedTuple):
    activation: str
    output: str
    loss: str


def model_of(
    params: list[tuple[Any, Any]], activation: str, output: str | None, loss: str | None = None
) -> Model:
    """Fill in the defaults."""
    output = output or ("sigmoid" if len(params[-1][1]) == 1 else "softmax")
    loss = loss or ("cross-entropy" if output in ("softmax", "sigmoid") else "squared")
    return Model(activation, output, loss)


def batches(data: Sized, batch: int | None) -> list[slice]:
    """The rows of each batch in a round. The last may be short."""
    size = batch or len(data)
    return [slice(start, start + size) for start in range(0, len(data), size)]


def take_steps(state: dict[str, Any], steps: int) -> range:
    """Count `steps` more steps in `state`, and return their numbers in the run, from 0."""
    first = state.get("steps", 0)
    state["steps"] = first + steps
    return range(first, first + steps)
