"""The time of each of the user's lines, from line_profiler."""

import gc
import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from types import CellType, CodeType, FunctionType
from typing import Any, TypeAlias

from harness.profiling.calls import Calls, IsOwn, Place

Run: TypeAlias = Callable[..., float]
"""Makes one call inside the context managers that it is given, and returns its seconds."""

_MOST_ROUNDS, _SECONDS = 7, 0.5
_SAMPLE_RUNS = 200
_LEAST_KEPT = 0.05


@dataclass
class Spent:
    seconds: float = 0.0
    runs: int = 0


def time_lines(
    run: Run, is_own: IsOwn, code: Mapping[int, CodeType]
) -> tuple[dict[Place, Spent], float]:
    """Each line's own time in a call, and the share of the call that the lines cover.

    `code` is what the call runs.
    """
    functions, (cost_of_a_line, cost_of_a_call) = _functions_with(code), _overheads()
    rounds: list[dict[Place, Spent]] = []
    covered, spent = [], 0.0
    while len(rounds) < _MOST_ROUNDS and spent < _SECONDS:
        # line_profiler includes a line's callees. Timing those slows every call of a library, so
        # that is a second run, which counts only for the lines that have such callees.
        calls = Calls(is_own)
        lines, _ = _profiled(run, functions)
        with_calls, seconds = _profiled(run, functions, calls.recording())
        for place in lines.keys() & with_calls.keys() & calls.waited.keys():
            elsewhere = calls.waited[place] + calls.made[place] * cost_of_a_call
            own = max(0.0, with_calls[place].seconds - elsewhere)
            lines[place].seconds = min(lines[place].seconds, own)
        rounds.append(lines)
        covered.append(calls.waited[None] / seconds)
        spent += seconds
    # Whatever else the machine does only ever adds time.
    least = {
        place: min((lines.get(place, Spent()) for lines in rounds), key=lambda s: s.seconds)
        for place in rounds[0]
    }
    least = {place: line for place, line in least.items() if line.runs}
    for line in least.values():  # Or a cheap loop would look slow.
        line.seconds = max(line.seconds - cost_of_a_line * line.runs, _LEAST_KEPT * line.seconds)
    return least, min(1.0, max(covered))


def _overheads() -> tuple[float, float]:
    """The seconds that line_profiler adds to a run of a line, and `Calls` to a line for a call."""

    def idle() -> None:
        pass

    def sample() -> None:
        for _ in range(_SAMPLE_RUNS):
            pass
        for _ in range(_SAMPLE_RUNS):
            idle()

    def measure() -> tuple[float, float]:
        profiler, calls = _profiler(sample), Calls(lambda file: file == __file__)
        with calls.recording(), profiler:
            sample()
        stats = profiler.get_stats()
        _, (_, _, empty), _, (number, _, call) = next(iter(stats.timings.values()))
        return empty * stats.unit, (call - empty) * stats.unit - calls.waited[__file__, number]

    line, call = map(min, zip(*(measure() for _ in range(5)), strict=True))
    return line / _SAMPLE_RUNS, max(0.0, call) / _SAMPLE_RUNS


def _profiled(
    run: Run, functions: list[FunctionType], *others: AbstractContextManager[Any]
) -> tuple[dict[Place, Spent], float]:
    profiler = _profiler(*functions)
    seconds = run(*others, profiler)
    stats = profiler.get_stats()
    lines: dict[Place, Spent] = defaultdict(Spent)
    for (file, _, _), timings in stats.timings.items():
        for number, runs, ticks in timings:
            line = lines[file, number]
            line.seconds, line.runs = line.seconds + ticks * stats.unit, max(line.runs, runs)
    return lines, seconds


def _functions_with(code: Mapping[int, CodeType]) -> list[FunctionType]:
    """Functions to give to line_profiler, which replaces the code of each with a marked copy.

    An inner function or a comprehension is made anew in each call, from a constant of the outer
    function's code. So a stand-in gets the mark, and its code takes that constant's place.
    """
    stand_ins: list[FunctionType] = []

    def marked(constant: Any) -> Any:
        if not (isinstance(constant, CodeType) and id(constant) in code):
            return constant
        cells = tuple(CellType() for _ in constant.co_freevars)
        stand_ins.append(FunctionType(with_marks(constant), {}, closure=cells))
        _profiler(stand_ins[-1])
        return stand_ins[-1].__code__

    def with_marks(outer: CodeType) -> CodeType:
        return outer.replace(co_consts=tuple(map(marked, outer.co_consts)))

    found = [f for f in gc.get_objects() if type(f) is FunctionType and id(f.__code__) in code]
    for function in found:
        function.__code__ = with_marks(function.__code__)
    return found + stand_ins


def _profiler(*functions: Callable[..., Any]) -> Any:
    # From Python 3.12, its default core counts a whole comprehension as one run of its line.
    os.environ["LINE_PROFILER_CORE"] = "legacy"
    from line_profiler import LineProfiler

    with warnings.catch_warnings(action="ignore"):  # It warns of a decorator's wrapper.
        profiler = LineProfiler()
        for function in functions:
            profiler.add_function(function)
    return profiler
