"""The workload that `mlp` and `logistic` are both instances of."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from harness.options import Options
from harness.results.records import Pictures
from harness.spec import Arguments, Case, Expected, Observation, Problem, Runner, Spec
from harness.trees import Floats, Tree
from harness.workloads.network import functions, pictures, reference, rounding
from harness.workloads.network.diagnosis import diagnose
from harness.workloads.network.probes import probe_cases
from harness.workloads.network.problems import Recipe, make_problem, resolve


class NetworkSpec(Spec):
    functions = functions.FUNCTIONS
    sweep_sizes = {  # noqa: RUF012
        "rows": [1, 10, 30, 100, 300, 1000, 3000, 10_000, 100_000, 1_000_000],
        "width": [2, 4, 8, 16, 32, 64, 128, 256, 512],
    }

    def __init__(self, *recipes: Recipe) -> None:
        self._recipes = recipes
        self._logistic = recipes[0].layers[-1] == 1

    def reference(self, function: str, *arguments: Any) -> Tree:
        return getattr(reference.Network(), function)(*arguments)

    def probes(self, rng: np.random.Generator, dtype: str, options: Options) -> Iterable[Case]:
        return probe_cases(rng, dtype, self._logistic, resolve(self._recipes, options).layers)

    def problems(self, options: Options) -> list[Problem]:
        recipe = resolve(self._recipes, options)
        return [make_problem(recipe, options.function or "train", options.dtype or "float32")]

    def expect(self, case: Case) -> Expected:
        return rounding.expect(case)

    def traits(self, arguments: Arguments) -> dict[str, Any]:
        X = arguments["X"]
        return {
            "dtype": "float32" if X.itemsize == 4 else "float64",
            "rows": len(X),
            "layers": reference.layers_of(arguments["params"]),
        }

    def accept(self, function: str, arguments: Arguments) -> Arguments:
        return functions.accept(arguments, self._logistic)

    def diagnose(self, observations: Sequence[Observation]) -> str | None:
        return diagnose(observations)

    def labels(self, case: Case, output: Tree, run: Runner) -> Floats | None:
        if case.function == "predict":
            return reference.labels(output)
        return pictures.predicted_labels(run, output, case.arguments["X"])

    def illustrate(self, problem: Problem, runners: Mapping[str, Runner]) -> Pictures | None:
        return pictures.illustrate(problem.case, runners) if problem.function == "train" else None
