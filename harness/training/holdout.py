"""The rows to train on, in their order, and the rows to keep out of training."""

from dataclasses import dataclass, replace

import numpy as np

from harness.errors import UsageError
from harness.spec import Case
from harness.training.metadata import Metadata
from harness.trees import Floats
from harness.workloads.network.reference import labels
from harness.workloads.network.settings import NetworkSettings

_SEED = 0


@dataclass(frozen=True, eq=False)
class Split:
    training: Case
    metadata: Metadata
    held_out: tuple[Floats, Floats] | None = None
    """Their `X` and `Y`."""


def split(case: Case, metadata: Metadata, settings: NetworkSettings) -> Split:
    if not (settings.holdout or settings.shuffle):
        return Split(case, metadata)
    X, Y = case.arguments["X"], case.arguments["Y"]
    order = np.random.default_rng(_SEED).permutation(len(X))
    is_held = np.zeros(len(X), bool)
    if settings.holdout:
        is_held[_held_rows(order, Y, metadata, settings.holdout)] = True
    kept = order[~is_held[order]] if settings.shuffle else np.flatnonzero(~is_held)
    if settings.data and settings.holdout:
        X, Y, metadata = _standardised_on(kept, X, Y, metadata)
    training = case.with_arguments({"X": X[kept], "Y": Y[kept]})
    return Split(training, metadata, (X[is_held], Y[is_held]) if settings.holdout else None)


def is_sorted_by_class(case: Case, metadata: Metadata) -> bool:
    """Then a batch has one class only, and pulls the model towards that."""
    classes = labels(case.arguments["Y"])
    batched = case.arguments.get("batch", len(classes)) < len(classes)
    return batched and int(np.count_nonzero(np.diff(classes))) < len(metadata.classes)


def _held_rows(order: Floats, Y: Floats, metadata: Metadata, share: float) -> Floats:
    """Evenly spaced along the classes, so that each gives its share."""
    count = round(share * len(order))
    if not 0 < count < len(order):
        raise UsageError(
            f"--holdout {share * 100:g}% of {len(order):,} rows leaves none "
            + ("to train on." if count else "to report on.")
        )
    if metadata.classes:
        order = order[np.argsort(labels(Y[order]), kind="stable")]
    places = (np.arange(count) + 0.5) * len(order) / count
    return order.take(places.astype(int))


def _standardised_on(
    rows: Floats, X: Floats, Y: Floats, metadata: Metadata
) -> tuple[Floats, Floats, Metadata]:
    """Afresh, so that the model learns nothing from the held-out rows."""
    X, mean, scale = _standardised(X, rows)
    metadata = replace(
        metadata, mean=metadata.mean + mean * metadata.scale, scale=metadata.scale * scale
    )
    if metadata.output == "linear" and not metadata.classes:
        Y, (mean,), (scale,) = _standardised(Y, rows)
        metadata = replace(
            metadata,
            target_mean=metadata.target_mean + mean * metadata.target_scale,
            target_scale=metadata.target_scale * scale,
        )
    return X, Y, metadata


def _standardised(values: Floats, rows: Floats) -> tuple[Floats, Floats, Floats]:
    own = values[rows]
    mean = own.mean(axis=0, dtype=np.float64)
    scale = np.where(np.ptp(own, axis=0) > 0, own.std(axis=0, dtype=np.float64), 1.0)
    return ((values - mean) / scale).astype(values.dtype), mean, scale
