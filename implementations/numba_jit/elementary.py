"""exp, log and tanh on vectors, to a few roundings. The C library's take one number at a time.

Each splits off a power of two, which is integer work on the exponent's bits, and approximates
the function on the short interval that is left.
"""

import functools
import math
from collections.abc import Sequence

from numpy.polynomial import Chebyshev, Polynomial

from .simd import Value
from .tracing import either

LN2 = math.log(2)
# ln 2 in two parts, the first so short that its product with any exponent is exact.
_LN2_PARTS = {
    32: (0.693359375, LN2 - 0.693359375),
    64: (0.6931471803691238, 1.9082149292705877e-10),
}
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(2, 18))  # (exp r - 1 - r) / r**2
_LOG_SERIES = tuple(2 / (2 * k + 3) for k in range(14))  # (2 atanh s - 2 s) / s**3, in s**2
# Lambert's continued fraction: tanh r = r * odd(r * r) / even(r * r), for |r| < ln 2 / 4.
_TANH_ODD_EVEN = {32: ((15, 1), (15, 6)), 64: ((10395, 1260, 21), (10395, 4725, 210, 1))}


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    result = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = result * x + coefficient
    return result


@functools.cache
def _economised(series: tuple[float, ...], low: float, high: float, terms: int) -> list[float]:
    """A power series cut to so many terms, with the error spread evenly from `low` to `high`."""
    short = Polynomial(series).convert(domain=(low, high), kind=Chebyshev).truncate(terms)
    return [float(term) for term in short.convert(kind=Polynomial).coef]


def _rounder(x: Value) -> float:
    """Adding this to a float rounds it to an integer, and leaves that in the low bits."""
    return float(1.5 * 2**x.info.nmant)


def _exponent_bias(x: Value) -> int:
    return int(x.info.maxexp - 1)


def _round(x: Value, shift: int = 0) -> tuple[Value, Value]:
    """The integer n nearest to x, and 2 ** (n + shift)."""
    rounder = _rounder(x) + _exponent_bias(x) + shift
    rounded = x + rounder
    return rounded - rounder, x.from_bits(rounded.bits() << x.info.nmant)


def _remainder(x: Value, n: Value) -> Value:
    """x - n ln 2."""
    high, low = _LN2_PARTS[x.info.bits]
    return x - n * high - n * low


def _exp_of_remainder(x: Value, n: Value) -> Value:
    series = _economised(_EXP_SERIES, -LN2 / 2, LN2 / 2, 5 if x.info.bits == 32 else 10)
    return _polynomial(_remainder(x, n), [1, 1, *series])


def absolute(x: Value) -> Value:
    return x.from_bits(x.bits() & (2 ** (x.info.bits - 1) - 1))


def _exp_in_range(x: Value) -> Value:
    # Adding n to the exponent's bits spares the multipliers, which set the pace.
    rounded = x * (1 / LN2) + _rounder(x)
    unscaled = _exp_of_remainder(x, rounded - _rounder(x))
    return x.from_bits(unscaled.bits() + (rounded.bits() << x.info.nmant))


def exp_of_negative(x: Value) -> Value:
    """exp(x) for x <= 0, with zero in place of the smallest subnormal results."""
    x = x.at_least(-_exponent_bias(x) * LN2)
    n, power = _round(x * (1 / LN2))
    return _exp_of_remainder(x, n) * power


def exp(x: Value) -> Value:
    def anywhere() -> Value:
        bounded = x.at_least(-1.5 * limit).at_most(1.5 * limit)
        # Two half-size powers, so that only the last product overflows or becomes subnormal.
        n, _ = _round(bounded * (1 / LN2))
        half, first = _round(n * 0.5)
        _, second = _round(n - half)
        return _exp_of_remainder(bounded, n) * first * second

    limit = (_exponent_bias(x) - 1) * LN2
    return either((absolute(x) < limit).all(), lambda: _exp_in_range(x), anywhere)


def _log_of_normal(x: Value, doublings: Value | None = None) -> Value:
    # x = 2**n * (1 + f), where 1 + f lies between sqrt(1/2) and sqrt(2).
    exponent = (x.bits() - x.like(math.sqrt(0.5)).bits()) >> x.info.nmant
    f = x.from_bits(x.bits() - (exponent << x.info.nmant)) - 1
    n = x.from_bits(exponent + x.like(_rounder(x)).bits()) - _rounder(x)
    if doublings:
        n -= doublings
    # log(1 + f) = 2 atanh(s), written as a correction to f, which is exact.
    s = f / (f + 2)
    series = _economised(_LOG_SERIES, 0, (3 - math.sqrt(8)) ** 2, 3 if x.info.bits == 32 else 7)
    return n * LN2 + (f - s * (f - s * s * _polynomial(s * s, series)))


def log(x: Value) -> Value:
    def anywhere() -> Value:
        digits, subnormal = x.info.nmant, x < smallest
        result = _log_of_normal(
            x.where(subnormal, x * 2.0**digits), x.like(0).where(subnormal, digits)
        )
        special = x.where(x < 0, math.nan).where(x.equals(0), -math.inf)
        return special.where((x > 0) & (x < math.inf), result)

    smallest = float(x.info.smallest_normal)
    return either(((x >= smallest) & (x < math.inf)).all(), lambda: _log_of_normal(x), anywhere)


def _tanh_fraction(r: Value, scale: float = 1) -> tuple[Value, Value]:
    """The numerator and denominator of tanh(scale * r)."""
    odd, even = _TANH_ODD_EVEN[r.info.bits]
    return (
        r * _polynomial(r * r, [term * scale ** (2 * k + 1) for k, term in enumerate(odd)]),
        _polynomial(r * r, [term * scale ** (2 * k) for k, term in enumerate(even)]),
    )


def tanh(x: Value) -> Value:
    size = absolute(x)
    sign = x.bits() ^ size.bits()
    size = size.at_most(20)
    # With size = n ln 2 / 2 + r and tanh r = odd / even, the addition formula needs one division.
    n, half_power = _round(size * (2 / LN2), shift=-1)
    odd, even = _tanh_fraction(size - n * (LN2 / 2))
    above, below = ((half_power - 0.5).multiply_add(even + odd, part) for part in (odd, even))
    return x.from_bits((above / below).bits() | sign)


def sigmoids(z: Value) -> tuple[Value, Value]:
    """The sigmoids of z and of -z, each accurate however small it is."""
    x = z.from_bits(z.bits() | z.like(-0.0).bits()).at_least(-_exponent_bias(z) * LN2)  # -|z|
    # exp r = (even + odd) / (even - odd) by the fraction for tanh(r / 2), so one division does.
    n, power = _round(x * (1 / LN2))
    odd, even = _tanh_fraction(_remainder(x, n), 0.5)
    above = (even + odd) * power
    low = above / (above + (even - odd))
    high = z.like(1) - low
    return high.where(z < 0, low), low.where(z < 0, high)
