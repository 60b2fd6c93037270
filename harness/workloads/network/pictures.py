"""Each plugin's loss curve and decision boundary, as data for a report."""

import math
import time
from collections.abc import Mapping

import numpy as np

from harness.results.records import Boundary, Curve, Pictures
from harness.spec import Case, Runner
from harness.trees import Floats, arrays
from harness.workloads.network.reference import Network, Params, labels, layers_of

_SECONDS_EACH = 2.0
_CURVE_POINTS = 20
_GRID = (120, 90)
_MARGIN = 0.5
_MOST_POINTS = 400


def illustrate(case: Case, runners: Mapping[str, Runner]) -> Pictures:
    pictures, trained = Pictures(), {}
    for name, run in runners.items():
        pictures.curves[name], trained[name] = _train(case, run)
    layers = layers_of(case.arguments["params"])
    baseline_weights = next(iter(trained.values()), None)
    if layers[0] != 2 or layers[-1] > 10:
        return pictures

    X = case.arguments["X"]
    low, high = X.min(axis=0) - _MARGIN, X.max(axis=0) + _MARGIN
    pictures.extent = [float(edge[axis]) for axis in (0, 1) for edge in (low, high)]
    shown = slice(None, None, math.ceil(len(X) / _MOST_POINTS))
    points = np.column_stack([X[shown], labels(case.arguments["Y"][shown])])
    pictures.points = points.round(3).tolist()
    axes = [np.linspace(low[axis], high[axis], _GRID[axis]) for axis in (0, 1)]
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2).astype(X.dtype)
    for name, run in runners.items():
        weights = trained[name] or baseline_weights
        if weights and (found := predicted_labels(run, weights, grid)) is not None:
            text = ["".join(map(str, row)) for row in found.reshape(_GRID[::-1])]
            pictures.boundaries[name] = Boundary(text, trained[name] is not None)
    return pictures


def predicted_labels(run: Runner, params: Params, X: Floats) -> Floats | None:
    probabilities, _ = run("predict", {"params": params, "X": X})
    return (
        labels(probabilities) if np.shape(probabilities) == (len(X), len(params[-1][1])) else None
    )


def _train(case: Case, run: Runner) -> tuple[Curve, Params | None]:
    """The curve as far as time allows, and the final weights if it got that far."""
    params, X, Y, _, reg, total = case.arguments.values()
    curve = Curve([0], [Network().loss(params, X, Y, reg)])
    deadline = time.monotonic() + _SECONDS_EACH
    done, stretch = 0, 1
    while done < total:
        params, seconds = run("train", case.arguments | {"params": params, "steps": stretch})
        if params is None or not all(np.isfinite(array).all() for array in arrays(params)):
            return curve, None
        with np.errstate(all="ignore"):
            loss = Network().loss(params, X, Y, reg)
        if not math.isfinite(loss):
            return curve, None
        done += stretch
        curve.steps.append(done)
        curve.losses.append(loss)
        affordable = int((deadline - time.monotonic()) * stretch / seconds)
        if done < total and affordable < 1:
            return curve, None
        stretch = min(4 * stretch, affordable, math.ceil(total / _CURVE_POINTS), total - done)
    return curve, params
