"""Probe cases for vectors: awkward lengths, the whole range of each function, special values."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from harness.prose import counted
from harness.spec import Arguments, Case, Traits
from harness.trees import Floats, map_arrays
from harness.workloads import sizes

_LENGTHS = (1, 2, 3, 7, 7, 16, 37, 64, 131, 1031, 4096, 70_001)
_SPECIAL = (np.nan, np.inf, -np.inf, 0.0, -0.0, -1.0, 1.0, -2.5)
_LONG = 300_007


def make_case(function: str, arguments: Arguments, stress: str = "") -> Case:
    length = len(next(iter(arguments.values())))
    flops = length * (2 if function == "dot" else 1)
    purpose = "long vectors" if length > 1000 else ""
    return Case(function, arguments, counted(length, "element"), flops, stress, purpose)


def probe_cases(
    rng: np.random.Generator, dtype: str, function: str, timed_length: int
) -> Iterator[Case]:
    for case in _cases(rng, dtype, function):
        yield replace(case, alternatives=partial(_alternatives, case, timed_length))


def _alternatives(case: Case, timed_length: int) -> Iterator[tuple[Traits, Callable[[], Case]]]:
    def resized(length: int) -> Case:
        arguments = map_arrays(lambda array: np.resize(array, length), case.arguments)
        return make_case(case.function, arguments, case.unusual)

    own = len(next(iter(case.arguments.values())))
    for length in [*sizes.near(own, timed_length), *sizes.EVERY_SMALL_SIZE]:
        yield {"dtype": case.dtype, "rows": length}, partial(resized, length)


def _cases(rng: np.random.Generator, dtype: str, function: str) -> Iterator[Case]:
    def case(v: Floats, stress: str = "", other: Floats | float | None = None) -> Case:
        arguments: Arguments = {"v": v.astype(dtype)}
        if function == "dot":
            b = rng.standard_normal(len(v)) if other is None else np.asarray(other)
            arguments = {"a": v.astype(dtype), "b": b.astype(dtype)}
        if function == "maximum":
            arguments["c"] = rng.normal() if other is None else other
        return make_case(function, arguments, stress)

    def ordinary(length: int) -> Floats:
        values = 2 * rng.standard_normal(length)
        return np.abs(values) if function == "log" else values

    for length in (*_LENGTHS, int(rng.integers(2, 3000))):
        yield case(ordinary(length))
    if function == "dot":
        yield case(1e-10 * ordinary(37), "tiny values")
        yield case(1e10 * ordinary(37), "large values")
        for special in _SPECIAL[:3]:
            yield case(rng.permutation([special, *ordinary(36)]), "special values")
        yield case(np.array([np.inf, 1.0]), "special values", np.array([0.0, 1.0]))
        yield case(np.array([0.0, 1.0]), "special values", np.array([np.nan, 1.0]))
        # One element of a long sum is lost in the rounding, unless the others are zero.
        marked = np.zeros(_LONG)
        marked[[0, -1, *rng.integers(_LONG, size=6)]] = 1
        yield case(marked, "few non-zero values", rng.uniform(1, 2, _LONG))
        return
    # Repeated, so that each one meets both a SIMD loop and its tail.
    specials = np.resize(_SPECIAL, 16 * len(_SPECIAL) + 7)
    yield case(np.array(_SPECIAL), "special values")
    yield case(specials, "special values")
    yield case(rng.permutation([*_SPECIAL, *ordinary(5000)]), "special values")
    yield case(_whole_range(rng, dtype, function), "very large and very small values")
    yield case(1 + ordinary(131) * np.geomspace(1e-7, 1e-2, 131), "values near 1")
    if function == "maximum":
        for c in (np.nan, np.inf, -np.inf, 0.0, -3.0):
            yield case(specials, "special values", c)


def _whole_range(rng: np.random.Generator, dtype: str, function: str) -> Floats:
    """From the smallest normal number to the largest. What is done with subnormals is left open."""
    info = np.finfo(dtype)
    low, high = np.log(float(info.tiny)), np.log(float(info.max))
    values = np.exp(rng.uniform(low + 0.01, high - 0.01, 1500)) * rng.choice([-1, 1], 1500)
    if function != "exp":
        return np.asarray(values)
    edges = [low + 0.01, low - 30, high - 0.01, high + 0.01, 2 * high, -2 * high]
    return np.concatenate([values[:300], rng.uniform(low, high - 0.01, 1200), edges])
