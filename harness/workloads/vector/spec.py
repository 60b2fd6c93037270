"""The `vector` workload."""

from collections.abc import Iterable, Sequence
from functools import cache, partial
from numbers import Real
from typing import Any

import numpy as np

from harness.errors import UsageError, unknown
from harness.spec import (
    Arguments,
    ArraySettings,
    Case,
    Expected,
    Function,
    Observation,
    Problem,
    Spec,
)
from harness.trees import Floats, Tree
from harness.workloads.arguments import float_array
from harness.workloads.vector import reference
from harness.workloads.vector.diagnosis import diagnose
from harness.workloads.vector.probes import make_case, probe_cases

_PROBLEM, _LENGTH = "million", 1_000_000
_ELEMENTWISE = Function(("v",), returns="a new array, shaped like v")


class VectorSpec(Spec):
    functions = {  # noqa: RUF012
        "dot": Function(("a", "b"), returns="a number"),
        **dict.fromkeys(["exp", "log", "abs"], _ELEMENTWISE),
        "maximum": Function(("v", "c"), returns=_ELEMENTWISE.returns),
        **dict.fromkeys(["square", "reciprocal"], _ELEMENTWISE),
    }
    settings = ArraySettings
    sweep_sizes = {"length": [10**power for power in range(1, 8)]}  # noqa: RUF012

    def reference(self, function: str, *arguments: Any) -> Tree:
        return reference.REFERENCES[function](*arguments)

    def probes(
        self, rng: np.random.Generator, dtype: str, settings: ArraySettings
    ) -> Iterable[Case]:
        length = settings.rows or _LENGTH
        return [case for name in self.functions for case in probe_cases(rng, dtype, name, length)]

    def problems(self, settings: ArraySettings) -> list[Problem]:
        if settings.problem not in (None, _PROBLEM):
            raise unknown("vector problem", settings.problem or "", [_PROBLEM])
        length, dtype = settings.rows or _LENGTH, settings.dtype or "float32"
        size = length * np.dtype(dtype).itemsize

        @cache
        def vector(seed: int) -> Floats:
            return np.asarray(1 - np.random.default_rng(seed).random(length), dtype)

        def build(function: str) -> Case:
            if function == "dot":
                return make_case(function, {"a": vector(0), "b": vector(1)})
            return make_case(
                function, {"v": vector(0), "c": 0.5} if function == "maximum" else {"v": vector(0)}
            )

        return [
            Problem(
                _PROBLEM if length == _LENGTH else "uniform",
                function,
                f"{length:,} elements, {dtype}",
                {"rows": length, "dtype": dtype},
                partial(build, function),
                memory=6 * size,
                bytes_moved=2 * size,
            )
            for function in self.functions
        ]

    def expect(self, case: Case) -> Expected:
        return reference.expect(case)

    def accept(self, function: str, arguments: Arguments) -> Arguments:
        if function == "dot":
            a = float_array("a", arguments["a"], 1)
            b = float_array("b", arguments["b"], 1, a.dtype)
            if len(a) != len(b):
                raise UsageError(f"a and b must be equally long, but have {len(a)} and {len(b)}.")
            return {"a": a, "b": b}
        accepted: Arguments = {"v": float_array("v", arguments["v"], 1)}
        if function == "maximum":
            if not isinstance(arguments["c"], Real):
                raise UsageError(f"c must be a number, not a {type(arguments['c']).__name__}.")
            accepted["c"] = float(arguments["c"])
        return accepted

    def diagnose(self, observations: Sequence[Observation]) -> str | None:
        return diagnose(observations)


SPEC = VectorSpec()
