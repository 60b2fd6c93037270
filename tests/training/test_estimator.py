import pickle
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

import harness
from harness.workloads.network.data import moons, targets
from harness.workloads.network.reference import Network

needs_sklearn = pytest.mark.skipif(not find_spec("sklearn"), reason="needs scikit-learn")

X, LABELS = moons(300)
NAMES = np.array(["upper", "lower"])[LABELS]


def test_without_scikit_learn_it_says_what_to_install():
    code = "import sys; sys.modules['sklearn'] = None; from harness import *; import harness; "
    done = subprocess.run([sys.executable, "-c", code + "harness.Classifier"], capture_output=True)
    assert b'pip install ".[sklearn]"' in done.stderr.splitlines()[-1]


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
        ({"dtype": "float16"}, "dtype"),
        ({"impl": "numpi"}, "did you mean 'numpy'"),
    ],
)
def test_a_bad_setting_is_named(setting, message):
    with pytest.raises(ValueError, match=message):
        harness.Classifier(**{"impl": "numpy"} | setting).fit(X, LABELS)
