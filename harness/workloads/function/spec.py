"""The `Spec` for one run on a user's `reference` and `inputs`."""

import pickle
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from harness.calling import devices
from harness.contract import Implementation, Workload
from harness.errors import UsageError, unknown
from harness.options import Options
from harness.prose import listed
from harness.spec import Case, Expected, Function, Observation, Problem, Spec
from harness.trees import Tree, leaves
from harness.workloads.function import cases, diagnosis
from harness.workloads.function.cases import Call
from harness.workloads.function.expectations import Expectation
from harness.workloads.function.interface import FunctionInterface, Target, stands_for
from harness.workloads.function.outcomes import array_name
from harness.workloads.function.reference import DefinitionError, Reference
from harness.workloads.function.settings import SIZE, FunctionSettings
from harness.workloads.function.survey import Survey

_COPIES = 8
"""Of its arguments and result, in a process: a call's own, the staged ones, and temporaries."""
_FEWEST_CONCLUSIVE = 2


class FunctionSpec(Spec):
    settings = FunctionSettings

    def __init__(
        self,
        workload: Workload,
        settings: FunctionSettings,
        options: Options,
        cancelled: threading.Event,
    ) -> None:
        self._workload, self._settings, self._timeout = workload, settings, options.timeout
        self._reference = reference = Reference(workload, options, cancelled)
        self._described = described = reference.description
        names = list(described.functions)
        self.baseline = names[0] if len(names) == 1 else "reference"
        if settings.function not in (None, *names):
            raise unknown("function", settings.function or "", names)
        self._require_keywords(settings)
        self._surveys = {
            name: Survey(reference, name, options.seed or 0, settings.keywords, settings.size)
            for name in names
            if settings.function in (None, name)
        }
        self.functions = {name: self._function(name) for name in names}
        self.sweep_sizes = {SIZE: min((s.sweep_sizes() for s in self._surveys.values()), key=max)}
        for name, default in described.keywords.items():
            value = settings.keywords.get(name, default)
            if type(value) is int and value > 0:
                self.sweep_sizes[name] = sorted({max(1, value * 2**p // 4) for p in range(6)})
            else:
                self.sweep_sizes[name] = []

    def before_timing(self) -> None:
        self._reference.keep_quiet()

    def close(self) -> None:
        self._reference.close()

    def implementations(self) -> list[Implementation]:
        source = self._workload.definition
        assert source
        found = [replace(source, name=self.baseline, attribute="reference")]
        for name, attribute in self._described.candidates:
            if stands_for(f"{attribute} {name}", self.functions) in (None, *self._surveys):
                taken = name in {other.name for other in found}
                found.append(
                    replace(source, name=attribute if taken else name, attribute=attribute)
                )
        return found

    def interface(self) -> FunctionInterface:
        targets = {}
        for name, survey in self._surveys.items():
            known = self._described.functions[name]
            sample = pickle.dumps(survey.sample.arguments)
            targets[name] = Target(known.positional, known.identity, sample)
        return FunctionInterface(self.functions, targets)

    def resolved(self, settings: FunctionSettings) -> FunctionSettings:
        self._require_keywords(settings)
        size = settings.size or min(survey.default_size() for survey in self._surveys.values())
        return replace(settings, size=size)

    def traits(self, arguments: Any) -> dict[str, Any]:
        return {}

    def reference(self, function: str, *arguments: Any) -> Tree:
        survey = self._surveys[function]
        named = dict(zip(survey.sample.arguments, arguments, strict=False))
        return survey.outcome(named, self._reference.call(function, named, "on these arguments"))

    def probes(self, rng: np.random.Generator, dtype: str, settings: Any) -> Iterator[Call]:
        for survey in self._surveys.values():
            yield from cases.probes(survey, lambda call: self._expectation(call).is_chaotic())

    def all_probes(self, seed: int, settings: Any) -> Iterable[Call]:
        """`inputs` chooses the dtypes."""
        return self.probes(np.random.default_rng(seed), "", settings)

    def unrequested_cases(self, function: str) -> Iterable[Call]:
        return cases.unrequested_cases(self._surveys[function])

    def problems(self, settings: FunctionSettings) -> list[Problem]:
        return [self._problem(survey, settings) for survey in self._surveys.values()]

    def expect(self, case: Case) -> Expected:
        return self._expectation(case).first

    def exact(self, case: Case) -> Tree:
        return self._expectation(case).value

    def conformed(self, case: Case, output: Tree) -> Tree:
        return self._expectation(case).conformed(output)

    def between(self, passing: Case, failing: Case) -> Call | None:
        low, high = (case.n if isinstance(case, Call) else None for case in (passing, failing))
        if low and high and high - low > 1:
            survey = self._surveys[failing.function]
            with suppress(DefinitionError):
                return cases.make_call(survey, survey.trial((low + high) // 2))
        return None

    def investigate(
        self, observations: Sequence[Observation], observe: Callable[[Case], Observation]
    ) -> str | None:
        function = observations[0].case.function
        outputs = self._surveys[function].outputs
        return diagnosis.diagnose(
            observations, self.functions[function], outputs, observe, self.exact
        )

    def unproven(self, observations: Sequence[Observation]) -> str | None:
        if not any(_says_something(seen.expected.value) for seen in observations):
            return "the reference gives only NaN or nothing for every input; change `inputs`"
        if sum(seen.expected.conclusive for seen in observations) < _FEWEST_CONCLUSIVE:
            return (
                "rounding alone changes the reference's results completely, so they cannot be "
                "judged; let `inputs` or `edge_cases` ask for fewer iterations"
            )
        return None

    def notes(self, observations: Sequence[Observation]) -> Iterator[str]:
        function = observations[0].case.function
        if tolerance := _tolerance(self._settings):
            yield f"It was allowed {tolerance} beyond rounding."
        yield from self._other_widths(observations[-1])
        if len(observations) == 1 and not observations[0].expected.conclusive:
            yield (
                f"At {observations[0].case.label} rounding alone changes the reference's results "
                "completely, so only smaller cases could be judged."
            )
        if len(observations) > 1 and (refused := self._surveys[function].refused):
            sizes = listed(f"{n:,}" for n in refused)
            yield f"It was not tried at n = {sizes}, where `inputs` or the reference fails."

    def _other_widths(self, observation: Observation) -> Iterator[str]:
        name = self.functions[observation.case.function].array_name
        pairs = zip(leaves(observation.expected.value), leaves(observation.output), strict=True)
        for (at, want), (_, got) in pairs:
            both = isinstance(want, np.ndarray) and isinstance(got, np.ndarray)
            if both and want.dtype != got.dtype:
                yield f"It gives {name(at)} as {got.dtype}, and the reference as {want.dtype}."
                return

    def _expectation(self, case: Case) -> Expectation:
        if "expectation" not in case.memo:
            made = Expectation(self._surveys[case.function], case, self._settings)
            case.memo.setdefault("expectation", made)
        found: Expectation = case.memo["expectation"]
        return found

    def _function(self, name: str) -> Function:
        changed = self._surveys[name].changed if name in self._surveys else ()
        return Function(
            self._described.functions[name].positional,
            depth=devices.ANY_DEPTH,
            overwrites=changed,
            array_name=partial(array_name, bool(changed)),
            strict=False,
        )

    def _problem(self, survey: Survey, settings: FunctionSettings) -> Problem:
        n, keywords = settings.size or 1, settings.keywords
        seconds, space = survey.forecast(n)

        def build() -> Call:
            if seconds > 20 * self._timeout:
                raise UsageError(
                    f"The reference {survey.function} would take about {seconds:,.0f} s at "
                    f"n = {n:,}; choose a smaller --size, or raise --timeout."
                )
            call = cases.make_call(survey, survey.problem(n, keywords))
            return replace(call, nanoseconds=min(call.cost, 4e9 * seconds))

        parts = [f"n = {n:,}", *(f"{k} = {v!r}" for k, v in keywords.items()), _tolerance(settings)]
        return Problem(
            survey.function,
            survey.function,
            ", ".join(filter(None, parts)),
            {
                "size": n,
                "set": {key: repr(value) for key, value in keywords.items()},
                "reference": self._described.functions[survey.function].fingerprint,
            },
            build,
            memory=int(_COPIES * space),
            identify=lambda case: {"inputs": survey.fingerprint(case.arguments)},
        )

    def _require_keywords(self, settings: FunctionSettings) -> None:
        known = self._described.keywords
        for name in settings.keywords.keys() - known.keys():
            if not known:
                raise UsageError(f"--set {name} needs `inputs` to take a keyword of that name.")
            raise unknown("keyword of inputs", name, known)


def _tolerance(settings: FunctionSettings) -> str:
    given = {"rtol": settings.rtol, "atol": settings.atol}
    return " and ".join(f"{name} {value:g}" for name, value in given.items() if value)


def _says_something(value: Tree) -> bool:
    found = (leaf for _, leaf in leaves(value) if leaf is not None)
    return any(np.any(leaf == leaf) for leaf in found)
