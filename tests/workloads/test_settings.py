"""How the training settings reach a plugin, through the commands and through `load`."""

import re
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

import harness
from harness.checking import calibration
from harness.contract import Implementation
from harness.selecting.registry import discover
from harness.spec import Case
from harness.trees import arrays
from harness.workloads import mlp
from harness.workloads.network import rounding
from harness.workloads.network.data import initial_params, moons, targets
from harness.workloads.network.model import Model
from harness.workloads.network.reference import Network
from tests.faulty.edits import END, Variant, before_step
from tests.faulty.scoring import observations, suite_of
from tests.faulty.settings import ASSIGNMENT, ONLY_TRAIN_STEP, USUAL, built_in

X, LABELS = moons(70)
Y, START = targets(LABELS, 2, "float64"), initial_params((2, 5, 2), "float64")
UNPROBED = {"probes": False, "budget": 0.01, "processes": 2, "rows": 100}


@pytest.fixture
def trainer(tmp_path):
    def write(edits=None, name="mine"):
        return Variant(name, edits or {}, settings={}).write(tmp_path)

    return write


def assert_close(got, want):
    for one, other in zip(arrays(got), arrays(want), strict=True):
        assert one == pytest.approx(other, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("impl", ["numba-jit", "own train", "train_step alone"])
def test_a_run_goes_on_only_with_its_own_state(impl, trainer):
    files = {"own train": trainer(), "train_step alone": trainer(ONLY_TRAIN_STEP, "steps")}
    plugin, state = harness.load(files.get(impl, impl), **USUAL), {}
    want = Network(Model(**USUAL)).train(START, X, Y, 0.01, 0.1, 8)
    for _ in range(2):
        assert_close(plugin.train(START, X, Y, 0.01, 0.1, 8), want)
    params = plugin.train(START, X, Y, 0.01, 0.1, 0, state=state)
    params = plugin.train(params, X, Y, 0.01, 0.1, 2, state=state)
    params = plugin.train_step(params, X[64:], Y[64:], 0.01, 0.1, state=state)
    params = plugin.train_step(params, X, Y, 0.01, 0.1, state=state)
    assert_close(plugin.train(params, X, Y, 0.01, 0.1, 4, state=state), want)


def test_a_plugin_that_knows_no_batches_gets_each_prepared_alone(plugin, capsys):
    path = plugin(more="def prepare(X, Y, rows):\n    print(len(X), rows)\n    return X, Y")
    got = harness.load(path, batch=32).train(START, X, Y, 0.1, 0.1, 7)
    assert_close(got, Network(Model(batch=32)).train(START, X, Y, 0.1, 0.1, 7))
    assert capsys.readouterr().out.splitlines() == ["32 32", "32 32", "6 6"]


def test_a_limit_on_rows_is_a_limit_on_each_batch(plugin):
    path = plugin(more="def supports(rows):\n    'Blocks of 10.'\n    return rows % 10 == 0")
    harness.load(path, batch=20).train(START, X, Y, 0.1, 0.1, 1)
    with pytest.raises(harness.UsageError, match="Blocks of 10"):
        harness.load(path, batch=35).train(START, X, Y, 0.1, 0.1, 1)


def test_a_parameter_that_only_shares_a_settings_name_is_left_alone(plugin):
    more = "def predict(state, batch, activation=np.tanh):\n"
    more += "    return forward(state, batch)[1] + activation(0)"
    assert_close(harness.load(plugin(more=more)).predict(START, X), Network().predict(START, X))


def test_load_refuses_a_built_in_value_unless_supports_names_it(trainer):
    relu = built_in(activation="relu")
    with pytest.raises(harness.UsageError, match="must name activation"):
        harness.load(trainer(relu), activation="relu")
    limit = "\ndef supports(activation):\n    'ReLU only.'\n    return activation == 'relu'"
    path = trainer({END: relu[END] + limit}, "declared")
    got = harness.load(path, activation="relu").predict(START, X)
    assert_close(got, Network(Model("relu")).predict(START, X))
    with pytest.raises(harness.UsageError, match="ReLU only"):
        harness.load(path).predict(START, X)


@pytest.mark.parametrize(
    ("settings", "Y", "message"),
    [
        ({"output": "sigmoid"}, Y * 2, "from 0 to 1, and so must Y, but row 0 has 2"),
        ({"output": "tanh"}, Y - 1.5, "from -1 to 1"),
        ({"loss": "squared"}, Y, "does not go with a softmax"),
        ({"batch": 0}, Y, "whole number"),
        ({"lr": 0.1}, Y, "takes only activation, output, loss, batch and optimizer"),
    ],
)
def test_load_names_a_bad_setting_or_target(settings, Y, message):
    with pytest.raises(harness.UsageError, match=message):
        harness.load("numpy", **settings).train(START, X, Y, 0.1, 0.1, 1)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--loss squared", "takes --output sigmoid, tanh or linear"),
        ("--output linear --loss cross-entropy", "takes --output softmax or sigmoid"),
        ("--layers 2,4,1", "A softmax needs at least 2 classes"),
        ("--workload logistic --activation relu", "needs --workload mlp"),
        ("--optimizer adamm", "did you mean 'adam'"),
        ("--batch 0", "--batch must be a whole number"),
    ],
)
def test_settings_that_do_not_go_together_exit_2(command, words, message):
    status, _, err = command("check", *words.split())
    assert status == 2
    assert message in " ".join(err.split())


def test_a_built_in_value_is_checked_if_named_and_otherwise_left_out(trainer, monkeypatch):
    path, settings = trainer(built_in(activation="relu")), ASSIGNMENT | UNPROBED
    assert harness.compare(path, steps=8, **settings).ok
    installed = [
        discover().implementation("numpy", "mlp"),
        Implementation("mine", "mlp", str(path)),
    ]
    monkeypatch.setattr(discover(), "implementations", installed)
    results = harness.compare(steps=8, **settings)
    assert [row.name for row in results.rows] == ["numpy"]
    assert "does not take --activation" in results.left_out["mine"]
    assert results.comparisons[0].problem.settings.items() >= ASSIGNMENT.items()


def test_code_for_other_settings_is_told_which(trainer, command):
    path = trainer(built_in(activation="relu"))
    status, out, _ = command("check", "--impl", path, "--function", "train_step")
    assert status == 1
    assert "this is a right ReLU network: pass --activation relu" in " ".join(out.split())


def test_a_run_that_drifts_is_followed_and_every_step_judged(trainer, monkeypatch):
    monkeypatch.setattr(rounding, "_CONCLUSIVE_SHARE", 0)
    monkeypatch.setattr(calibration, "_ENOUGH_IF_STEPWISE_SECONDS", 1)
    late = trainer(before_step("lr *= 1 + 0.01 * (state.get('t') == 12)") | ONLY_TRAIN_STEP, "late")
    settings = UNPROBED | USUAL | {"steps": 16, "lr": 0.1}
    baseline, wrong = harness.compare(late, **settings).rows
    assert (baseline.status, wrong.status) == ("right", "wrong")
    assert {sample.steps for sample in baseline.samples} == {16}
    assert "in step 13, from its own last result" in wrong.detail


def test_the_short_last_batch_of_the_users_problem_is_checked(trainer):
    path = trainer(before_step("lr *= 1 + (state.get('t') == 99 and len(X) == 5)"))
    options = {"batch": 10, "rows": 995, "dtype": "float32", "function": "train", "steps": 100}
    (row,) = harness.check(path, **options).rows
    assert (row.status, row.failure.step) == ("wrong", 100)


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_a_unit_on_the_kink_may_go_either_way(optimizer):
    params = initial_params((2, 5, 2), "float32")
    x, y = X[:3].astype(np.float32), Y[:3].astype(np.float32)
    params[0][1][0] = -(x[0] @ params[0][0][:, 0])
    given = {"params": params, "X": x, "Y": y, "lr": 0.5, "reg": 0.0}
    settings = {"activation": "relu", "optimizer": optimizer}
    expected = mlp.SPEC.expect(Case("train_step", given | settings, ""))
    for side in (-3e-7, 3e-7):
        moved = [(params[0][0], params[0][1] + [side, 0, 0, 0, 0]), params[1]]
        got = Network(Model(**settings)).train(moved, x, y, 0.5, 0.0, 1)
        trees = map(arrays, [got, expected.value, expected.allowance])
        for one, want, allowed in zip(*trees, strict=True):
            assert (np.abs(one - want) <= allowed).all()
    assert expected.allowance[0][0][:, 1:].max() < 1e-4


GUIDE = Path(__file__).parents[2].joinpath("docs", "training.md").read_text(encoding="utf-8")
WRAPPERS = re.findall(r"```python\n(from (\w+) import .*?)```", GUIDE, re.DOTALL)


@pytest.mark.parametrize(("source", "name"), WRAPPERS, ids=[name for _, name in WRAPPERS])
def test_the_guides_wrappers_are_right(source, name, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).with_name("students"))
    module = ModuleType("wrapper")
    exec(source, vars(module))
    settings = ASSIGNMENT if name == "net" else {}
    suite = suite_of(("mlp", tuple(settings.items())), 0)
    cases = [c for f in suite.functions for c in suite.probes(f) if c.work < 1e4]
    seen = list(observations(module, suite, cases))
    assert len(WRAPPERS) == 3
    assert len(seen) > 100
    assert all(observation.right for observation in seen)


@pytest.mark.parametrize("settings", [{"problem": "deep", "lr": 1}, {"lr": 30}])
def test_noisy_runs_that_went_their_own_way_prove_nothing_afterwards(settings):
    case = suite_of(("mlp", tuple((ASSIGNMENT | settings).items())), 0).problems[0].case
    conclusive = [mlp.SPEC.expect(case.with_steps(n)).conclusive for n in (2, 16, 24, 64)]
    assert conclusive == [True, False, False, False]
