"""What a model's inputs and outputs mean, and the file that keeps that beside the weights."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.trees import Floats, leaves
from harness.workloads.network.dataset import Dataset
from harness.workloads.network.functions import parameter_name
from harness.workloads.network.reference import Params, labels


@dataclass(frozen=True, eq=False)
class Metadata:
    """The model takes `(values - mean) / scale`, and its labels index `classes`."""

    features: tuple[str, ...]
    classes: tuple[str, ...]
    mean: Floats
    scale: Floats


def metadata_of(dataset: Dataset | None, layers: tuple[int, ...]) -> Metadata:
    if dataset:
        return Metadata(dataset.columns, dataset.classes, dataset.mean, dataset.scale)
    features = tuple(f"x{number + 1}" for number in range(layers[0]))
    classes = tuple(map(str, range(max(2, layers[-1]))))
    return Metadata(features, classes, np.zeros(layers[0]), np.ones(layers[0]))


def class_sizes(Y: Floats, metadata: Metadata) -> str:
    """Each class with its rows, which shows up a misspelt label or a row of totals."""
    sizes = np.bincount(labels(Y), minlength=len(metadata.classes))
    return ", ".join(f"{name} ({n:,})" for name, n in zip(metadata.classes, sizes, strict=True))


def model_file(params: Params, metadata: Metadata) -> bytes:
    """An `.npz` of W1, b1, W2, ... and the metadata's fields. It loads without pickle."""
    contents: dict[str, Any] = {parameter_name(at): array for at, array in leaves(params)}
    buffer = io.BytesIO()
    np.savez(buffer, **contents, **vars(metadata))
    return buffer.getvalue()
