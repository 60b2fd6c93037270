"""Logarithmic axes, labelled in the report's own units."""

import math
import re
from collections.abc import Callable, Iterable

from matplotlib.axes import Axes

from harness.results.statistics import Estimate

_LEAST_SPAN = 2.6
_MOST_TICKS = 7


def log_x(axes: Axes, values: Iterable[float], show: Callable[[float], str]) -> float:
    """Returns the left edge."""
    low, high = _limits(values)
    # A label at either edge would be cut in half.
    inset = (high / low) ** 0.05
    ticks = _ticks(low * inset, high / inset)
    axes.set(xscale="log", xlim=(low, high))
    axes.set_xticks(ticks, [_plain(show(tick)) for tick in ticks])
    axes.set_xticks([], minor=True)
    axes.grid(axis="x")
    return low


def log_y(axes: Axes, values: Iterable[float], show: Callable[[float], str]) -> None:
    low, high = _limits(values)
    ticks = _ticks(low, high)
    axes.set(yscale="log", ylim=(low, high))
    axes.set_yticks(ticks, [_plain(show(tick)) for tick in ticks])
    axes.set_yticks([], minor=True)
    axes.grid(axis="y")


def interval(estimate: Estimate) -> tuple[float, float]:
    """Its ends, or the value twice where it has none."""
    return (estimate.low, estimate.high) if estimate.bounded else (estimate.value,) * 2


def reach(estimates: Iterable[Estimate]) -> list[float]:
    """What an axis must hold. A very wide interval runs off it rather than flatten the rest."""
    return [min(max(end, e.value / 3), e.value * 3) for e in estimates for end in interval(e)]


def count(value: float) -> str:
    for unit, suffix in [(1e9, "G"), (1e6, "M"), (1e3, "k")]:
        if value >= unit:
            return f"{value / unit:g}{suffix}"
    return f"{value:g}"


def ratio(value: float) -> str:
    return f"{value:,g}x"


def _limits(values: Iterable[float]) -> tuple[float, float]:
    ordered = sorted(values)
    span = ordered[-1] / ordered[0]
    padding = max(span**0.07, math.sqrt(_LEAST_SPAN / span), 1.1)
    return ordered[0] / padding, ordered[-1] * padding


def _ticks(low: float, high: float) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in [(1, 1.5, 2, 3, 5, 7), (1, 2, 5)]:
        fine = [t for power in powers for m in steps if low <= (t := m * 10.0**power) <= high]
        if len(fine) < _MOST_TICKS:
            return fine
    whole = [power for power in powers if low <= 10.0**power <= high]
    stride = math.ceil(len(whole) / _MOST_TICKS)
    return [10.0**power for power in whole if power % stride == 0]


def _plain(text: str) -> str:
    return re.sub(r"\.0+\b|(\.\d)0\b", r"\1", text)
