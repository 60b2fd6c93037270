"""The workload that `mlp` and `logistic` are both instances of."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from harness.errors import UsageError
from harness.results.records import Pictures
from harness.spec import Arguments, Case, Expected, Loop, Observation, Problem, Runner, Spec, Traits
from harness.trees import Floats, Tree, arrays, widened
from harness.workloads.network import diagnosis, functions, loops, pictures, reference, rounding
from harness.workloads.network.model import model_of
from harness.workloads.network.probes import probe_cases
from harness.workloads.network.problems import Recipe, choose_model, make_problems, resolve
from harness.workloads.network.settings import NetworkSettings


class NetworkSpec(Spec):
    functions = functions.FUNCTIONS
    settings = NetworkSettings
    sweep_sizes = {  # noqa: RUF012
        "rows": [1, 10, 30, 100, 300, 1000, 3000, 10_000, 100_000, 1_000_000],
        "batch": [1, 4, 16, 64, 256, 1024],
        "width": [2, 4, 8, 16, 32, 64, 128, 256, 512],
    }

    def __init__(self, *recipes: Recipe) -> None:
        self._recipes = recipes
        self._logistic = recipes[0].layers[-1] == 1

    def reference(self, function: str, *arguments: Any) -> Tree:
        given = dict(zip(self.functions[function].parameters, arguments, strict=True))
        return reference.Network(model_of(given)).answer(given)

    @np.errstate(all="ignore")
    def exact(self, case: Case) -> Tree:
        return reference.Network(model_of(case.arguments)).answer(widened(case.arguments))

    def non_default_settings(self, settings: NetworkSettings) -> Arguments:
        return choose_model(settings, self._logistic).non_default_settings(self._logistic)

    def redirect(self, function: str, arguments: Arguments) -> tuple[str, Arguments]:
        if function == "train_step" and "batch" in arguments:
            function, arguments = "train", arguments | {"steps": 1}  # It keeps the run's place.
        names = *self.functions[function].parameters, *self.functions[function].settings
        return function, {name: arguments[name] for name in names if name in arguments}

    def probes(
        self, rng: np.random.Generator, dtype: str, settings: NetworkSettings
    ) -> Iterable[Case]:
        return probe_cases(rng, dtype, resolve(self._recipes, settings))

    def problems(self, settings: NetworkSettings) -> list[Problem]:
        problems = make_problems(resolve(self._recipes, settings), settings.dtype or "float32")
        return [problems[settings.function or "train"]]

    def expect(self, case: Case) -> Expected:
        return rounding.expect(case)

    def step_by_step_reference(self, case: Case) -> Callable[[Tree], Expected] | None:
        # A smooth run drifts only where it is unstable, and then single steps are in doubt too.
        return None if case.smooth else rounding.Follower(case).expect_step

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
        X, layers = arguments["X"], reference.layers_of(arguments["params"])
        dtype = "float32" if X.itemsize == 4 else "float64"
        found = functions.traits(dtype, len(X), layers, model_of(arguments))
        if "steps_per_call" in arguments:
            found["steps_per_call"] = arguments["steps_per_call"]
        return found

    def loop(
        self, function: str, traits: Traits, named_settings: Mapping[str, Collection[str]]
    ) -> Loop | None:
        return loops.choose(function, traits, named_settings)

    def accept(self, function: str, arguments: Arguments) -> Arguments:
        return functions.accept(arguments, self._logistic)

    def diagnose(self, observations: Sequence[Observation]) -> str | None:
        return diagnosis.diagnose(observations, self._logistic)

    def still_right(self, observations: Sequence[Observation]) -> str | None:
        return diagnosis.still_right(observations)

    def discrete_outputs(self, case: Case, output: Tree, run: Runner) -> tuple[str, Floats] | None:
        if not pictures.has_classes(case):
            return None
        if case.function != "predict":
            output = pictures.predict(run, output, case.arguments["X"], case)
        return None if output is None else ("labels", reference.labels(output))

    def illustrate(
        self, problem: Problem, runners: Mapping[str, Runner], include_data: bool
    ) -> Pictures | None:
        if problem.function != "train":
            return None
        private = "data" in problem.settings and not include_data
        return pictures.illustrate(problem.case, runners, private)
