import pickle
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

import harness
from harness.installing import install_command
from harness.workloads.network.data import initial_params, moons, targets
from harness.workloads.network.model import Model
from harness.workloads.network.reference import Network

needs_sklearn = pytest.mark.skipif(not find_spec("sklearn"), reason="needs scikit-learn")

X, LABELS = moons(300)
NAMES = np.array(["upper", "lower"])[LABELS]


def test_without_scikit_learn_it_says_what_to_install():
    code = "import sys; sys.modules['sklearn'] = None; from harness import *; import harness; "
    done = subprocess.run([sys.executable, "-c", code + "harness.Classifier"], capture_output=True)
    assert install_command("sklearn").encode() in done.stderr.splitlines()[-1]


@needs_sklearn
@pytest.mark.filterwarnings("ignore")
def test_it_passes_scikit_learns_checks():
    from sklearn.utils.estimator_checks import check_estimator

    statuses = {result["status"] for result in check_estimator(harness.Classifier())}
    assert statuses - {"skipped"} == {"passed"}


@needs_sklearn
def test_the_loss_curve_is_the_references_whatever_the_interval():
    model = harness.Classifier((5, 3), "numpy", max_iter=1).fit(X, LABELS)
    params = list(zip(model.coefs_, model.intercepts_, strict=True))
    Y, expected = targets(LABELS, 2, "float64"), []
    for _ in range(12):
        expected.append(Network().loss(params, X, Y, 0.01))
        params = Network().train(params, X, Y, 0.1, 0.01, 1)
    for interval, iterations in [(1, range(12)), (5, [0, 5, 10, 11])]:
        model.set_params(max_iter=12, loss_interval=interval).fit(X, LABELS)
        assert model.loss_curve_ == pytest.approx([expected[i] for i in iterations], rel=1e-12)


@needs_sklearn
def test_it_is_searched_in_a_pipeline_in_parallel_and_pickled():
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    pipeline = make_pipeline(StandardScaler(), harness.Classifier(learning_rate_init=0.5))
    grid = {"classifier__hidden_layer_sizes": [(), (8,)]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise").fit(X, NAMES)
    assert search.best_params_ == {"classifier__hidden_layer_sizes": (8,)}
    assert np.mean(pickle.loads(pickle.dumps(search)).predict(X) == NAMES) > 0.94


@needs_sklearn
def test_a_plugin_file_cannot_change_the_callers_data(plugin):
    path = plugin(more="def train_step(params, X, Y, lr, reg):\n    X[:] = 0\n    return params\n")
    mine = X.copy()
    with pytest.raises(harness.PluginError, match="it changed X"):
        harness.Classifier(impl=path).fit(mine, LABELS)
    np.testing.assert_array_equal(mine, X)


@needs_sklearn
def test_a_rising_loss_is_a_warning():
    with pytest.warns(UserWarning, match="raised the loss"):
        harness.Classifier(impl="numpy", learning_rate_init=1e4, max_iter=5).fit(X, LABELS)


@needs_sklearn
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"hidden_layer_sizes": (4, 0)}, "hidden_layer_sizes"),
        ({"learning_rate_init": 0}, "learning_rate_init"),
        ({"learning_rate_init": np.nan}, "finite"),
        ({"learning_rate_init": 1e30}, "diverged"),
        ({"max_iter": 0}, "max_iter"),
        ({"activation": "rellu"}, "did you mean 'relu'"),
        ({"solver": "lbfgs"}, "sgd, adam"),
        ({"momentum": 0.5}, "0 or 0.9"),
        ({"batch_size": 0}, "batch_size"),
        ({"dtype": "float16"}, "dtype"),
        ({"impl": "numpi"}, "did you mean 'numpy'"),
    ],
)
def test_a_bad_setting_is_named(setting, message):
    with pytest.raises(ValueError, match=message):
        harness.Classifier(**{"impl": "numpy"} | setting).fit(X, LABELS)


@needs_sklearn
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("Regressor", {}),
        ("Classifier", {"activation": "relu", "solver": "adam", "batch_size": 16, "max_iter": 20}),
    ],
)
def test_other_estimators_pass_scikit_learns_checks(kind, settings):
    from sklearn.utils.estimator_checks import check_estimator

    results = check_estimator(getattr(harness, kind)(**settings))
    assert {result["status"] for result in results} - {"skipped"} == {"passed"}


@needs_sklearn
def test_max_iter_counts_epochs_of_one_run():
    settings = {"activation": "logistic", "momentum": 0.9, "batch_size": 128, "shuffle": False}
    model = harness.Classifier((5,), "numpy", max_iter=4, loss_interval=2, **settings)
    model.fit(X, LABELS)
    start = initial_params((2, 5, 2), "float64", seed=np.random.RandomState(0).randint(2**31))
    network = Network(Model("sigmoid", batch=128, optimizer="momentum"))
    end = network.train(start, X, targets(LABELS, 2, "float64"), 0.1, 0.01, 4 * 3)
    assert model.n_iter_ == 4
    assert model.coefs_[0] == pytest.approx(end[0][0], rel=1e-10)
    model.set_params(activation="relu")
    assert model.predict_proba(X) == pytest.approx(network.predict(end, X))


@needs_sklearn
def test_each_epoch_has_every_row_in_a_new_order(plugin, capsys):
    path = plugin(
        more="def train_step(params, X, Y, lr, reg):\n    print(*X[:, 0])\n    return params"
    )
    rows = np.arange(10.0)
    harness.Classifier(impl=path, batch_size=4, max_iter=3).fit(rows[:, None], rows > 4)
    batches = [list(map(float, line.split())) for line in capsys.readouterr().out.splitlines()]
    epochs = np.concatenate(batches).reshape(3, 10)
    assert list(map(len, batches)) == [4, 4, 2] * 3
    assert (np.sort(epochs) == rows).all()
    assert len(np.unique([*epochs, rows], axis=0)) == 4


@needs_sklearn
def test_a_regressor_learns_one_target_or_several():
    Y = np.column_stack([X[:, 0] * X[:, 1], X[:, 0] - X[:, 1]])
    settings = {"activation": "relu", "solver": "adam", "batch_size": 32, "max_iter": 100}
    model = harness.Regressor((16,), learning_rate_init=0.01, **settings)
    for y in (Y, Y[:, 0]):
        assert model.fit(X, y).predict(X).shape == y.shape
        assert model.score(X, y) > 0.97


@needs_sklearn
def test_a_setting_that_the_plugin_cannot_be_told_is_refused(plugin):
    with pytest.raises(ValueError, match="must name activation"):
        harness.Classifier(impl=plugin(), activation="relu").fit(X, LABELS)
