"""One function's probe cases, in shapes that the plugin supports. Every category must pass."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from harness.calling.messages import StoppedError
from harness.checking.checker import Checker
from harness.checking.pace import Pace
from harness.prose import counted, listed
from harness.results.records import Status
from harness.spec import ORDINARY, Case, Observation

# A larger form of a category that has passed is left out if it would take longer.
_PATIENCE_SECONDS = 5.0
# Only an interpreted loop takes so long for each operation, and it is not worth even that wait.
_INTERPRETED_SECONDS, _PATIENCE_IF_INTERPRETED = 1e-8, 0.1
_MEASURABLE_SECONDS = 0.005
_SIMULATED_FLOPS, _SIMULATED_STEPS = 20_000, 5
# A limit may force every probe into one large shape. Then one of each category is enough.
_LARGE_RESHAPED_FLOPS = 1e8
_SHAPES_AT_ONCE = 500
_FRUITLESS_SEARCHES = 3


@dataclass
class Probing:
    """Runs the probes, and keeps what they showed so far."""

    checker: Checker
    function: str
    pace: Pace
    simulated: bool
    seen: list[Observation] = field(default_factory=list)
    limited: bool = False
    _too_large: float = math.inf
    _interpreted: bool = False
    """Whether its last large call ran at pure Python's speed, in processor time."""
    # These three hold the dtype and the category of cases.
    _passed: set[tuple[str, str]] = field(default_factory=set)
    _too_slow: list[tuple[str, str]] = field(default_factory=list)
    _unfitting: list[tuple[str, str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.remaining = self._cases()

    def run(self) -> None:
        """Raises `StoppedError` on a failure, or if a category of probe could not be asked."""
        for case in self.remaining:
            try:
                self._ask(case)
            except StoppedError as stop:
                if stop.status is not Status.OUT_OF_MEMORY or not self._is_optional(case):
                    raise
                self._too_slow.append((case.dtype, case.category))
                self._too_large = case.cost
                self.checker.start(watch_files=True)
        self.checker.current = None
        if categories := self._categories_without_a_pass(self._too_slow):
            raise StoppedError(
                Status.UNPROVEN,
                f"it would take too long over every probe with {listed(categories)}; "
                "raise --timeout",
            )
        if self.seen and ORDINARY in self._categories_without_a_pass(self._unfitting):
            raise StoppedError(Status.UNPROVEN, NOTHING_FITS)
        if self.seen and (gap := self.checker.suite.spec.unproven(self.seen)):
            raise StoppedError(Status.UNPROVEN, gap)

    def notes(self) -> Iterator[str]:
        if self._too_slow:
            cases = counted(len(self._too_slow), "probe case")
            yield f"{self.function} is too slow for {cases}, each a larger form of one that passed."
        if self.seen and (categories := self._categories_without_a_pass(self._unfitting)):
            yield f"No probe of {self.function} with {listed(categories)} fits its limit."
        yield from self.checker.suite.spec.notes(self.seen) if self.seen else ()

    def _ask(self, case: Case) -> None:
        self.checker.stage(case)
        reply, observation = self.checker.run(case)
        if case.next_call:
            following = case.next_call(observation.output)
            self.checker.stage(following)
            self.checker.run(following)
        self.seen.append(observation)
        self.pace.add(case, reply.seconds[0])
        self._passed.add((case.dtype, case.category))
        slow = max(_MEASURABLE_SECONDS, _INTERPRETED_SECONDS * case.work)
        alone = reply.other_threads < reply.own_thread / 10 and not self.checker.opened.device
        if _INTERPRETED_SECONDS * case.work >= _MEASURABLE_SECONDS / 10:
            self._interpreted = alone and reply.own_thread > slow

    def _is_optional(self, case: Case) -> bool:
        """Whether a smaller case of its category has passed, and it is past the user's size."""
        suite = self.checker.suite
        own = max(suite.case(problem).cost for problem in suite.problems_of(self.function))
        return (case.dtype, case.category) in self._passed and case.cost > own

    def _categories_without_a_pass(self, skipped: list[tuple[str, str]]) -> list[str]:
        # A dtype that it supports in no shape is outside its limit, and no gap.
        dtypes = {dtype for dtype, _ in [*self._passed, *self._too_slow]}
        gaps = [key for key in skipped if key[0] in dtypes and key not in self._passed]
        return list(dict.fromkeys(category for _, category in gaps))

    def _cases(self) -> Iterator[Case]:
        suite = self.checker.suite
        for original in suite.probes(self.function):
            key = original.dtype, original.category
            case = original if self.checker.supports(original) else self._reshaped(original)
            if case is None:
                self._unfitting.append(key)
                continue
            if self.simulated and (case.cost > _SIMULATED_FLOPS or case.steps > _SIMULATED_STEPS):
                continue
            patience = suite.options.longest_call
            if key in self._passed:
                if case is not original and case.work > max(_LARGE_RESHAPED_FLOPS, original.work):
                    continue
                patience = min(_PATIENCE_SECONDS, patience / 2)
                if self._interpreted:
                    patience = min(patience, _PATIENCE_IF_INTERPRETED)
            if (key in self._passed and case.cost >= self._too_large) or (
                not self.simulated and self.pace.exceeds(self.checker, case, patience)
            ):
                self._too_slow.append(key)
            elif case.steps <= 1 or suite.expected(case).conclusive:
                yield case

    def _reshaped(self, case: Case) -> Case | None:
        """The first of its alternatives that the plugin supports."""
        self.limited = True
        failures = sum(dtype == case.dtype for dtype, _ in self._unfitting)
        if failures >= _FRUITLESS_SEARCHES and all(d != case.dtype for d, _ in self._passed):
            return None
        alternatives = iter(case.alternatives())
        while batch := list(islice(alternatives, _SHAPES_AT_ONCE)):
            index = self.checker.session.first_supported(self.function, [t for t, _ in batch])
            if index is not None:
                return batch[index][1]()
        return None


NOTHING_FITS = (
    "no ordinary probe case fits its limit; widen `supports`, or choose a problem that it supports"
)
