"""Training by whole rounds of the batches, as scikit-learn counts it."""

from time import perf_counter
from typing import Any

import numpy as np

from harness.calling.importing import Importer
from harness.calling.plugin import Plugin
from harness.calling.staging import StagedCall
from harness.contract import Implementation
from harness.errors import UsageError
from harness.spec import Case
from harness.trees import Tree, copied, map_arrays
from harness.workloads import mlp


class Epochs:
    """A `Runner` in this process, for which each of a case's steps is an epoch.

    The rows are the same in every epoch, so they are not validated again, as `load` would.
    """

    def __init__(self, implementation: Implementation, rng: np.random.Generator | None) -> None:
        """`rng` puts the rows in a new order for each epoch."""
        self._importer, self._rng = Importer(implementation, mlp.SPEC.functions), rng
        self._plugin = Plugin(self._importer.load(), mlp.SPEC)

    def __call__(self, case: Case, like: Tree, resume: bool = False) -> tuple[Tree, float]:
        start, given, plugin = perf_counter(), case.arguments, self._plugin
        batches = len(range(0, len(given["X"]), given["batch"]))
        with self._importer.scope:
            if not resume:
                if not plugin.supports("train", mlp.SPEC.traits(given)):
                    raise UsageError(f"This problem is outside the plugin's limit: {plugin.limit}")
                self._params, self._state = given["params"], dict[str, Any]()
            params = copied(self._params)
            for epochs in [1] * case.steps if self._rng else [case.steps]:
                call = given | self._rows(case) | {"params": params, "steps": epochs * batches}
                staged = StagedCall(plugin, "train", call)
                result = plugin.download(staged.call_once(self._state), staged.function.depth)
                params = map_arrays(np.ascontiguousarray, result)
        self._params = params
        return params, perf_counter() - start

    def _rows(self, case: Case) -> dict[str, Any]:
        if not self._rng:
            return {}
        order = self._rng.permutation(len(case.arguments["X"]))
        return {name: case.arguments[name].take(order, axis=0) for name in ("X", "Y")}
