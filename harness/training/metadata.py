"""What a model's inputs and outputs mean."""

from dataclasses import dataclass, replace

import numpy as np

from harness.spec import Case
from harness.trees import Floats
from harness.workloads.network.dataset import Dataset
from harness.workloads.network.model import model_of
from harness.workloads.network.reference import labels, layers_of


@dataclass(frozen=True, eq=False)
class Metadata:
    """The model takes `(values - mean) / scale`, and its labels index `classes`.

    With no classes it predicts a number, which is `output * target_scale + target_mean`.
    """

    features: tuple[str, ...]
    classes: tuple[str, ...]
    mean: Floats
    scale: Floats
    activation: str
    output: str
    target: str = ""
    target_mean: float = 0.0
    target_scale: float = 1.0

    def answers(self, outputs: Floats) -> Floats:
        """Each row's label or number, from the model's outputs or from `Y`."""
        if self.classes:
            return labels(outputs)
        return outputs[:, 0].astype(np.float64) * self.target_scale + self.target_mean


def metadata_of(dataset: Dataset | None, case: Case) -> Metadata:
    model, layers = model_of(case.arguments), layers_of(case.arguments["params"])
    functions = model.activation, model.output
    if dataset:
        own = Metadata(dataset.columns, dataset.classes, dataset.mean, dataset.scale, *functions)
        units = dataset.target_mean, dataset.target_scale
        return replace(own, target=dataset.target, target_mean=units[0], target_scale=units[1])
    features = tuple(f"x{number + 1}" for number in range(layers[0]))
    classes = tuple(map(str, range(max(2, layers[-1]))))
    return Metadata(features, classes, np.zeros(layers[0]), np.ones(layers[0]), *functions)


def class_sizes(Y: Floats, metadata: Metadata) -> str:
    """Each class with its rows, which shows up a misspelt label or a row of totals."""
    sizes = np.bincount(labels(Y), minlength=len(metadata.classes))
    return ", ".join(f"{name} ({n:,})" for name, n in zip(metadata.classes, sizes, strict=True))
