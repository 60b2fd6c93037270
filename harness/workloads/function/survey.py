"""One reference on larger and larger inputs: its answers, its cost, and what it changes."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np

from harness import allowance, noise
from harness.calling.messages import NotAnArray
from harness.results.records import Status
from harness.spec import Arguments
from harness.trees import Floats, Tree, fresh, identical, leaves, same_structure
from harness.workloads.function import fingerprints
from harness.workloads.function.outcomes import RESULT, plain
from harness.workloads.function.reference import DefinitionError, Reference
from harness.workloads.function.session import Answer, size_of

DEFAULT_SIZE = 10_000

# Close together at first, in case the cost is exponential; then either side of the usual blocks.
_SIZES = (
    *(1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 13, 16, 17, 23, 31, 32, 33, 47, 64, 65, 100, 128, 131, 200),
    *(257, 400, 517, 1024, 1031, 2053, 4099, 10_007, 20_011, 40_009, 70_001, 100_003),
)
_SAMPLE_SIZE = 131
_PROBE_SECONDS, _PROBE_BYTES, _ALL_PROBES_SECONDS = 0.25, 2**24, 1.5
_DEFAULT_SECONDS, _DEFAULT_BYTES = 1.0, 2**26
_FEWEST_SWEEP_SIZES, _LARGEST_SWEEP_SIZE = 5, 10**6
_FEWEST_PROBES, _MOST_CRASHES = 8, 3
_JUNK = {"b": True, "i": 77, "u": 77, "f": 1234.5, "c": 1234.5 - 77j}


@dataclass(frozen=True)
class Trial:
    """One draw of the inputs, and the reference's answer."""

    n: int
    arguments: Arguments
    answer: Answer
    seconds: float
    """With drawing the inputs, and moving them between processes."""

    @property
    def bytes(self) -> int:
        return size_of([self.arguments, self.answer.result])


class Survey:
    def __init__(
        self,
        reference: Reference,
        function: str,
        seed: int,
        keywords: Mapping[str, Any],
        size: int | None,
    ) -> None:
        """`size` is the n that the user asked for."""
        self.reference, self.function = reference, function
        self._seed, self._keywords = seed, keywords
        self.outputs: tuple[str, ...] = ()
        """The arguments that the reference writes into, whatever they held."""
        self.refused: dict[int, DefinitionError] = {}
        """The sizes at which `inputs` or the reference raised."""
        self.trials: list[Trial] = []
        self._first_call = 0.0
        self._climb(size or DEFAULT_SIZE)
        self._measured = list(self.trials)
        self.edges = self._edge_cases()
        every = [*self.trials, *self.edges]
        changed = {name for trial in every for name in trial.answer.changed}
        names = dict.fromkeys(name for trial in every for name in trial.arguments)
        self.changed = tuple(name for name in names if name in changed)
        self._require_comparable(every)
        self.outputs = tuple(filter(self._is_output, self.changed))
        self._require_repeatable()
        if self.outputs:
            self.trials = [self._answered(trial.n, trial.arguments) for trial in self.trials]

    @property
    def sample(self) -> Trial:
        """Large enough to be typical, and small enough to be quick."""
        return [self.trials[0], *(t for t in self.trials if t.n <= _SAMPLE_SIZE)][-1]

    def trial(self, n: int, draw: int = 0) -> Trial:
        seed = int(np.random.SeedSequence([self._seed, n, draw]).generate_state(1)[0])
        return self._drawn(n, seed, self._keywords)

    def draw(self, n: int) -> Arguments:
        return self.reference.draw(self.function, n, 0, self._keywords)

    def attempt(
        self, arguments: Arguments, usual_seconds: float, most_bytes: float = math.inf
    ) -> Answer | None:
        """A call on arguments that the user did not make, and on which it may even hang."""
        patience = 2 + 10 * usual_seconds + 3 * self._first_call  # It may have to compile.
        return self.reference.attempt(self.function, arguments, patience, most_bytes)

    def problem(self, n: int, keywords: Mapping[str, Any]) -> Trial:
        """The same in every run, so that times can be compared."""
        try:
            trial = self._drawn(n, 0, keywords)
        except DefinitionError as error:
            if error.status is Status.RAISED and keywords == self._keywords:
                nearest = min(self.trials, key=lambda trial: abs(math.log(trial.n / n))).n
                raise DefinitionError(f"{error}\nIt works with --size {nearest}.") from None
            raise
        self._require_comparable([trial])
        return trial

    def default_size(self) -> int:
        """The largest round size, up to the default, that takes the reference under a second."""
        largest = self.trials[-1].n
        sizes = [size for size in _round_sizes() if size <= DEFAULT_SIZE]
        chosen = max((size for size in sizes if size <= largest), default=largest)
        for size in (size for size in sizes if size > largest):
            seconds, space = self.forecast(size)
            if seconds > _DEFAULT_SECONDS or space > _DEFAULT_BYTES:
                break
            chosen = size
            # A forecast is good for a step or two, so measure on the way unless this is the end.
            if size < DEFAULT_SIZE and self.forecast(2 * size)[0] < 2 * _DEFAULT_SECONDS:
                self._measured.append(self.problem(size, self._keywords))
        return max(chosen, self.trials[0].n)

    def sweep_sizes(self) -> list[int]:
        """As far as the reference is quick, and in steps that give a curve enough points."""
        for digits in [(1,), (1, 3), (1, 2, 5)]:
            sizes = [digit * 10**power for power in range(8) for digit in digits]
            sizes = [n for n in sizes if n >= self.trials[0].n and self._suits_a_sweep(n)]
            if len(sizes) > _FEWEST_SWEEP_SIZES:
                return sizes[1:]
        return sizes or [self.trials[0].n]

    def forecast(self, n: int) -> tuple[float, float]:
        """The reference's seconds, and the bytes of its arguments and its result."""
        seconds = _extrapolated(n, [(trial.n, trial.answer.seconds) for trial in self._measured])
        return seconds, _extrapolated(n, [(trial.n, trial.bytes) for trial in self._measured])

    def outcome(self, arguments: Arguments, answer: Answer) -> Tree:
        if not self.changed:
            return answer.result
        kept = [name for name in self.changed if name in arguments]
        after = {name: answer.changed.get(name, arguments[name]) for name in kept}
        return {RESULT: answer.result} | {name: plain(value) for name, value in after.items()}

    def fingerprint(self, arguments: Arguments) -> str:
        """What an output argument held at first may be left over in memory, and does not count."""
        return fingerprints.of_values(
            {
                name: value.shape if name in self.outputs else value
                for name, value in arguments.items()
            }
        )

    def require_same(self, arguments: Arguments, answer: Answer, where: str) -> None:
        again = self.reference.call(self.function, arguments, where)
        if not _nearly_equal(self.outcome(arguments, again), self.outcome(arguments, answer)):
            raise self.reference.blame(
                f"the reference {self.function} gives different results for the same arguments "
                f"{where}, so nothing can be held to it. If it draws random numbers, let `inputs` "
                "draw them, or pass it a seed."
            )

    def _climb(self, wanted: int) -> None:
        start, drawn = perf_counter(), list[tuple[int, float]]()
        for n in _SIZES:
            if (
                self._is_far_enough(n, perf_counter() - start)
                or _extrapolated(n, drawn) > _PROBE_BYTES
            ):
                break
            try:
                trial = self.trial(n)
                if not self.trials:
                    self._first_call = trial.seconds
                    trial = self.trial(n)  # The first call may have compiled.
                    start = perf_counter()
                elif self._may_have_been_interrupted(trial):
                    trial = min(trial, self.trial(n), key=lambda each: each.seconds)
                self.trials.append(trial)
                drawn.append((n, trial.bytes))
            except DefinitionError as error:
                self.refused[n] = error
                crashes = sum(e.status is Status.CRASHED for e in self.refused.values())
                if error.status in (Status.TIMED_OUT, Status.OUT_OF_MEMORY):
                    if n <= wanted:
                        raise
                    break
                if crashes >= _MOST_CRASHES or (n > max(wanted, 1000) and not self.trials):
                    break
                with suppress(DefinitionError):
                    drawn.append((n, size_of(self.draw(n))))
        if not self.trials:
            raise self.refused[max(n for n in self.refused if n <= 100)]

    def _may_have_been_interrupted(self, trial: Trial) -> bool:
        """One slow call, on a busy machine, must not pass for a steep rise."""
        last = self.trials[-1]
        return 2 * last.seconds * trial.n / last.n < trial.seconds < _PROBE_SECONDS

    def _suits_a_sweep(self, n: int) -> bool:
        seconds, space = self.forecast(n)
        return n <= _LARGEST_SWEEP_SIZE and seconds < _PROBE_SECONDS and space < _DEFAULT_BYTES

    def _is_far_enough(self, n: int, spent: float) -> bool:
        seconds = _extrapolated(n, [(trial.n, trial.seconds) for trial in self.trials])
        if len(self.trials) < _FEWEST_PROBES:
            return seconds > 2 * _DEFAULT_SECONDS and len(self.trials) >= 3
        return seconds > _PROBE_SECONDS or spent > _ALL_PROBES_SECONDS

    def _drawn(self, n: int, seed: int, keywords: Mapping[str, Any]) -> Trial:
        start = perf_counter()
        trial = self._answered(n, self.reference.draw(self.function, n, seed, keywords))
        return replace(trial, seconds=perf_counter() - start)

    def _answered(self, n: int, arguments: Arguments) -> Trial:
        """With junk wherever the reference overwrites an output, so that a rival must too."""
        where = f"at n = {n:,}"
        if self.outputs:
            # With two kinds of junk, no result can pass for an element that was left alone.
            untouched = dict.fromkeys(self.outputs, np.True_)
            for other in (True, False):
                junk = {name: _junk(arguments[name], other) for name in self.outputs}
                after = junk | self.reference.call(self.function, arguments | junk, where).changed
                untouched = {name: untouched[name] & (after[name] == junk[name]) for name in junk}
            for name, array in junk.items():
                np.copyto(array, arguments[name], where=untouched[name])
            arguments = arguments | junk
        answer = self.reference.call(self.function, arguments, where)
        return Trial(n, arguments, answer, answer.seconds)

    def _edge_cases(self) -> list[Trial]:
        cases = self.reference.edge_cases(self.function, self._seed % 2**32, self._keywords)
        return [
            Trial(k, given, self.reference.call(self.function, given, f"on edge case {k}"), 0.0)
            for k, given in enumerate(cases, 1)
        ]

    def _is_output(self, name: str) -> bool:
        sample = self.sample
        before = sample.arguments.get(name)
        if not (isinstance(before, np.ndarray) and before.dtype.kind in _JUNK):
            return False
        arguments = sample.arguments | {name: _junk(before)}
        answer = self.attempt(arguments, sample.seconds)
        if answer is None or name not in answer.changed:
            return False
        outcome, usual = (
            self.outcome(arguments, answer),
            self.outcome(sample.arguments, sample.answer),
        )
        untouched = (outcome[name] == arguments[name]) & (usual[name] != arguments[name])
        return identical(outcome | {name: np.where(untouched, before, outcome[name])}, usual)

    def _require_repeatable(self) -> None:
        sample = self.sample
        self.require_same(sample.arguments, sample.answer, f"at n = {sample.n:,}")
        if self.fingerprint(self.draw(sample.n)) != self.fingerprint(self.draw(sample.n)):
            raise self.reference.blame(
                "`inputs` gives different values for the same seed, so no run could be repeated. "
                "Let it take `rng`, and draw from that."
            )

    def _require_comparable(self, trials: list[Trial]) -> None:
        found = [leaf for t in trials for _, leaf in leaves([t.answer.result, t.answer.changed])]
        if strangers := [leaf for leaf in found if isinstance(leaf, NotAnArray)]:
            raise self.reference.blame(
                f"the reference {self.function} returns or changes {strangers[0].description}, "
                "which cannot be compared. Return arrays and numbers, in tuples, lists and dicts."
            )
        if all(leaf is None for leaf in found):
            raise self.reference.blame(
                f"the reference {self.function} returns None and changes no argument, "
                "so there is nothing to check."
            )


def _junk(array: Floats, other: bool = False) -> Floats:
    junk: Floats = fresh(array)
    junk[...] = _JUNK[array.dtype.kind] - other
    return junk


def _nearly_equal(first: Tree, second: Tree) -> bool:
    """A parallel sum may round differently from call to call."""
    if identical(first, second):
        return True
    if not same_structure(first, second):
        return False
    for (_, one), (_, other) in zip(leaves(first), leaves(second), strict=True):
        if not identical(one, other):
            one, other = np.asarray(one), np.asarray(other)
            if one.dtype.kind not in "fc":
                return False
            bound = allowance.roundoff(one.dtype) ** (1 / 2) * noise.largest(one)
            if not np.allclose(one, other, rtol=0, atol=bound, equal_nan=True):
                return False
    return True


def _extrapolated(n: int, known: list[tuple[int, float]]) -> float:
    """By the power of n that the last sizes show."""
    if not known:
        return 0.0
    if n <= known[-1][0]:
        size, value = min(known, key=lambda pair: abs(math.log(pair[0] / n)))
        return value * n / size
    size, value = known[-1]
    earlier = [pair for pair in known if pair[0] <= size / 1.3 and pair[1] > 0]
    powers = [math.log(value / v) / math.log(size / s) for s, v in earlier[-2:] if value > 0]
    return float(value * (n / size) ** min(max([*powers, 1.0]), 30))


def _round_sizes() -> Iterator[int]:
    yield from (1, 2, 3, 5, 8, 10, 15, 20, 25, 30, 50)
    for power in range(2, 5):
        yield from (digit * 10**power for digit in (1, 2, 5))
