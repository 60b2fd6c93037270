"""Figures from outside the project, which the reference and every plugin must reproduce."""

import numpy as np
import pytest

import harness
from harness.workloads import mlp
from harness.workloads.network import data
from harness.workloads.network.model import Model
from harness.workloads.network.reference import Network, labels
from harness.workloads.network.settings import NetworkSettings

# The losses after 1, 1001, ... 19001 steps, from dennybritz/nn-theano's notebook.
NN_THEANO = [
    *(0.582899, 0.327102, 0.306491, 0.300981, 0.295885, 0.289264, 0.280672, 0.270248, 0.258542),
    *(0.246241, 0.233966, 0.222174, 0.211141, 0.200995, 0.191746, 0.18333, 0.175625, 0.168472),
    *(0.161684, 0.155086),
]
# The same for moons, computed apart from this project in float64.
MOONS = [
    *(0.47590048, 0.31400859, 0.29534326, 0.28426312, 0.27199972, 0.25780366, 0.24263528),
    *(0.22779023, 0.2140079, 0.20137745, 0.18972177, 0.17885862, 0.16867686, 0.15914441),
    *(0.15029897, 0.142224, 0.13500802, 0.12870222, 0.12329793, 0.11873166),
]
# X, y, the first loss, and w and b after 100 steps: the logistic regression exercise of
# deeplearning.ai's course, from Kulbear/deep-learning-coursera and
# amanchadha/coursera-deep-learning-specialization.
COURSE = [
    ([[1, 3], [2, 4]], [1, 0], 6.000064773192205, [0.1124579, 0.23106775], 1.55930492484),
    (
        [[1, 3], [2, 4], [-1, -3.2]],
        [1, 0, 1],
        5.801545319394553,
        [0.19033591, 0.12259159],
        1.92535983008,
    ),
]

LOGISTIC = Network(Model(output="sigmoid"))
NAMES = ["reference", "python", "numpy", "numba-jit"]


def implementation(name, workload="mlp"):
    reference = LOGISTIC if workload == "logistic" else Network()
    return reference if name == "reference" else harness.load(name, workload)


def losses(model, params, X, Y, points):
    curve = []
    for steps in [1, *[1000] * (points - 1)]:
        params = model.train(params, X, Y, 0.01, 0.01, steps)
        curve.append(Network().loss(params, X, Y, 0.01))
    return curve, params


@pytest.mark.parametrize("name", NAMES)
def test_nn_theano_curve(name):
    X, classes = data.moons(200, seed=0)
    params, points = data.initial_params((2, 3, 2), "float64"), 2 if name == "python" else 20
    curve, _ = losses(implementation(name), params, X, data.targets(classes, 2, "float64"), points)
    assert curve == pytest.approx(NN_THEANO[:points], abs=1e-6)


@pytest.mark.parametrize("name", NAMES)
def test_moons_curve(name):
    params, X, Y, *_ = mlp.SPEC.problems(NetworkSettings())[0].case.arguments.values()
    model, points = implementation(name), {"python": 1, "reference": 4}.get(name, 20)
    curve, params = losses(model, params, X, Y, points)
    assert curve == pytest.approx(MOONS[:points], abs=2e-6)
    if points == 20:
        params = model.train(params, X, Y, 0.01, 0.01, 999)
        assert Network().loss(params, X, Y, 0.01) == pytest.approx(0.11490966, abs=2e-6)
        assert np.sum(labels(model.predict(params, X)) == labels(Y)) == 4814


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("X", "y", "loss", "w", "b"), COURSE)
def test_course_values(name, X, y, loss, w, b):
    X, Y = np.array(X, float), np.array(y, float)[:, None]
    params = [(np.array([[1.0], [2.0]]), np.array([2.0]))]
    assert LOGISTIC.loss(params, X, Y, 0.0) == pytest.approx(loss, abs=1e-8)
    ((W, bias),) = implementation(name, "logistic").train(params, X, Y, 0.009, 0.0, 100)
    assert [*W.ravel(), *bias] == pytest.approx([*w, b], abs=1e-8)
