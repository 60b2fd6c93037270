"""Ways to make an ordinary probe extreme. Each edits the arguments, and its name is shown."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.random import Generator

from harness.spec import Arguments
from harness.trees import arrays
from harness.workloads.network import data
from harness.workloads.network.model import model_of
from harness.workloads.network.reference import Network, labels

Stress: TypeAlias = Callable[[Arguments, Generator], None]


def stable_share(case: Arguments) -> float:
    """The share of plain descent's rate at which a run with these settings is as steady."""
    model, steps = model_of(case), case["steps"]
    if model.optimizer == "adam":
        return 0.15
    share = 1.0
    if steps > 1 and (model.activation == "relu" or model.output == "linear"):
        share = 2 / max(4, *(len(W) for W, _ in case["params"]))  # Nothing bounds the gradient.
    return share / min(10, max(1, steps / 3)) if model.optimizer == "momentum" else share


def saturated_units(case: Arguments, rng: Generator) -> None:
    """Every size of input to the first layer's units, from ordinary to overflowing `exp`."""
    case["X"] *= np.geomspace(1, 2000, len(case["X"]))[:, None]
    case["lr"] /= 100


def widely_spread_inputs(case: Arguments, rng: Generator) -> None:
    case["X"] *= 5


def large_logits(case: Arguments, rng: Generator) -> None:
    """Rows near +1000 and rows near -1000 in one batch, each with close logits."""
    case["X"][:, 0] = np.resize([1.0, -1.0], len(case["X"]))
    for W, _ in case["params"][:-1]:
        W[0, 0] = 15
    case["params"][-1][0][0] += 1000


def very_negative_logits(case: Arguments, rng: Generator) -> None:
    case["params"][-1][1][...] -= 1000


def distant_logits(case: Arguments, rng: Generator) -> None:
    """Tens apart, often in favour of the wrong class."""
    case["params"][-1][0][...] *= 60


def very_distant_logits(case: Arguments, rng: Generator) -> None:
    case["params"][-1][0][...] *= 2000


def large_gradients(case: Arguments, rng: Generator) -> None:
    case["X"] *= 1e5
    case["params"][0][0][...] /= 1e5


def tiny_values(case: Arguments, rng: Generator) -> None:
    case["X"] *= 1e-10
    case["params"][0][0][...] *= 1e-10


def zeros_and_repeated_rows(case: Arguments, rng: Generator) -> None:
    case["X"][rng.random(case["X"].shape) < 0.4] = 0
    case["X"][0] = 0
    case["X"][-1] = case["X"][len(case["X"]) // 2]
    for W, b in case["params"]:
        W[rng.random(W.shape) < 0.4] = 0
        b[...] = 0


def only_one_class(case: Arguments, rng: Generator) -> None:
    case["Y"][...] = case["Y"][0]


def every_label_already_right(case: Arguments, rng: Generator) -> None:
    predicted = labels(Network(model_of(case)).predict(case["params"], case["X"]))
    case["Y"] = data.targets(predicted, case["Y"].shape[1], "float64")
    case["lr"] = min(case["lr"], 2 / max(case["steps"], 1) * stable_share(case))


def a_loss_near_zero(case: Arguments, rng: Generator) -> None:
    only_one_class(case, rng)
    W, b = case["params"][-1]
    W *= 0.1
    b[...] = (2 * case["Y"][0] - 1) * (10 if len(b) > 1 else 20)
    case["lr"], case["reg"] = 1e7 * case["lr"], 0.0


def no_penalty(case: Arguments, rng: Generator) -> None:
    case["reg"] = 0.0


def a_small_reg(case: Arguments, rng: Generator) -> None:
    case["reg"] /= 1000


def a_zero_lr(case: Arguments, rng: Generator) -> None:
    case["lr"] = 0.0


def a_small_lr(case: Arguments, rng: Generator) -> None:
    """On biases small enough to show the update."""
    case["lr"] /= 1e5
    for _, b in case["params"]:
        b[...] = 0


def tiny_weights_and_lr(case: Arguments, rng: Generator) -> None:
    case["lr"] *= 1e-13
    for array in arrays(case["params"]):
        array *= 1e-13


def a_large_lr_and_reg(case: Arguments, rng: Generator) -> None:
    case["lr"], case["reg"] = rng.uniform(11, 20), rng.uniform(20, 50)


def many_small_steps(case: Arguments, rng: Generator) -> None:
    """Stable, and still moving at the end."""
    case["lr"] = rng.uniform(1, 2) / max(case["steps"], 50) * stable_share(case)


def gradients_near_adams_epsilon(case: Arguments, rng: Generator) -> None:
    """Only there does Adam's step depend on the gradient's size."""
    case["X"] *= np.geomspace(1e-7, 1e-4, case["X"].shape[1])
    case["reg"] *= 1e-7


def batches_of_unlike_scale(case: Arguments, rng: Generator) -> None:
    batches = np.arange(len(case["X"])) // case.get("batch", len(case["X"]))
    case["X"] *= np.resize([0.01, 2.0, 0.2], batches[-1] + 1)[batches, None]
    case["reg"] /= 30


def a_few_decisive_rows(case: Arguments, rng: Generator) -> None:
    """One row in a long sum is lost in the rounding, so give some rows a feature to themselves."""
    X, W = case["X"], case["params"][0][0]
    rows = len(X)
    groups = [[rows - 1], [0], list(rng.choice(rows, min(rows, 64), replace=False))]
    for column, marked in zip(range(X.shape[1] - 1), groups, strict=False):
        X[:, column] = 0
        X[marked, column] = rows / len(marked)
        W[column] *= len(marked) / rows
