"""One plugin holding one training problem, in a worker or in this process."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, TypeAlias

import numpy as np

from harness.checking.verdict import judge
from harness.contract import Implementation
from harness.errors import PluginError, UnavailableError
from harness.options import Settings
from harness.paths import without_home
from harness.report.findings import printable
from harness.running.launch import as_launched
from harness.running.messages import Ran, StoppedError
from harness.running.process import Worker
from harness.running.worker import Session
from harness.spec import Arguments, Case, Expected
from harness.training.resuming import RESUME, SPEC, WORKLOAD
from harness.trees import Floats, Tree, map_arrays
from harness.workloads.network.reference import Params

Request: TypeAlias = Callable[..., Any]
"""Calls a method of a `Session`, by name."""

_TRAINING, _PREDICTING = range(2)


class Trainer:
    """What it returns has the right form. Whether the values are right is for the caller."""

    def __init__(self, request: Request, implementation: Implementation, case: Case) -> None:
        self.name, self.case, self._request = implementation.name, case, request
        self._limit = request("open", WORKLOAD, implementation).limit
        self._require_support("train", case.arguments)
        request("stage", _TRAINING, RESUME, case.arguments)
        self._unaudited = True

    def advance(self, steps: int) -> tuple[Params, float]:
        """The weights after so many more steps, and the seconds that the steps took."""
        ran: Ran = self._request("run", _TRAINING, steps, 0.0, self._unaudited)
        self._unaudited = False
        if ran.misconduct:
            raise PluginError(f"{self.name} is wrong in train: {ran.misconduct}.")
        self.require("train", _any_values_like(self.case.arguments["params"]), ran.outputs[0])
        return ran.outputs[0], ran.seconds[0]

    def predict(self, params: Params, X: Floats) -> Floats:
        arguments = {"params": params, "X": np.ascontiguousarray(X, self.case.dtype)}
        self._require_support("predict", arguments)
        self._request("stage", _PREDICTING, "predict", arguments)
        probabilities: Floats = self._request("run", _PREDICTING, 1, 0.0, False).outputs[0]
        like = np.zeros((len(X), len(params[-1][1])), self.case.dtype)
        self.require("predict", _any_values_like(like), probabilities)
        return probabilities

    def require(self, function: str, expected: Expected, output: Tree) -> None:
        verdict = judge(SPEC.functions[function], self.case, expected, output)
        if verdict.mismatch and (expected.decisive or not verdict.well_formed):
            raise PluginError(f"{self.name} is wrong in {function}: {verdict.mismatch}.")

    def _require_support(self, function: str, arguments: Arguments) -> None:
        if self._request("first_supported", function, [SPEC.traits(arguments)]) is None:
            raise UnavailableError(f"this problem is outside its limit: {self._limit}")


def in_process(implementation: Implementation, case: Case) -> Trainer:
    session = Session()

    def request(name: str, *arguments: Any) -> Any:
        return getattr(session, name)(*arguments)

    try:
        return Trainer(request, implementation, case)
    except UnavailableError as error:
        raise _unavailable(implementation, str(error)) from error


@contextmanager
def in_worker(implementation: Implementation, case: Case, settings: Settings) -> Iterator[Trainer]:
    """A plugin that raises, crashes or hangs becomes a `PluginError`."""
    launched, environment = as_launched(implementation, settings)
    with closing(Worker(environment, settings.timeout, threading.Event())) as worker:
        try:
            yield Trainer(worker.request, launched, case)
        except UnavailableError as error:
            raise _unavailable(implementation, str(error)) from None
        except StoppedError as stop:
            if stop.status.absent:
                raise _unavailable(implementation, stop.detail) from None
            message = f"{implementation.name} {stop.status}: {stop.detail}"
            if printed := worker.last_output:
                message += f"\nIt last printed: {printed}"
            raise PluginError(printable(without_home(message))) from None


def _unavailable(implementation: Implementation, reason: str) -> UnavailableError:
    return UnavailableError(printable(f"{implementation.name} cannot run here: {reason}"))


def _any_values_like(tree: Tree) -> Expected:
    return Expected(tree, map_arrays(lambda _: 1.0, tree), decisive=False)
