"""The `.npz` of `harness train --save`, and `harness.load_model`, which opens it."""

import io
import os
from dataclasses import dataclass, fields
from itertools import count, takewhile
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile

from harness.errors import UsageError
from harness.loading import load
from harness.paths import expanded
from harness.training.metadata import Metadata
from harness.trees import Floats, leaves
from harness.workloads.network.functions import parameter_name
from harness.workloads.network.model import model_of
from harness.workloads.network.reference import Params


@dataclass(frozen=True, eq=False)
class SavedModel(Metadata):
    params: Params = ()  # type: ignore[assignment]
    impl: str | os.PathLike[str] = "numpy"

    def outputs(self, values: Any) -> Floats:
        """Of the last layer. `values` are rows in the file's own units, or a table by name."""
        if hasattr(values, "columns"):
            if missing := [name for name in self.features if name not in values.columns]:
                raise UsageError(f"The table has no column {missing[0]!r}.")
            values = values[list(self.features)]
        rows = np.asarray(values, np.float64)
        if rows.ndim != 2 or rows.shape[1] != len(self.features):
            raise UsageError(f"It takes rows of {len(self.features)} values, not {rows.shape}.")
        X = ((rows - self.mean) / self.scale).astype(self.params[0][0].dtype)
        plugin = load(self.impl, "mlp", activation=self.activation, output=self.output)
        return np.asarray(plugin.predict(self.params, X))

    def predict(self, values: Any) -> Floats:
        """Each row's class by name, or its number in the target's own units."""
        answers = self.answers(self.outputs(values))
        return np.array(self.classes)[answers] if self.classes else answers


def model_file(params: Params, metadata: Metadata) -> bytes:
    """An `.npz` of W1, b1, W2, ... and the metadata's fields. It loads without pickle."""
    contents: dict[str, Any] = {parameter_name(at): array for at, array in leaves(params)}
    buffer = io.BytesIO()
    np.savez(buffer, **contents, **vars(metadata))
    return buffer.getvalue()


def load_model(file: str | os.PathLike[str], impl: str | os.PathLike[str] = "numpy") -> SavedModel:
    """A model that `harness train --save` wrote, to be run by the plugin `impl`."""
    try:
        with expanded(os.fspath(file)).open("rb") as stream, NpzFile(stream) as saved:
            layers = takewhile(lambda n: n == 1 or f"W{n}" in saved, count(1))
            params = [(saved[f"W{n}"], saved[f"b{n}"]) for n in layers]
            found = {f.name: saved[f.name].tolist() for f in fields(Metadata) if f.name in saved}
        # The first files had no settings, and so have the defaults.
        model = model_of(found | {"params": params})
        found |= {"activation": model.activation, "output": model.output}
        found |= {name: tuple(found[name]) for name in ("features", "classes")}
        found |= {name: np.array(found[name]) for name in ("mean", "scale")}
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from None
    except (BadZipFile, KeyError, TypeError, ValueError):
        raise UsageError(f"{file} is not a whole model from harness train --save.") from None
    return SavedModel(**found, params=params, impl=impl)
