"""How long a function would take on a case, forecast from its calls on smaller ones."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.checking.checker import Checker
from harness.spec import Case


@dataclass(frozen=True)
class TimedCall:
    """One call."""

    cost: float
    steps: int
    seconds: float


class Pace:
    def __init__(self, history: Sequence[TimedCall] = ()) -> None:
        self.history = list(history)
        self._unconfirmed: Case | None = None
        """The largest case so far, if it has only been called once."""

    def add(self, case: Case, seconds: float, warm: bool = False) -> None:
        if not case.steps:
            return
        if case.cost >= max((timed.cost for timed in self.history), default=0):
            self._unconfirmed = None if warm else case
        self.history.append(TimedCall(case.cost, case.steps, seconds))

    def exceeds(self, checker: Checker, case: Case, seconds: float) -> bool:
        """Whether `case` would take longer. A first call may have compiled, so none decides it."""
        if self.forecast(case) > seconds and (largest := self._unconfirmed):
            checker.stage(largest)
            self.add(largest, checker.run(largest)[0].seconds[0], warm=True)
        return self.forecast(case) > seconds

    def forecast(self, case: Case) -> float:
        """A cost for each step, and one for each operation beyond that."""
        if not self.history:
            return 0.0
        overhead = min(timed.seconds / timed.steps for timed in self.history)
        largest = max(self.history, key=lambda timed: (timed.cost, -timed.seconds / timed.steps))
        fixed = min(timed.seconds for timed in self.history if timed.steps >= largest.steps)
        beyond = max(0.0, largest.seconds - fixed) / largest.steps
        return case.steps * (overhead + beyond * case.cost / (largest.cost or 1))
