import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.keywords import make_suite
from harness.trees import arrays, largest_difference
from harness.workloads import logistic, mlp
from harness.workloads.network import data
from harness.workloads.network.model import ACTIVATIONS, LOSSES_BY_OUTPUT, Model, model_of
from harness.workloads.network.reference import Network
from harness.workloads.network.settings import NetworkSettings

ENDS = [(output, loss) for output, losses in LOSSES_BY_OUTPUT.items() for loss in losses]


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.integers(1, 4), min_size=2, max_size=4),
    st.integers(1, 6),
    st.sampled_from(ACTIVATIONS),
    st.sampled_from(ENDS),
)
def test_a_step_follows_the_slope_of_the_loss(layers, rows, activation, end):
    rng, network = np.random.default_rng(0), Network(Model(activation, *end))
    layers[-1] += end[0] == "softmax"
    params = data.initial_params(tuple(layers), "float64")
    params = [(W, rng.normal(size=b.shape)) for W, b in params]
    X = rng.normal(size=(rows, layers[0]))
    Y = data.targets(rng.integers(max(2, layers[-1]), size=rows), layers[-1], "float64")
    stepped = network.train(params, X, Y, 0.5, 0.7, 1)
    for old, new in zip(arrays(params), arrays(stepped), strict=True):
        for index in np.ndindex(old.shape):
            value, sides = old[index], []
            for nudge in (1e-6, -1e-6):
                old[index] = value + nudge
                sides.append(network.loss(params, X, Y, 0.7))
            old[index] = value
            assert (value - new[index]) / 0.5 == pytest.approx(-np.diff(sides)[0] / 2e-6, abs=1e-7)


def test_data_equals_scikit_learns():
    datasets = pytest.importorskip("sklearn.datasets")
    pairs = [
        (data.moons(rows), datasets.make_moons(rows, noise=0.2, random_state=6))
        for rows in (5000, 7)
    ]
    X, y = datasets.load_digits(return_X_y=True)
    pairs.append((data.digits(1797), (X / 16, y)))
    X, y = datasets.load_breast_cancer(return_X_y=True)
    pairs.append((data.cancer(569), ((X - X.mean(0)) / X.std(0), y)))
    for ours, theirs in pairs:
        assert all(map(np.array_equal, ours, theirs))


@pytest.mark.parametrize(
    ("spec", "name", "rows", "layers", "lr", "steps"),
    [
        (mlp.SPEC, "digits", 1797, [64, 32, 10], 0.1, 2000),
        (mlp.SPEC, "deep", 4096, [16, 32, 32, 32, 4], 0.05, 1000),
        (mlp.SPEC, "wide", 10_000, [784, 128, 10], 0.05, 100),
        (logistic.SPEC, "cancer", 569, [30, 1], 0.1, 2000),
        (logistic.SPEC, "tall", 200_000, [256, 1], 0.1, 100),
    ],
)
def test_named_problems_have_their_sizes_and_can_be_learnt(spec, name, rows, layers, lr, steps):
    (problem,) = spec.problems(NetworkSettings(problem=name))
    wanted = {"rows": rows, "layers": layers, "lr": lr, "steps": steps}
    assert problem.settings == wanted | {"reg": 0.01, "dtype": "float32"}
    params, X, Y, *_ = spec.problems(NetworkSettings(problem=name, rows=200))[
        0
    ].case.arguments.values()
    network = Network(model_of({"params": params}))
    trained = network.train(params, X, Y, lr, 0.01, 100)
    assert X.shape == (200, layers[0])
    assert network.loss(trained, X, Y, 0.01) < 0.6 * network.loss(params, X, Y, 0.01)


def test_layers_that_do_not_fit_the_default_get_generated_data():
    (problem,) = mlp.SPEC.problems(NetworkSettings(layers=(5, 8, 3), rows=10))
    assert (problem.name, problem.case.arguments["Y"].shape) == ("generated", (10, 3))


def test_the_longest_probe_is_answered_to_float32s_precision():
    suite = make_suite("check", "mlp", {"seed": 3, "dtype": "float32"})
    case = max(suite.probes("train"), key=lambda case: case.steps)
    assert case.steps > 20_000
    assert largest_difference(suite.expected(case).value, suite.spec.exact(case)) < 3e-7
