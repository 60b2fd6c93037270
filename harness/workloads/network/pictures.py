"""Each plugin's loss curve and decision boundary, as data for a report."""

import math
from collections.abc import Mapping
from time import monotonic

import numpy as np

from harness.results.records import Curve, Pictures, Regions
from harness.spec import Case, Runner
from harness.trees import Floats
from harness.workloads.network.descent import Checkpoint, descend, loss
from harness.workloads.network.model import model_of
from harness.workloads.network.problems import make_case
from harness.workloads.network.reference import Params, labels, layers_of

_TITLE = "Do they learn the same thing?"
_SECONDS_EACH = 2.0
_CURVE_POINTS = 20
_GRID = (120, 90)
_MARGIN = 0.5
_MOST_POINTS = 400
# The user's data is standardised, and its own extremes would give single rows away.
_PRIVATE_EXTENT = [-3.5, 3.5, -3.5, 3.5]


def illustrate(case: Case, runners: Mapping[str, Runner], private: bool) -> Pictures:
    """`private` keeps the rows of the data out of it."""
    curves, reached = {}, {}
    for name, run in runners.items():
        curves[name], reached[name] = _train(case, run)
    X, layers = case.arguments["X"], layers_of(case.arguments["params"])
    trained = {name: checkpoint for name, checkpoint in reached.items() if checkpoint}
    if layers[0] != 2 or layers[-1] > 10 or not trained or not has_classes(case):
        return Pictures(_TITLE, "Loss", curves)

    extent = _PRIVATE_EXTENT if private else extent_of(X)
    leader = max(trained, key=lambda name: trained[name].steps)
    regions = {}
    for name, run in runners.items():
        own = name in trained and trained[name].steps == trained[leader].steps
        remark = "" if own else f"Too slow to train: it used the weights of {leader}."
        if own and trained[name].steps < case.steps:
            remark = f"After {trained[name].steps:,} of {case.steps:,} steps."
        params = trained[name if own else leader].params
        if (grid := labels_over(extent, _GRID, run, params, case)) is not None:
            regions[name] = Regions(["".join(map(str, row)) for row in grid], remark)
    shown = slice(0, 0 if private else len(X), math.ceil(len(X) / _MOST_POINTS))
    points = np.column_stack([X[shown], labels(case.arguments["Y"][shown])]).round(3).tolist()
    return Pictures(_TITLE, "Loss", curves, "decision boundary", regions, extent, points)


def extent_of(X: Floats) -> list[float]:
    """The left, right, bottom and top of a plane that holds two features."""
    low, high = X.min(axis=0) - _MARGIN, X.max(axis=0) + _MARGIN
    return [float(edge[axis]) for axis in (0, 1) for edge in (low, high)]


def labels_over(
    extent: list[float], shape: tuple[int, int], run: Runner, params: Params, training: Case
) -> Floats | None:
    """The predicted label at each point of a grid, so many across and up, the lowest row first."""
    axes = [np.linspace(extent[2 * axis], extent[2 * axis + 1], shape[axis]) for axis in (0, 1)]
    found = predict(run, params, np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2), training)
    return None if found is None else labels(found).reshape(shape[::-1])


def has_classes(case: Case) -> bool:
    """Whether its outputs stand for classes, and not for numbers."""
    if "Y" not in case.arguments:
        return model_of(case.arguments).output in ("softmax", "sigmoid")
    return "output" not in case.arguments or bool(np.isin(case.arguments["Y"], (0, 1)).all())


def predict(run: Runner, params: Params, X: Floats, training: Case) -> Floats | None:
    """With the settings of the `training` case."""
    given = training.arguments | {"params": params, "X": np.ascontiguousarray(X, training.dtype)}
    case = make_case("predict", given, "its own trained weights", layers_of(params))
    answer = run(case, np.empty((len(X), len(params[-1][1]))))
    return answer[0] if answer else None


def _train(case: Case, run: Runner) -> tuple[Curve, Checkpoint | None]:
    """The curve as far as time allows, at the same steps for every plugin, and its last point."""
    points, last = {0: loss(case, case.arguments["params"])}, None
    deadline = monotonic() + _SECONDS_EACH
    for checkpoint in descend(run, case, math.ceil(case.steps / _CURVE_POINTS), _SECONDS_EACH / 8):
        if not checkpoint.finite:
            break
        last = checkpoint
        if checkpoint.loss is not None:
            points[checkpoint.steps] = checkpoint.loss
        if monotonic() > deadline:
            break
    return Curve(list(points), list(points.values())), last
