"""Numbers as people read them."""

import math

from harness.results.statistics import Estimate

_DURATIONS = [(3600, "h", 2), (60, "min", 2), (1, "s", 1), (1e-3, "ms", 1), (1e-6, "µs", 1)]


def figure(value: float) -> str:
    """Three significant digits, without an exponent."""
    rounded = float(f"{value:.3g}")
    if not rounded or not math.isfinite(rounded):
        return f"{rounded:g}"
    return f"{rounded:,.{max(0, 2 - math.floor(math.log10(abs(rounded))))}f}"


def duration(seconds: float) -> str:
    for unit, name, least in _DURATIONS:
        if seconds >= 0.9995 * least * unit:
            return f"{figure(seconds / unit)} {name}"
    return f"{seconds * 1e9:.0f} ns"


def size(count: float) -> str:
    for unit, name in [(1e12, "TB"), (1e9, "GB")]:
        if count >= unit:
            return f"{figure(count / unit)} {name}"
    return f"{figure(count / 1e6)} MB"


def times(ratio: float) -> str:
    return f"{figure(ratio)}x" if ratio >= 0.1 else f"1/{figure(1 / ratio)}x"


def bounded(estimate: Estimate) -> bool:
    """Whether it has an interval, which takes more than one process."""
    return math.isfinite(estimate.high)


def margin(estimate: Estimate) -> str:
    """The interval, as plus or minus a percentage."""
    if not bounded(estimate):
        return ""
    return f"±{math.ceil(estimate.margin * 100)}%" if estimate.margin < 0.99 else "±99+%"


def share(of_allowance: float) -> str:
    return f"{of_allowance:.2f}" if of_allowance < 100 else f"{of_allowance:.0e}"


def difference(value: float) -> str:
    return f"{value:.1e}" if value else "0"
