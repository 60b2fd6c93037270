"""The sizes of a sweep, each with its suite."""

from collections.abc import Callable, Iterator

from harness.checking.suite import Suite
from harness.errors import UsageError
from harness.selecting.sizes import choose_axis


class SweepPlan:
    def __init__(self, suite: Suite, require_memory: Callable[[Suite], None]) -> None:
        """A default size that does not fit is left out. One that the user gave is an error."""
        axis = choose_axis(suite.spec, suite.settings, suite.options.vary, suite.options.sizes)
        self.varied = axis.name
        self._waiting: list[tuple[int, Suite]] = []
        for size in axis.sizes:
            try:
                require_memory(sized := suite.varied(axis.field, size))
            except UsageError:
                if suite.options.sizes or not self._waiting:
                    raise
            else:
                self._waiting.append((size, sized))
        problems = {repr([(p.settings, p.label) for p in s.problems]) for _, s in self._waiting}
        if len(self._waiting) > 1 and len(problems) == 1 and axis.field != "threads":
            raise UsageError(f"{axis.name} does not change the problem of {suite.workload.name}.")

    def __iter__(self) -> Iterator[tuple[int, Suite]]:
        """It lets go of each suite, so that one size's data is freed before the next is made."""
        while self._waiting:
            yield self._waiting.pop(0)
