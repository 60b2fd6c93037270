"""The elementwise functions of `vector`, in CuPy or in NumPy standing in for it."""

from collections.abc import Callable
from dataclasses import dataclass

from harness.contract import Array


@dataclass(frozen=True)
class Elementwise:
    """Each function is a formula for `apply`, in the language of `formulas.py`."""

    empty_like: Callable[[Array], Array]
    apply: Callable[..., Array]

    def exp(self, v: Array) -> Array:
        return self._map("exp(x)", v)

    def log(self, v: Array) -> Array:
        return self._map("log(x)", v)

    def abs(self, v: Array) -> Array:
        return self._map("fabs(x)", v)

    def maximum(self, v: Array, c: float) -> Array:
        return self._map("where((x > c) | (x != x), x, c)", v, c)  # NaN wins, on either side.

    def square(self, v: Array) -> Array:
        return self._map("x * x", v)

    def reciprocal(self, v: Array) -> Array:
        return self._map("1 / x", v)

    def _map(self, formula: str, v: Array, c: float = 0) -> Array:
        return self.apply(formula, self.empty_like(v), v, c=c)
