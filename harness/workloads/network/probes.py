"""Probe cases: every term large, every shape awkward, and fresh data on each run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise, product
from typing import TypeAlias

import numpy as np

from harness.spec import Arguments, Case
from harness.trees import map_arrays
from harness.workloads.network import data
from harness.workloads.network.problems import make_case, shape_label, step_flops

Layers: TypeAlias = tuple[int, ...]
Twist: TypeAlias = Callable[[Arguments, np.random.Generator], None]

_MOST_FLOPS_AS_ALTERNATIVE = 1e9


def _saturated_units(case: Arguments, rng: np.random.Generator) -> None:
    """Every size of input to the first layer's units, from ordinary to overflowing `exp`."""
    case["X"] *= np.geomspace(1, 2000, len(case["X"]))[:, None]
    case["lr"] /= 100


def _large_inputs(case: Arguments, rng: np.random.Generator) -> None:
    case["X"] *= 5


def _large_logits(case: Arguments, rng: np.random.Generator) -> None:
    """Rows near +1000 and rows near -1000 in one batch, each with close logits."""
    sign = np.resize([1.0, -1.0], len(case["X"]))
    case["X"][:, 0] = sign
    for W, _ in case["params"][:-1]:
        W[0, 0] = 15
    case["params"][-1][0][0] += 1000


def _confident_outputs(case: Arguments, rng: np.random.Generator) -> None:
    """Logits tens and hundreds apart, often for the wrong class."""
    case["params"][-1][0][...] *= 60


def _large_gradients(case: Arguments, rng: np.random.Generator) -> None:
    case["X"] *= 1e5
    case["params"][0][0][...] /= 1e5


def _tiny_values(case: Arguments, rng: np.random.Generator) -> None:
    case["X"] *= 1e-10
    case["params"][0][0][...] *= 1e-10


def _zeros(case: Arguments, rng: np.random.Generator) -> None:
    case["X"][rng.random(case["X"].shape) < 0.4] = 0
    case["X"][0] = 0
    case["X"][-1] = case["X"][-2]
    for W, b in case["params"]:
        W[rng.random(W.shape) < 0.4] = 0
        b[...] = 0


def _one_class(case: Arguments, rng: np.random.Generator) -> None:
    case["Y"][...] = case["Y"][0]


def _no_penalty(case: Arguments, rng: np.random.Generator) -> None:
    case["reg"] = 0.0


def _strong_settings(case: Arguments, rng: np.random.Generator) -> None:
    case["lr"], case["reg"] = rng.uniform(5, 20), rng.uniform(20, 50)


def _faint_settings(case: Arguments, rng: np.random.Generator) -> None:
    """A small rate and penalty, on biases small enough to show the update."""
    case["lr"], case["reg"] = rng.uniform(1e-5, 1e-4), rng.uniform(1e-3, 1e-2)
    for _, b in case["params"]:
        b[...] = 0


def _slow_descent(case: Arguments, rng: np.random.Generator) -> None:
    """Stable, and still moving after thousands of steps."""
    case["lr"] /= 100


def _marked_rows(case: Arguments, rng: np.random.Generator) -> None:
    """One row in a long sum is lost in the rounding, so give some rows a feature to themselves."""
    X, W = case["X"], case["params"][0][0]
    rows = len(X)
    groups = [[rows - 1], [0], list(rng.choice(rows, 64, replace=False))]
    for column, marked in zip(range(X.shape[1] - 1), groups, strict=False):
        X[:, column] = 0
        X[marked, column] = rows / len(marked)
        W[column] *= len(marked) / rows


@dataclass(frozen=True)
class Probe:
    rows: int
    layers: Layers
    steps: tuple[int, ...] = (1,)
    twist: Twist | None = None
    times: int = 1
    """How many cases of this shape to make, one after another, each with other data."""


PROBES = [
    Probe(1, (2, 3, 2), (0, 1, 2)),
    Probe(2, (1, 1, 2)),
    Probe(3, (2, 2), (3,)),
    Probe(4, (4, 4, 4, 4), (2,)),
    Probe(5, (2, 4, 2), (0, 5), times=2),
    Probe(7, (3, 5, 4), (1, 12)),
    Probe(11, (3, 5, 4), twist=_no_penalty),
    Probe(11, (3, 5, 4), twist=_strong_settings),
    Probe(11, (3, 5, 4), (3,), _faint_settings),
    Probe(11, (3, 5, 4), twist=_one_class),
    Probe(11, (3, 5, 4), twist=_zeros),
    Probe(11, (3, 5, 4), twist=_large_gradients),
    Probe(13, (3, 3), twist=_tiny_values),
    Probe(13, (4, 3, 5, 3), (3,)),
    Probe(14, (3, 3), twist=_large_logits),
    Probe(14, (2, 4, 2), twist=_large_logits),
    Probe(9, (3, 4, 3, 5, 2, 4, 3, 3), (2,)),
    Probe(6, (2, 3, 2), (37, 130), _slow_descent),
    Probe(3, (2, 2), (2100,), _slow_descent),
    Probe(37, (3, 5, 4), twist=_saturated_units),
    Probe(37, (2, 4, 2), twist=_confident_outputs),
    Probe(37, (3, 5, 4), twist=_confident_outputs),
    Probe(61, (5, 7, 3), twist=_large_inputs),
    Probe(64, (8, 16, 8), (2,)),
    Probe(19, (17, 33, 11), (2,)),
    Probe(5, (3, 7, 300)),
    Probe(5, (3, 601, 2)),
    Probe(5, (1031, 3, 2)),
    Probe(3, (70, 131, 67, 19)),
    Probe(263, (2, 4, 2), (4,), times=2),
    Probe(131, (37, 41, 5)),
    Probe(1109, (4, 5, 3), (2,)),
    Probe(4096, (2, 4, 2)),
    Probe(5003, (4, 3, 3), twist=_marked_rows),
    Probe(140_009, (4, 2, 2), twist=_marked_rows),
]


def probe_cases(
    rng: np.random.Generator, dtype: str, logistic: bool, timed: Layers
) -> Iterator[Case]:
    """Every probe for each function. `timed` is the shape of last resort for a limited plugin."""
    # A few shapes differ from run to run, so that no fixed list bounds what is found.
    drawn = [
        Probe(int(rng.integers(2, 200)), tuple(map(int, rng.integers(2, 24, depth))), (2,))
        for depth in (2, 3, 4)
    ]
    for probe in PROBES + drawn:
        layers = (probe.layers[0], 1) if logistic else probe.layers
        calls = [("train_step", 1), ("predict", 1), *(("train", steps) for steps in probe.steps)]
        for function, steps in calls:
            for _ in range(probe.times):
                build = partial(_case, probe, function, steps, dtype, int(rng.integers(2**63)))
                others = partial(map, build, _other_shapes(probe, layers, timed))
                yield replace(build(layers), alternatives=others)


def _other_shapes(probe: Probe, layers: Layers, timed: Layers) -> list[Layers]:
    hidden = layers[1:-1]
    shapes = [
        (inputs, *middle, outputs)
        for inputs, middle, outputs in product(
            [layers[0], timed[0]],
            [hidden, hidden[:1] or (3,), (), (*hidden, 3)[:2], timed[1:-1]],
            [layers[-1], 2, timed[-1]],
        )
    ]
    if layers[-1] == 1:
        shapes = [timed]
    return [
        shape
        for shape in dict.fromkeys(shapes)
        if step_flops("train", probe.rows, shape) * max(probe.steps) <= _MOST_FLOPS_AS_ALTERNATIVE
    ]


def _case(probe: Probe, function: str, steps: int, dtype: str, seed: int, layers: Layers) -> Case:
    rng = np.random.default_rng(seed)
    classes = rng.integers(max(2, layers[-1]), size=probe.rows)
    arguments: Arguments = {
        "params": [
            (rng.standard_normal((inputs, outputs)) / inputs**0.5, rng.normal(0, 0.5, outputs))
            for inputs, outputs in pairwise(layers)
        ],
        "X": rng.standard_normal((probe.rows, layers[0])),
        "Y": data.targets(classes, layers[-1], "float64"),
        "lr": rng.uniform(0.55, 0.9) / max(1, steps / 2) ** 0.5,
        "reg": rng.uniform(0.3, 0.45),
        "steps": steps,
    }
    if probe.twist:
        probe.twist(arguments, rng)
    rounded = {
        name: map_arrays(lambda array: array.astype(dtype), value)
        for name, value in arguments.items()
    }
    case = make_case(function, rounded, shape_label(probe.rows, layers), layers)
    stress = probe.twist.__name__.replace("_", " ").strip() if probe.twist else ""
    return replace(case, stress=stress)
