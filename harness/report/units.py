"""Numbers as people read them."""

import math

from harness.results.statistics import Estimate

_DURATIONS = [(3600, "h", 2), (60, "min", 2), (1, "s", 1), (1e-3, "ms", 1), (1e-6, "µs", 1)]
# Past this, the two sides of an interval differ too much for one ± to stand for both.
_LOPSIDED = 0.2


def figure(value: float, digits: int = 3) -> str:
    """So many significant digits, without an exponent."""
    rounded = float(f"{value:.{digits}g}")
    if not rounded or not math.isfinite(rounded):
        return f"{rounded:g}"
    return f"{rounded:,.{max(0, digits - 1 - math.floor(math.log10(abs(rounded))))}f}"


def duration(seconds: float, digits: int = 3) -> str:
    for unit, name, least in _DURATIONS:
        if seconds >= 0.9995 * least * unit:
            return f"{figure(seconds / unit, digits)} {name}"
    return f"{seconds * 1e9:.0f} ns"


def size(count: float) -> str:
    for unit, name in [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "KB")]:
        if count >= unit:
            return f"{figure(count / unit)} {name}"
    return f"{count:.0f} B"


def times(ratio: float, digits: int = 3) -> str:
    """A speed-up, such as "15.5x" or "20.6x slower"."""
    size = figure(max(ratio, 1 / ratio), digits)
    if float(size.replace(",", "")) == 1:
        size = figure(max(ratio, 1 / ratio))
    return f"{size}x" if ratio >= 1 else f"{size}x slower"


def roughly(ratio: Estimate) -> str:
    """A speed-up with no more digits than its interval supports."""
    if not lopsided(ratio):
        return times(ratio.value)
    vague = ratio.margin >= 0.99 and not 0.1 < ratio.value < 10
    return f"about {times(ratio.value, 1 if vague else 2)}"


def ends(ratio: Estimate) -> str:
    """A speed-up's interval."""
    if ratio.high > 1e6 * ratio.low:
        return "very uncertain"
    return f"{figure(ratio.low, 2)}x to {figure(ratio.high, 2)}x"


def lopsided(estimate: Estimate) -> bool:
    return estimate.bounded and estimate.margin > _LOPSIDED


def margin(estimate: Estimate) -> str:
    """An interval that is not lopsided, as plus or minus a percentage."""
    return f"±{math.ceil(estimate.margin * 100)}%" if estimate.bounded else ""


def share(of_allowance: float) -> str:
    return f"{of_allowance:.2f}" if of_allowance < 100 else f"{of_allowance:.0e}"


def difference(value: float) -> str:
    return f"{value:.1e}" if value else "0"
