"""`harness.Classifier`: any implementation behind scikit-learn's interface."""

import os
import warnings
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from harness.errors import UsageError, unknown
from harness.loading import load
from harness.selecting import candidates
from harness.spec import DTYPES, Case
from harness.training.run import require_finite
from harness.training.runners import in_process
from harness.trees import Floats
from harness.workloads.network.data import initial_params, targets
from harness.workloads.network.descent import descend, loss
from harness.workloads.network.functions import accept

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils import check_random_state, check_scalar
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "harness.Classifier needs scikit-learn 1.6 or later; "
        'run pip install ".[sklearn]" in the harness checkout.'
    ) from error


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A tanh network with a softmax, trained by full-batch gradient descent in any plugin.

    Parameters
    ----------
    hidden_layer_sizes : the widths of the hidden layers; `()` gives softmax regression.
    impl : a registered name, or the path of a `.py` file. It runs in this process.
    learning_rate_init : the learning rate, which stays constant.
    alpha : the strength of the L2 penalty, as in `MLPClassifier`.
    max_iter : the number of steps. All are taken.
    loss_interval : the steps between the entries of `loss_curve_`.
    dtype : "float32" or "float64". `None` keeps float32 data so, and widens any other.
    random_state : draws the initial weights.

    Attributes
    ----------
    classes_, coefs_, intercepts_, loss_, n_iter_, n_features_in_ : as in `MLPClassifier`,
        except that two classes have two outputs.
    loss_curve_ : the loss after iterations 0, `loss_interval`, ... and after the last.
    """

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (4,),
        impl: str | os.PathLike[str] = "numba-jit",
        *,
        learning_rate_init: float = 0.1,
        alpha: float = 0.01,
        max_iter: int = 2000,
        loss_interval: int = 100,
        dtype: str | None = None,
        random_state: Any = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.impl = impl
        self.learning_rate_init = learning_rate_init
        self.alpha = alpha
        self.max_iter = max_iter
        self.loss_interval = loss_interval
        self.dtype = dtype
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        hidden = self._validated_widths()
        implementation = candidates.one(os.fspath(self.impl), "mlp").implementation
        dtypes = [self.dtype] if self.dtype else ["float64", "float32"]
        X, y = validate_data(self, X, y, dtype=dtypes, order="C", copy=True)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise UsageError("y has only one class, and a classifier needs at least two.")

        seed = check_random_state(self.random_state).randint(2**31)
        arguments = {
            "params": initial_params((X.shape[1], *hidden, len(classes)), X.dtype.name, seed=seed),
            "X": X,
            "Y": targets(labels, len(classes), X.dtype.name),
            "lr": self.learning_rate_init,
            "reg": self.alpha,
            "steps": self.max_iter,
        }
        case, curve = Case("train", accept(arguments, logistic=False), "fit"), []
        for checkpoint in descend(in_process(implementation), case, self.loss_interval):
            require_finite(checkpoint, case)
            if checkpoint.loss is not None:
                curve.append(checkpoint.loss)
        if curve[-1] > loss(case, arguments["params"]):
            advice = "lower learning_rate_init, or standardise the features"
            warnings.warn(f"Training raised the loss; {advice}.", ConvergenceWarning, stacklevel=2)

        self.coefs_, self.intercepts_ = map(list, zip(*checkpoint.params, strict=True))
        self.classes_, self.n_iter_ = classes, checkpoint.steps
        self.loss_curve_, self.loss_ = curve, curve[-1]
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self, "coefs_")
        X = validate_data(self, X, dtype=self.coefs_[0].dtype, order="C", reset=False)
        params = list(zip(self.coefs_, self.intercepts_, strict=True))
        probabilities: Floats = load(self.impl, "mlp").predict(params, X)
        return probabilities

    def predict(self, X: Any) -> Floats:
        chosen = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[chosen])

    def _validated_widths(self) -> list[int]:
        """The hidden widths, once every setting has been found valid."""
        check_scalar(
            self.learning_rate_init,
            "learning_rate_init",
            Real,
            min_val=0,
            include_boundaries="neither",
        )
        check_scalar(self.alpha, "alpha", Real, min_val=0)
        for name in ("max_iter", "loss_interval"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        if self.dtype is not None and np.dtype(self.dtype).name not in DTYPES:
            raise unknown("dtype", str(self.dtype), DTYPES)
        return [
            int(check_scalar(width, "Each of hidden_layer_sizes", Integral, min_val=1))
            for width in np.atleast_1d(self.hidden_layer_sizes).tolist()
        ]
