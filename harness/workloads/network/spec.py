"""The workload that `mlp` and `logistic` are both instances of."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from harness.errors import UsageError
from harness.results.records import Pictures
from harness.spec import Arguments, Case, Expected, Loop, Observation, Problem, Runner, Spec, Traits
from harness.trees import Floats, Tree, arrays
from harness.workloads.network import diagnosis, functions, loops, pictures, reference, rounding
from harness.workloads.network.probes import probe_cases
from harness.workloads.network.problems import Recipe, make_problems, resolve
from harness.workloads.network.settings import NetworkSettings


class NetworkSpec(Spec):
    functions = functions.FUNCTIONS
    settings = NetworkSettings
    sweep_sizes = {  # noqa: RUF012
        "rows": [1, 10, 30, 100, 300, 1000, 3000, 10_000, 100_000, 1_000_000],
        "width": [2, 4, 8, 16, 32, 64, 128, 256, 512],
    }

    def __init__(self, *recipes: Recipe) -> None:
        self._recipes = recipes
        self._logistic = recipes[0].layers[-1] == 1

    def reference(self, function: str, *arguments: Any) -> Tree:
        return getattr(reference.Network(), function)(*arguments)

    def probes(
        self, rng: np.random.Generator, dtype: str, settings: NetworkSettings
    ) -> Iterable[Case]:
        recipe = resolve(self._recipes, settings)
        return probe_cases(rng, dtype, self._logistic, recipe.rows, recipe.layers)

    def problems(self, settings: NetworkSettings) -> list[Problem]:
        problems = make_problems(resolve(self._recipes, settings), settings.dtype or "float32")
        return [problems[settings.function or "train"]]

    def expect(self, case: Case) -> Expected:
        return rounding.expect(case)

    def magnified(self, case: Case) -> Case | None:
        if case.arguments.get("lr", 1) > 0.1:
            return None
        return case.with_steps(1).with_arguments({"lr": 1.0})

    def require_feasible(self, case: Case, expected: Expected) -> None:
        largest = np.finfo(case.dtype).max
        if not all((np.abs(array) <= largest).all() for array in arrays(expected.value)):
            raise UsageError(
                f"Training diverged at once: its first step overflows {case.dtype}; "
                "lower --lr or --reg."
            )

    def traits(self, arguments: Arguments) -> dict[str, Any]:
        X = arguments["X"]
        return {
            "dtype": "float32" if X.itemsize == 4 else "float64",
            "rows": len(X),
            "layers": reference.layers_of(arguments["params"]),
            "activation": "tanh",
            "output": "sigmoid" if self._logistic else "softmax",
            "loss": "cross-entropy",
            "batch": len(X),
            "optimizer": "sgd",
        }

    def loop(
        self, function: str, traits: Traits, named: Mapping[str, Collection[str]]
    ) -> Loop | None:
        return loops.choose(function, traits, named)

    def accept(self, function: str, arguments: Arguments) -> Arguments:
        return functions.accept(arguments, self._logistic)

    def diagnose(self, observations: Sequence[Observation]) -> str | None:
        return diagnosis.diagnose(observations)

    def still_right(self, observations: Sequence[Observation]) -> str | None:
        return diagnosis.still_right(observations)

    def decisions(self, case: Case, output: Tree, run: Runner) -> tuple[str, Floats] | None:
        if case.function != "predict":
            output = pictures.predict(run, output, case.arguments["X"])
        return None if output is None else ("labels", reference.labels(output))

    def illustrate(
        self, problem: Problem, runners: Mapping[str, Runner], include_data: bool
    ) -> Pictures | None:
        if problem.function != "train":
            return None
        private = "data" in problem.settings and not include_data
        return pictures.illustrate(problem.case, runners, private)
