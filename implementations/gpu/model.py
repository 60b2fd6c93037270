"""Which functions a network uses. Each backend's `formulas.py` has an entry for each name."""

from dataclasses import dataclass

from .layout import Layers

MOMENTS = {"sgd": 0, "momentum": 1, "adam": 2}
"""How many running averages each optimizer keeps for a parameter."""


@dataclass(frozen=True)
class Model:
    """The settings that change a kernel's arithmetic."""

    activation: str
    output: str
    loss: str
    optimizer: str

    @classmethod
    def with_defaults(
        cls,
        layers: Layers,
        activation: str = "tanh",
        output: str | None = None,
        loss: str | None = None,
        optimizer: str = "sgd",
    ) -> "Model":
        """Choose the output from the last layer's width, and the loss from the output."""
        if output is None:
            output = "sigmoid" if layers[-1] == 1 else "softmax"
        if loss is None:
            loss = "cross-entropy" if output in ("softmax", "sigmoid") else "squared"
        return cls(activation, output, loss, optimizer)

    @property
    def error_slope(self) -> str:
        """The activation whose slope multiplies `output - Y` in the loss's derivative.

        The derivative of cross-entropy cancels the slope of its softmax or sigmoid.
        """
        return "linear" if self.loss == "cross-entropy" else self.output
