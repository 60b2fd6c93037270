"""The training settings that plugins get, their defaults, and which of them go together."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from harness.errors import UsageError

ACTIVATIONS = ("tanh", "relu", "sigmoid")
OPTIMIZERS = ("sgd", "momentum", "adam")
LOSSES = ("cross-entropy", "squared")
LOSSES_BY_OUTPUT = {
    "softmax": ("cross-entropy",),
    "sigmoid": ("cross-entropy", "squared"),
    "tanh": ("squared",),
    "linear": ("squared",),
}
"""The first is the output's default."""
RANGES = {"softmax": (0, 1), "sigmoid": (0, 1), "tanh": (-1, 1)}
"""Of each output that has one."""


class Model(NamedTuple):
    activation: str = "tanh"
    output: str = "softmax"
    loss: str = "cross-entropy"
    batch: int | None = None
    optimizer: str = "sgd"

    @property
    def smooth(self) -> bool:
        """ReLU's slope jumps at 0, and so does Adam's step where a gradient is near 0."""
        return self.activation != "relu" and self.optimizer != "adam"

    def non_default_settings(self, logistic: bool = False) -> dict[str, Any]:
        """The fewest settings that give this model."""
        usual = DEFAULT._replace(loss=LOSSES_BY_OUTPUT[self.output][0])
        if logistic:
            usual = usual._replace(output="sigmoid")
        values = zip(self._fields, self, usual, strict=True)
        return {name: value for name, value, default in values if value != default}


DEFAULT = Model()


def model_of(given: Mapping[str, Any]) -> Model:
    """From a call's arguments, or from settings alone. One output is a sigmoid by default."""
    single = "params" in given and len(given["params"][-1][1]) == 1
    output = given.get("output") or ("sigmoid" if single else "softmax")
    loss = given.get("loss") or LOSSES_BY_OUTPUT[output][0]
    if loss not in LOSSES_BY_OUTPUT[output]:
        fitting = [name for name, losses in LOSSES_BY_OUTPUT.items() if loss in losses]
        raise UsageError(
            f"The {loss} loss does not go with a {output} output; "
            f"it takes --output {', '.join(fitting[:-1])} or {fitting[-1]}."
        )
    chosen = {name: given[name] for name in Model._fields if given.get(name) is not None}
    return Model(**chosen)._replace(output=output, loss=loss)
