"""The functions of a network plugin, and the arguments that they may assume."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from harness.errors import UsageError
from harness.spec import STATE, Arguments, Function, Traits
from harness.trees import Floats, Position
from harness.workloads.arguments import float_array
from harness.workloads.network.model import RANGES, Model
from harness.workloads.network.reference import Params


def parameter_name(position: Position) -> str:
    if len(position) == 2:
        return f"{'Wb'[position[1]]}{position[0] + 1}"
    return f"layer {position[0] + 1}" if position else "the result"


_TRAINING: dict[str, Any] = {
    "returns": "the new params, a list of (W, b) pairs",
    "depth": 2,
    "overwrites": ("params", "other_params"),
    "prepared": ("X", "Y"),
    "fed_back": "params",
    "array_name": parameter_name,
}

FUNCTIONS = {
    "train_step": Function(
        ("params", "X", "Y", "lr", "reg"),
        settings=(*(name for name in Model._fields if name != "batch"), STATE),
        **_TRAINING,
    ),
    "predict": Function(
        ("params", "X"),
        returns="an array of probabilities, or of other outputs, shaped like Y",
        settings=("activation", "output"),
    ),
    "train": Function(
        ("params", "X", "Y", "lr", "reg", "steps"),
        fallback="train_step",
        settings=(*Model._fields, STATE),
        **_TRAINING,
    ),
}


def traits(dtype: str, rows: int, layers: tuple[int, ...], model: Model) -> Traits:
    batch = min(rows, model.batch or rows)
    return {"dtype": dtype, "rows": rows, "layers": layers, **model._asdict(), "batch": batch}


def accept(arguments: Arguments, logistic: bool) -> Arguments:
    """Compiled code checks no bounds, so nothing ill-shaped may reach it."""
    X = _finite("X", float_array("X", arguments["X"], 2))
    if 0 in X.shape:
        raise UsageError(f"X needs at least one row and one column, but has shape {X.shape}.")
    params = _params(arguments["params"], X)
    outputs = len(params[-1][1])
    if logistic and (len(params) != 1 or outputs != 1):
        raise UsageError("logistic takes one (W, b) pair, with one output.")
    output = arguments.get("output", "sigmoid" if logistic else "softmax")
    if output == "softmax" and outputs < 2:
        raise UsageError(
            "A softmax needs at least 2 classes; for one output load 'logistic', or choose "
            "another `output`."
        )
    accepted = arguments | {"params": params, "X": X}
    if "Y" in arguments:
        Y = accepted["Y"] = _finite("Y", float_array("Y", arguments["Y"], 2, X.dtype))
        if Y.shape != (len(X), outputs):
            raise UsageError(f"Y must have shape {(len(X), outputs)}, but has shape {Y.shape}.")
        _require_in_range(Y, output)
        for name in ("lr", "reg"):
            value = arguments[name]
            if not (isinstance(value, float | Real) and math.isfinite(value)):
                raise UsageError(f"{name} must be a finite number, not {value!r}.")
            accepted[name] = float(value)
    if "steps" in arguments:
        steps = arguments["steps"]
        if not (isinstance(steps, Integral) and 0 <= int(steps) < 2**63):
            raise UsageError(f"steps must be a whole number, 0 or more, not {steps!r}.")
        accepted["steps"] = int(steps)
    return accepted


def _require_in_range(Y: Floats, output: str) -> None:
    if output not in RANGES:
        return
    low, high = RANGES[output]
    if Y.min() < low or Y.max() > high:
        row, column = np.argwhere(np.clip(Y, low, high) != Y)[0]
        raise UsageError(
            f"A {output} output lies from {low} to {high}, and so must Y, but row {row} has "
            f"{Y[row, column]:g}."
        )


def _params(given: Any, X: Floats) -> Params:
    try:
        pairs = [(W, b) for W, b in given]
    except (TypeError, ValueError):
        pairs = []
    if not pairs:
        raise UsageError("params must be a list of (W, b) pairs.")
    params, inputs = [], X.shape[1]
    for layer, pair in enumerate(pairs, 1):
        W = float_array(f"W{layer}", pair[0], 2, X.dtype)
        b = float_array(f"b{layer}", pair[1], 1, X.dtype)
        if W.shape != (inputs, len(b)) or not len(b):
            raise UsageError(
                f"Layer {layer} gets {inputs} inputs, so W{layer} must be ({inputs}, n) and "
                f"b{layer} (n,), but they are {W.shape} and {b.shape}."
            )
        params.append((W, b))
        inputs = len(b)
    return params


def _finite(name: str, array: Floats) -> Floats:
    # A sum is the quickest scan, but may overflow. BLAS would hang in a child forked meanwhile.
    if not math.isfinite(np.einsum("ij->", array)) and not np.isfinite(array).all():
        row = np.argwhere(~np.isfinite(array))[0, 0]
        raise UsageError(f"{name} has NaN or infinity, first in row {row}.")
    return array
