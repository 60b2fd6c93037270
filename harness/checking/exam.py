"""What every plugin in a run is asked, and the reference's answers, each worked out once."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from harness.options import DTYPES, Options, Settings
from harness.plugins.registry import discover, load_spec
from harness.spec import Case, Expected, Problem


class Exam:
    def __init__(self, options: Options, settings: Settings) -> None:
        self.options, self.settings = options, settings
        self.workload = discover().workload(options.workload)
        self.spec = load_spec(self.workload)
        self.problems: Sequence[Problem] = self.spec.problems(options)
        self.cancelled = threading.Event()
        """Set this to kill every worker that is busy with the exam."""
        self._lock, self._reference_lock = threading.Lock(), threading.Lock()

    def probes(self) -> list[Case]:
        """Smallest first, so that the first failure is the smallest."""
        with self._lock:
            return self._probes

    def case(self, problem: Problem) -> Case:
        with self._lock:
            return problem.case

    def expected(self, case: Case) -> Expected:
        key = ("expected", case.steps)
        if key not in case.memo:
            with self._reference_lock:
                if key not in case.memo:
                    case.memo[key] = self.spec.expect(case)
        expected: Expected = case.memo[key]
        return expected

    @contextmanager
    def working_ahead(self) -> Iterator[None]:
        """Work out the probes' answers meanwhile, in the time that a plugin's calls take."""
        pool = ThreadPoolExecutor(1)
        try:
            for case in self.probes():
                pool.submit(self.expected, case)
            yield
        finally:
            pool.shutdown(cancel_futures=True)

    @cached_property
    def _probes(self) -> list[Case]:
        cases: list[Case] = []
        for dtype in [self.options.dtype] if self.options.dtype else DTYPES:
            rng = np.random.default_rng([self.settings.seed, DTYPES.index(dtype)])
            cases += self.spec.probes(rng, dtype, self.options)
        cases = [case for case in cases if self.options.function in (None, case.function)]
        # A function that the others are built on is judged before them.
        order = list(self.spec.functions)
        return sorted(cases, key=lambda case: (order.index(case.function), case.work))
