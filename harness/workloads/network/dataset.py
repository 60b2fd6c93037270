"""A user's own data."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness.paths import shown
from harness.trees import Floats


@dataclass(frozen=True, eq=False)
class Dataset:
    path: Path
    features: Floats
    """`(values - mean) / scale`, with a column for each of `columns`."""
    labels: Floats
    """Each row's index into `classes`, or with no classes its target, scaled as a feature is."""
    classes: tuple[str, ...]
    columns: tuple[str, ...]
    mean: Floats
    scale: Floats
    notes: tuple[str, ...] = ()
    """What the user should know of the columns that were taken or left out."""
    target: str = ""
    target_mean: float = 0.0
    target_scale: float = 1.0

    @property
    def name(self) -> str:
        return self.path.name

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(self.features.data)
        digest.update(self.labels.data)
        return digest.hexdigest()[:16]

    def __str__(self) -> str:
        return shown(self.path)
