"""The reference's answer to a case, with an allowance that is measured only as far as needed."""

import threading
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from harness import noise
from harness.spec import Arguments, Case, Expected
from harness.trees import Floats, Tree, distance, is_inexact, is_numeric, map_leaves, widened
from harness.workloads.function.outcomes import conformed, precision
from harness.workloads.function.settings import FunctionSettings
from harness.workloads.function.survey import Survey

# The rounds of measuring, in all, before each further judgement.
_ROUNDS, _ROUNDS_IF_SLOW, _SLOW_SECONDS = (2, 8), (1, 2, 4), 0.1
# Among fewer values, none lies within rounding of a threshold by chance.
_FEWEST_ROWS_TO_ALIGN = 100


class Expectation:
    def __init__(self, survey: Survey, case: Case, settings: FunctionSettings) -> None:
        self._survey, self._case, self._settings = survey, case, settings
        self._lock = threading.Lock()
        self._answer = answer = case.memo.get("answer") or survey.attempt(case.arguments, 60)
        self._seconds = answer.seconds if answer else 0.0
        self.value = survey.outcome(case.arguments, answer) if answer else None
        """`None` if the reference refuses the arguments, which only a derived case's can be."""
        self._noise = noise.Noise(self._outcome, case.arguments, self.value, case.dtype)
        rounds = _ROUNDS if self._seconds < _SLOW_SECONDS else _ROUNDS_IF_SLOW
        self.first = self._expected(0, rounds if answer else ())
        """Allows the last rounding alone. Most rewrites need no more, and cost no further call."""

    def is_chaotic(self) -> bool:
        return bool(self.first.alternative and not self.first.alternative().conclusive)

    def conformed(self, output: Tree) -> Tree:
        return conformed(output, self.value, self._aligned)

    def _expected(self, rounds: int, later: tuple[int, ...]) -> Expected:
        self._measure(rounds)
        allowances = map_leaves(self._with_tolerance, self.value, self._noise.allowances())
        more: Callable[[], Expected] | None = None
        if later:
            more = cache(partial(self._expected, later[0], later[1:]))
        return Expected(self.value, allowances, not rounds or self._noise.is_conclusive(), more)

    def _measure(self, rounds: int) -> None:
        case = self._case
        with self._lock:
            if rounds and not self._noise.rounds:
                if "answer" in case.memo and not case.unusual:
                    self._survey.require_same(
                        case.arguments, case.memo["answer"], f"at {case.label}"
                    )
                if precision(case.arguments) not in ("", "float64"):
                    self._noise.include(self._outcome(widened(case.arguments)))
            while self._noise.rounds < rounds:
                self._noise.measure()

    def _outcome(self, arguments: Arguments) -> Tree:
        answer = self._survey.attempt(arguments, self._seconds)
        return answer and conformed(self._survey.outcome(arguments, answer), self.value)

    def _with_tolerance(self, want: Tree, allowed: Floats) -> Floats:
        rtol, atol = self._settings.rtol or 0.0, self._settings.atol or 0.0
        if not is_numeric(want) or not (rtol or atol):
            return allowed
        size = distance(np.asarray(want), np.zeros((), bool))
        return np.where(np.isfinite(size), allowed + atol + rtol * size, allowed)

    def _aligned(self, got: Floats, want: Floats) -> Floats:
        """`got` at the length of `want`, if rounding alone can add or remove so many rows."""
        if len(want) < _FEWEST_ROWS_TO_ALIGN:
            return got
        self._measure(2)
        surplus = len(got) - len(want)
        if abs(surplus) > self._noise.length_change:
            return got
        close = (
            noise.largest(want) * np.finfo(self._case.dtype).eps ** 0.7 if is_inexact(want) else 0
        )
        for _ in range(abs(surplus)):
            shared = min(len(got), len(want))
            apart = (distance(got[:shared], want[:shared]) > close).reshape(shared, -1).any(axis=1)
            at = int(apart.argmax()) if apart.any() else shared
            got = np.delete(got, at, 0) if surplus > 0 else np.insert(got, at, want[at], 0)
        return got
