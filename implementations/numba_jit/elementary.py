"""exp, log and tanh on vectors, to a few roundings. The C library's take one number at a time.

Each splits off a power of two, which is integer work on the exponent's bits, and approximates
the function on the short interval that is left.
"""

import math
from collections.abc import Sequence

from .simd import Value
from .tracing import either

LN2 = math.log(2)
# ln 2 in two parts, the first so short that its product with any exponent is exact.
_LN2_PARTS = {
    32: (0.693359375, LN2 - 0.693359375),
    64: (0.6931471803691238, 1.9082149292705877e-10),
}
# Lambert's continued fraction: tanh r = r * odd(r * r) / even(r * r), for |r| < ln 2 / 4.
_TANH_ODD_EVEN = {32: ((15, 1), (15, 6)), 64: ((10395, 1260, 21), (10395, 4725, 210, 1))}


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    result = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = result * x + coefficient
    return result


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


def _exp_of_remainder(x: Value, n: Value) -> Value:
    """exp(x - n ln 2), by Taylor's series."""
    high, low = _LN2_PARTS[x.info.bits]
    terms = 8 if x.info.bits == 32 else 14
    return _polynomial(x - n * high - n * low, [1 / math.factorial(k) for k in range(terms)])


def absolute(x: Value) -> Value:
    return x.from_bits(x.bits() & (2 ** (x.info.bits - 1) - 1))


def _exp_in_range(x: Value) -> Value:
    n, power = _round(x * (1 / LN2))
    return _exp_of_remainder(x, n) * power


def exp_of_negative(x: Value) -> Value:
    """exp(x) for x <= 0, with zero in place of the smallest subnormal results."""
    return _exp_in_range(x.at_least(-_exponent_bias(x) * LN2))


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
    terms = 4 if x.info.bits == 32 else 10
    series = _polynomial(s * s, [2 / (2 * k + 3) for k in range(terms)])
    return n * LN2 + (f - s * (f - s * s * series))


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


def tanh(x: Value) -> Value:
    size = absolute(x)
    sign = x.bits() ^ size.bits()
    size = size.at_most(20)
    # With size = n ln 2 / 2 + r and tanh r = odd / even, the addition formula needs one division.
    n, half_power = _round(size * (2 / LN2), shift=-1)
    r = size - n * (LN2 / 2)
    odd, even = (_polynomial(r * r, terms) for terms in _TANH_ODD_EVEN[x.info.bits])
    odd *= r
    above, below = ((half_power - 0.5).multiply_add(even + odd, part) for part in (odd, even))
    return x.from_bits((above / below).bits() | sign)


def sigmoids(z: Value) -> tuple[Value, Value]:
    """The sigmoids of z and of -z, each accurate however small it is."""
    small = exp_of_negative(z.like(0) - absolute(z))
    high = z.like(1) / (small + 1)
    low = small * high
    return high.where(z < 0, low), low.where(z < 0, high)
