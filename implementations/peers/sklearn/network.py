"""The forward pass and backpropagation that scikit-learn's `MLPClassifier.fit` runs.

They are called directly, although private: `fit` takes no starting weights, and gives two classes
one sigmoid where `mlp` has a softmax.
"""

from typing import Any, TypeAlias

from numpy.typing import NDArray
from sklearn.neural_network import MLPClassifier

Array: TypeAlias = NDArray[Any]
Params: TypeAlias = list[tuple[Array, Array]]


def classifier(params: Params, reg: float = 0.0) -> Any:
    model = MLPClassifier(activation="tanh", alpha=reg)
    model.coefs_, model.intercepts_ = map(list, zip(*params, strict=True))
    model.n_layers_ = len(params) + 1
    model.out_activation_ = "logistic" if len(params[-1][1]) == 1 else "softmax"
    # This picks only the loss that is reported, not the gradient. Nothing reads it: make it cheap.
    model.loss = "squared_error"
    return model


def train(params: Params, X: Array, Y: Array, lr: float, reg: float, steps: int) -> Params:
    model = classifier(params, reg)
    activations = [X, *[None] * len(params)]
    deltas, dWs, dbs = ([None] * len(params) for _ in range(3))
    for _ in range(steps):
        _, weights, biases = model._backprop(X, Y, None, activations, deltas, dWs, dbs)
        for (W, b), dW, db in zip(params, weights, biases, strict=True):
            W -= lr * dW
            b -= lr * db
    return params


def train_step(params: Params, X: Array, Y: Array, lr: float, reg: float) -> Params:
    return train(params, X, Y, lr, reg, 1)


def predict(params: Params, X: Array) -> Array:
    probabilities: Array = classifier(params)._forward_pass_fast(X, check_input=False)
    return probabilities
