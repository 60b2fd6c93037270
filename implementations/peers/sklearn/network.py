"""The forward pass, backpropagation and optimisers that scikit-learn's `MLPClassifier.fit` runs.

They are called directly, although private: `fit` takes no starting weights, and gives two classes
one sigmoid where `mlp` has a softmax.
"""

import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

from numpy.typing import NDArray
from sklearn.neural_network import MLPClassifier
from sklearn.neural_network._stochastic_optimizers import AdamOptimizer, SGDOptimizer

from ..settings import BETA1, BETA2, EPSILON, MOMENTUM, Model, batches, model_of, take_steps

Array: TypeAlias = NDArray[Any]
Params: TypeAlias = list[tuple[Array, Array]]

NAMES = {"sigmoid": "logistic", "linear": "identity"}
# At a rate of 1, as the momentum would otherwise remember the rates of earlier calls.
OPTIMIZERS: dict[str, Callable[[list[Array]], Any]] = {
    "sgd": lambda arrays: None,
    "momentum": lambda arrays: SGDOptimizer(arrays, 1.0, momentum=MOMENTUM, nesterov=False),
    "adam": lambda arrays: AdamOptimizer(arrays, 1.0, BETA1, BETA2, EPSILON),
}
# Sample weights came in version 1.7.
TAKES_WEIGHTS = "sample_weight" in inspect.signature(MLPClassifier._backprop).parameters
NO_WEIGHTS = {"sample_weight": None} if TAKES_WEIGHTS else {}


def supports(output: str | None = None, loss: str | None = None) -> bool:
    """scikit-learn has the squared loss only with a linear output."""
    return output == "linear" or (output != "tanh" and loss != "squared")


def estimator(params: Params, model: Model, reg: float = 0.0) -> Any:
    mlp = MLPClassifier(activation=NAMES.get(model.activation, model.activation), alpha=reg)
    mlp.coefs_, mlp.intercepts_ = map(list, zip(*params, strict=True))
    mlp.n_layers_ = len(params) + 1
    mlp.out_activation_ = NAMES.get(model.output, model.output)
    # This picks only the loss that is reported, not the gradient. Nothing reads it: make it cheap.
    mlp.loss = "squared_error"
    return mlp


def train(
    params: Params,
    X: Array,
    Y: Array,
    lr: float,
    reg: float,
    steps: int,
    activation: str = "tanh",
    output: str | None = None,
    loss: str | None = None,
    batch: int | None = None,
    optimizer: str = "sgd",
    state: dict[str, Any] | None = None,
) -> Params:
    if not supports(output, loss):
        raise ValueError(supports.__doc__)
    mlp = estimator(params, model_of(params, activation, output, loss), reg)
    arrays = mlp.coefs_ + mlp.intercepts_
    state = {} if state is None else state
    if "solver" not in state:
        state["solver"] = OPTIMIZERS[optimizer](arrays)
    solver, parts = state["solver"], batches(X, batch)
    activations = [X, *[None] * len(params)]
    buffers = {name: [None] * len(params) for name in ("deltas", "coef_grads", "intercept_grads")}
    for step in take_steps(state, steps):
        part = parts[step % len(parts)]
        activations[0] = X[part]
        _, dWs, dbs = mlp._backprop(
            X[part], Y[part], activations=activations, **buffers, **NO_WEIGHTS
        )
        rate, directions = (lr, solver._get_updates(dWs + dbs)) if solver else (-lr, dWs + dbs)
        for array, direction in zip(arrays, directions, strict=True):
            array += rate * direction
    return params


def train_step(
    params: Params,
    X: Array,
    Y: Array,
    lr: float,
    reg: float,
    activation: str = "tanh",
    output: str | None = None,
    loss: str | None = None,
    optimizer: str = "sgd",
    state: dict[str, Any] | None = None,
) -> Params:
    return train(params, X, Y, lr, reg, 1, activation, output, loss, None, optimizer, state)


def predict(params: Params, X: Array, activation: str = "tanh", output: str | None = None) -> Array:
    mlp = estimator(params, model_of(params, activation, output))
    outputs: Array = mlp._forward_pass_fast(X, check_input=False)
    return outputs
