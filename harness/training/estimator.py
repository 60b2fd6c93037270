"""`harness.Classifier` and `harness.Regressor`: any plugin behind scikit-learn's interface."""

import os
import warnings
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from harness.errors import UsageError, unknown
from harness.installing import install_command
from harness.loading import load
from harness.selecting import candidates
from harness.spec import DTYPES, Case, Runner
from harness.training.epochs import Epochs
from harness.training.run import require_finite
from harness.training.runners import in_process
from harness.trees import Floats
from harness.workloads.network.data import initial_params, targets
from harness.workloads.network.descent import descend, loss
from harness.workloads.network.functions import accept
from harness.workloads.network.model import model_of
from harness.workloads.network.reference import MOMENTUM

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils import check_random_state, check_scalar
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "harness.Classifier and harness.Regressor need scikit-learn 1.6 or later; "
        f"run {install_command('sklearn')}"
    ) from error

_ACTIVATIONS = {"tanh": "tanh", "relu": "relu", "logistic": "sigmoid", "sigmoid": "sigmoid"}
_SOLVERS = ("sgd", "adam")
_AUTO_BATCH = 200


class _Network(BaseEstimator):  # type: ignore[misc]
    _output: str

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (4,),
        impl: str | os.PathLike[str] = "numba-jit",
        *,
        activation: str = "tanh",
        solver: str = "sgd",
        batch_size: int | str | None = None,
        momentum: float = 0.0,
        shuffle: bool = True,
        learning_rate_init: float = 0.1,
        alpha: float = 0.01,
        max_iter: int = 2000,
        loss_interval: int = 100,
        dtype: str | None = None,
        random_state: Any = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.impl = impl
        self.activation = activation
        self.solver = solver
        self.batch_size = batch_size
        self.momentum = momentum
        self.shuffle = shuffle
        self.learning_rate_init = learning_rate_init
        self.alpha = alpha
        self.max_iter = max_iter
        self.loss_interval = loss_interval
        self.dtype = dtype
        self.random_state = random_state

    def _validated_data(self, X: Any, y: Any, **checks: bool) -> tuple[Floats, Floats]:
        self._validate_settings()
        dtypes = [self.dtype] if self.dtype else ["float64", "float32"]
        X, y = validate_data(self, X, y, dtype=dtypes, order="C", copy=True, **checks)
        return X, y

    def _train(self, X: Floats, Y: Floats) -> None:
        seed = check_random_state(self.random_state).randint(2**31)
        layers, chosen = (X.shape[1], *self._widths(), Y.shape[1]), self._chosen(len(X))
        arguments: dict[str, Any] = {
            "params": initial_params(layers, X.dtype.name, seed=seed),
            "X": X,
            "Y": Y,
            "lr": self.learning_rate_init,
            "reg": self.alpha,
            "steps": self.max_iter,
        }
        case, curve = Case("train", accept(arguments | chosen, logistic=False), "fit"), []
        for checkpoint in descend(self._runner(chosen, seed), case, self.loss_interval):
            require_finite(checkpoint, case)
            if checkpoint.loss is not None:
                curve.append(checkpoint.loss)
        if curve[-1] > loss(case, arguments["params"]):
            advice = "lower learning_rate_init, or standardise the data"
            warnings.warn(f"Training raised the loss; {advice}.", ConvergenceWarning, stacklevel=3)

        self.coefs_, self.intercepts_ = map(list, zip(*checkpoint.params, strict=True))
        self.n_iter_, self.loss_curve_, self.loss_ = checkpoint.steps, curve, curve[-1]
        # What `set_params` changes afterwards must not change what the weights mean.
        self._functions = {"activation": _ACTIVATIONS[self.activation], "output": self._output}

    def _outputs(self, X: Any) -> Floats:
        check_is_fitted(self, "coefs_")
        X = validate_data(self, X, dtype=self.coefs_[0].dtype, order="C", reset=False)
        params = list(zip(self.coefs_, self.intercepts_, strict=True))
        outputs: Floats = load(self.impl, "mlp", **self._functions).predict(params, X)
        return outputs

    def _chosen(self, rows: int) -> dict[str, Any]:
        """In the workload's own words."""
        batch = _AUTO_BATCH if self.batch_size == "auto" else int(self.batch_size or rows)
        settings = {
            "activation": _ACTIVATIONS[self.activation],
            "output": self._output,
            "batch": batch if batch < rows else None,
            "optimizer": "momentum" if self.solver == "sgd" and self.momentum else self.solver,
        }
        return model_of(settings).non_default_settings()

    def _runner(self, chosen: dict[str, Any], seed: int) -> Runner:
        load(self.impl, "mlp", **chosen)  # It refuses what the plugin cannot be told.
        implementation = candidates.one(os.fspath(self.impl), "mlp").implementation
        if "batch" in chosen:
            return Epochs(implementation, np.random.default_rng(seed) if self.shuffle else None)
        return in_process(implementation)

    def _widths(self) -> list[int]:
        return [
            int(check_scalar(width, "Each of hidden_layer_sizes", Integral, min_val=1))
            for width in np.atleast_1d(self.hidden_layer_sizes).tolist()
        ]

    def _validate_settings(self) -> None:
        rate = self.learning_rate_init
        check_scalar(rate, "learning_rate_init", Real, min_val=0, include_boundaries="neither")
        check_scalar(self.alpha, "alpha", Real, min_val=0)
        check_scalar(self.shuffle, "shuffle", (bool, np.bool_))
        for name in ("max_iter", "loss_interval"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        if self.batch_size not in (None, "auto"):
            check_scalar(self.batch_size, "batch_size", Integral, min_val=1)
        for name, known in [("activation", tuple(_ACTIVATIONS)), ("solver", _SOLVERS)]:
            if getattr(self, name) not in known:
                raise unknown(name, str(getattr(self, name)), known)
        if self.solver == "sgd" and self.momentum not in (0, MOMENTUM):
            raise UsageError(f"momentum must be 0 or {MOMENTUM}, not {self.momentum!r}.")
        if self.dtype is not None and np.dtype(self.dtype).name not in DTYPES:
            raise unknown("dtype", str(self.dtype), DTYPES)


class Classifier(ClassifierMixin, _Network):  # type: ignore[misc]
    """A network with a softmax, trained in any plugin.

    Parameters
    ----------
    hidden_layer_sizes : the widths of the hidden layers; `()` gives softmax regression.
    impl : a registered name, or the path of a `.py` file. It runs in this process.
    activation : "tanh", "relu", or "logistic", which is also called "sigmoid".
    solver : "sgd" or "adam".
    batch_size : the rows in a step. `None` is all of them, and "auto" is 200.
    momentum : 0 or 0.9, for "sgd". It is not Nesterov's.
    shuffle : whether each epoch makes its batches afresh.
    learning_rate_init : the learning rate, which stays constant. 0.001 is usual with "adam".
    alpha : the strength of the L2 penalty, as in `MLPClassifier`.
    max_iter : the number of epochs. All are taken.
    loss_interval : the epochs between the entries of `loss_curve_`.
    dtype : "float32" or "float64". `None` keeps float32 data so, and widens any other.
    random_state : draws the initial weights and the batches.

    Attributes
    ----------
    classes_, coefs_, intercepts_, loss_, n_iter_, n_features_in_ : as in `MLPClassifier`,
        except that two classes have two outputs.
    loss_curve_ : the loss on all the rows after epochs 0, `loss_interval`, ... and the last.
    """

    _output = "softmax"

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._validated_data(X, y)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise UsageError("y has only one class, and a classifier needs at least two.")
        self._train(X, targets(labels, len(classes), X.dtype.name))
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> Floats:
        return self._outputs(X)

    def predict(self, X: Any) -> Floats:
        chosen = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[chosen])


class Regressor(MultiOutputMixin, RegressorMixin, _Network):  # type: ignore[misc]
    """A network with linear outputs and half the squared error, trained in any plugin.

    It has the parameters and attributes of `Classifier`, but for `classes_`. Neither `X` nor `y`
    is scaled, and both should be of about unit size.
    """

    _output = "linear"

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._validated_data(X, y, multi_output=True, y_numeric=True)
        self._train(X, np.array(y, X.dtype, order="C").reshape(len(X), -1))
        return self

    def predict(self, X: Any) -> Floats:
        outputs = self._outputs(X)
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs
