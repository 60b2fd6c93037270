"""Data and initial weights. All of it is seeded, and none is downloaded."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from harness.trees import Floats
from harness.workloads.network.reference import Params, labels


def moons(rows: int, seed: int = 6) -> tuple[Floats, Floats]:
    """Equal to scikit-learn's `make_moons(rows, noise=0.2)`."""
    state = np.random.RandomState(seed)
    upper, lower = np.linspace(0, np.pi, rows // 2), np.linspace(0, np.pi, rows - rows // 2)
    x = np.concatenate([np.cos(upper), 1 - np.cos(lower)])
    y = np.concatenate([np.sin(upper), 1 - np.sin(lower) - 0.5])
    order = state.permutation(rows)
    points = np.column_stack([x, y])[order] + state.normal(scale=0.2, size=(rows, 2))
    return points, (order >= len(upper)).astype(np.intp)


def digits(rows: int) -> tuple[Floats, Floats]:
    features, classes = _shipped("digits")
    return features[:rows] / 16, classes[:rows]


def cancer(rows: int) -> tuple[Floats, Floats]:
    features, classes = _shipped("cancer")
    return ((features - features.mean(axis=0)) / features.std(axis=0))[:rows], classes[:rows]


def _shipped(name: str) -> tuple[Floats, Floats]:
    with np.load(Path(__file__).with_name("datasets") / f"{name}.npz") as file:
        return file["features"], file["classes"]


def generated(rows: int, inputs: int, outputs: int) -> tuple[Floats, Floats]:
    """Normal features, labelled by a random linear model, so that there is something to learn."""
    rng = np.random.default_rng(0)
    teacher = rng.standard_normal((inputs, outputs), dtype=np.float32)
    features = rng.standard_normal((rows, inputs), dtype=np.float32)
    return features, labels(features @ teacher + 0.5)


def targets(classes: Floats, outputs: int, dtype: str) -> Floats:
    """`Y`: one-hot, or one column of 0 and 1 for a single output."""
    columns = np.arange(outputs) if outputs > 1 else np.array([1])
    return np.asarray(classes[:, None] == columns, dtype=dtype)


def initial_params(
    layers: tuple[int, ...], dtype: str, scaled: bool = True, seed: int | None = 0
) -> Params:
    state = np.random.RandomState(seed)
    return [
        (
            (state.randn(inputs, outputs) / (np.sqrt(inputs) if scaled else 1)).astype(dtype),
            np.zeros(outputs, dtype),
        )
        for inputs, outputs in pairwise(layers)
    ]
