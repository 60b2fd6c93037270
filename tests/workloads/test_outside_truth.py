"""The reference, and `load`, against other libraries' own training loops."""

import numpy as np
import pytest

import harness
from harness.trees import arrays, copied
from harness.workloads.network.data import generated, initial_params, targets
from harness.workloads.network.model import Model
from harness.workloads.network.reference import Network, Run

X, CLASSES = generated(50, 4, 3)
X, Y = X.astype(np.float64), targets(CLASSES, 3, "float64")
START = initial_params((4, 6, 5, 3), "float64")
BATCHES = [slice(start, start + 16) for start in range(0, 50, 16)]
LR, REG = 0.05, 0.3


@pytest.mark.parametrize(
    "model",
    [
        Model("relu", "softmax", "cross-entropy", 16, "adam"),
        Model("relu", "linear", "squared", 16, "momentum"),
        Model("sigmoid", "sigmoid", "cross-entropy", 16, "momentum"),
        Model("tanh", "sigmoid", "squared", 16, "adam"),
        Model("sigmoid", "tanh", "squared", 16, "sgd"),
    ],
    ids=str,
)
def test_the_steps_are_those_of_torch_optim(model):
    torch = pytest.importorskip("torch")
    functional, optim = torch.nn.functional, torch.optim
    tensors = [torch.tensor(array, requires_grad=True) for array in arrays(START)]
    optimizer = {
        "sgd": optim.SGD(tensors, LR),
        "momentum": optim.SGD(tensors, LR, momentum=0.9),
        "adam": optim.Adam(tensors, LR),
    }[model.optimizer]
    for rows in (BATCHES * 3)[:10]:
        a, y = torch.tensor(X[rows]), torch.tensor(Y[rows])
        for W, b in zip(tensors[::2], tensors[1::2], strict=True):
            z = a @ W + b
            a = getattr(torch, model.activation)(z)
        if model.loss == "squared":
            outputs = z if model.output == "linear" else getattr(torch, model.output)(z)
            total = functional.mse_loss(outputs, y, reduction="sum") / 2
        elif model.output == "softmax":
            total = functional.cross_entropy(z, y, reduction="sum")
        else:
            total = functional.binary_cross_entropy_with_logits(z, y, reduction="sum")
        optimizer.zero_grad()
        ((total + REG / 2 * sum(W.square().sum() for W in tensors[::2])) / len(y)).backward()
        optimizer.step()
    for ours in (Network(model), harness.load("numpy", **model._asdict())):
        for got, want in zip(arrays(ours.train(START, X, Y, LR, REG, 10)), tensors, strict=True):
            assert got == pytest.approx(want.detach().numpy(), rel=1e-9, abs=1e-12)


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
@pytest.mark.parametrize(
    ("model", "theirs"),
    [
        (Model("relu", batch=16, optimizer="adam"), {}),
        (Model("tanh", batch=16), {"activation": "tanh", "solver": "sgd", "momentum": 0}),
        (
            Model("sigmoid", batch=16, optimizer="momentum"),
            {"activation": "logistic", "solver": "sgd", "nesterovs_momentum": False},
        ),
    ],
    ids=str,
)
def test_the_loss_curve_is_that_of_mlp_classifier(model, theirs):
    module = pytest.importorskip("sklearn.neural_network")
    start = copied(START)

    class FromOurStart(module.MLPClassifier):
        def _init_coef(self, *shape):
            return start.pop(0)

    same = {"alpha": REG, "batch_size": 16, "learning_rate_init": LR, "max_iter": 8}
    fitted = FromOurStart((6, 5), shuffle=False, **same, **theirs).fit(X, CLASSES)
    network, run, curve = Network(model, early_epsilon=True), Run(START), []
    for _ in range(8):
        curve.append(0.0)
        for rows in BATCHES:
            curve[-1] += network.loss(run.params, X[rows], Y[rows], REG) * len(X[rows]) / len(X)
            run = network.advance(run, X, Y, LR, REG, 1)
    assert curve == pytest.approx(fitted.loss_curve_, rel=1e-9)
