"""Training by whole rounds of the batches, as scikit-learn counts it."""

from time import perf_counter
from types import SimpleNamespace
from typing import Any

import numpy as np

from harness.spec import Case
from harness.trees import Tree


class Epochs:
    """A `Runner` for which each of a case's steps is an epoch."""

    def __init__(self, plugin: SimpleNamespace, rng: np.random.Generator | None) -> None:
        """`plugin` is from `load`. `rng` puts the rows in a new order for each epoch."""
        self._plugin, self._rng = plugin, rng

    def __call__(self, case: Case, like: Tree, resume: bool = False) -> tuple[Tree, float]:
        start, given = perf_counter(), case.arguments
        if not resume:
            self._params, self._state = given["params"], dict[str, Any]()
        X, Y = given["X"], given["Y"]
        batches = len(range(0, len(X), given["batch"]))
        for epochs in [1] * case.steps if self._rng else [case.steps]:
            if self._rng:
                order = self._rng.permutation(len(X))
                X, Y = given["X"].take(order, axis=0), given["Y"].take(order, axis=0)
            arguments = X, Y, given["lr"], given["reg"], epochs * batches
            self._params = self._plugin.train(self._params, *arguments, state=self._state)
        return self._params, perf_counter() - start
