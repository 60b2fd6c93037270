"""What every plugin in a run is asked, and the reference's answers, each worked out once."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from typing import Any

from harness.calling.pool import Pool
from harness.contract import Implementation, Workload
from harness.errors import unknown
from harness.options import Options
from harness.selecting.candidates import Catalogue
from harness.selecting.registry import open_spec
from harness.spec import Case, Expected, Interface, Problem, Settings, Spec


class Suite:
    def __init__(
        self,
        workload: Workload,
        settings: Settings,
        options: Options,
        objects: Sequence[Implementation] = (),
        like: "Suite | None" = None,
    ) -> None:
        """`objects` are plugins from Python. `like` is a suite of the same run, to share a spec."""
        self.workload, self.options = workload, options
        self.cancelled: threading.Event = like.cancelled if like else threading.Event()
        """Set this to kill every worker that is busy with the run."""
        self.pool: Pool = like.pool if like else Pool()
        self.spec: Spec = (
            like.spec if like else open_spec(workload, settings, options, self.cancelled)
        )
        self.catalogue = Catalogue(workload, self.spec.implementations(), objects)
        if settings.function not in (None, *self.spec.functions):
            raise unknown("function", settings.function or "", self.spec.functions)
        self.settings: Settings = self.spec.resolved(settings)
        self.functions = [name for name in self.spec.functions if settings.function in (None, name)]
        problems = self.spec.problems(self.settings)
        self.problems = [problem for problem in problems if problem.function in self.functions]
        """Those to time."""
        self._unrequested_cases: dict[str, list[Case]] = {}
        self._data_lock, self._reference_lock = threading.RLock(), threading.Lock()

    def close(self) -> None:
        self.pool.close()
        self.spec.close()

    @property
    def interface(self) -> Workload | Interface:
        """What a plugin's process is told of the workload."""
        return self.spec.interface() or self.workload

    @property
    def required(self) -> list[str]:
        """The functions that a file must define to be a plugin."""
        functions = self.spec.functions
        return sorted({functions[name].fallback or name for name in self.functions})

    def varied(self, name: str, value: Any) -> "Suite":
        """The same suite, with the number of threads or one setting changed."""
        settings, options = self.settings, self.options
        if name == "threads":
            options = replace(options, threads=value)
        else:
            settings = settings.varied(name, value)
        return Suite(self.workload, settings, options, self.catalogue.objects, like=self)

    def functions_with(self, problem: Problem) -> list[str]:
        """Those whose verdicts stand in a problem's row: its own, and any that are not timed."""
        timed = {other.function for other in self.problems}
        return [name for name in self.functions if name == problem.function or name not in timed]

    def problems_of(self, function: str) -> list[Problem]:
        """The user's problem, for a function that is timed and for one that is not."""
        with self._data_lock:
            return self._problems_by_function[function]

    def probes(self, function: str) -> list[Case]:
        """Smallest first, so that the first failure is the smallest."""
        with self._data_lock:
            return [case for case in self._probes if case.function == function]

    def unrequested_cases(self, function: str) -> list[Case]:
        with self._data_lock:
            if function not in self._unrequested_cases:
                self._unrequested_cases[function] = list(self.spec.unrequested_cases(function))
            return self._unrequested_cases[function]

    def case(self, problem: Problem) -> Case:
        with self._data_lock:
            return problem.case

    def expected(self, case: Case) -> Expected:
        key = ("expected", case.steps)
        if key not in case.memo:
            with self._reference_lock:
                if key not in case.memo:
                    case.memo[key] = self.spec.expect(case)
        expected: Expected = case.memo[key]
        return expected

    def require_feasible(self) -> None:
        for problem in self.problems:
            case = self.case(problem).with_steps(1)
            self.spec.require_feasible(case, self.expected(case))

    @contextmanager
    def working_ahead(self) -> Iterator[None]:
        """Work out the probes' answers meanwhile, in the time that a plugin's calls take."""
        done = threading.Event()

        def work() -> None:
            cases = (case for function in self.functions for case in self.probes(function))
            for case in takewhile(lambda _: not done.is_set(), cases):
                self.expected(case)

        # An error in it is met again by whoever needs that answer.
        with ThreadPoolExecutor(1) as pool:
            pool.submit(work)
            try:
                yield
            finally:
                done.set()

    @cached_property
    def _probes(self) -> list[Case]:
        cases = self.spec.all_probes(self.options.seed or 0, self.settings)
        return sorted(cases, key=lambda case: case.work)

    @cached_property
    def _problems_by_function(self) -> dict[str, list[Problem]]:
        found = {}
        for name in self.functions:
            problems = self.problems
            if not any(problem.function == name for problem in problems):
                problems = list(self.spec.problems(replace(self.settings, function=name)))
            found[name] = [problem for problem in problems if problem.function == name]
        return found
