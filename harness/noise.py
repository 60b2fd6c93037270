"""How much rounding can change any function's result, measured by moving its inputs."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from harness import allowance
from harness.trees import (
    Floats,
    Tree,
    arrays,
    distance,
    fresh,
    is_inexact,
    leaves,
    map_leaves,
    same_structure,
)

# By the type's bits: enough roundings to flip any comparison that honest rounding could flip.
_MOVES = {16: 2.0**-8, 32: 2.0**-17, 64: 2.0**-40}
_SINGLE_MOVE = 2.0**-6
_ODD = np.uint64(0x9E3779B97F4A7C15)  # Multiplying by it mixes a value's bits.
_MARGIN_FOR_COUNTS = 4
_FAR = 0.01
# So many elements that rounding leaves in place are enough to show a formula.
_ENOUGH_FIRM_ELEMENTS = 8


class Noise:
    """The noise in one call's result, which each `measure` knows better.

    Inputs are moved both ways. Half the difference is the result's slope, which scales down to one
    rounding. What the two runs have in common is the function's own rounding, a threshold that
    was crossed, or chaos; that counts as it is.
    """

    def __init__(
        self, function: Callable[[Tree], Tree], arguments: Tree, value: Tree, dtype: Any
    ) -> None:
        """`function` gives `value` for `arguments`, and `None` for arguments that it refuses."""
        self._function, self._arguments, self._dtype = function, arguments, dtype
        self._value, self._rng = value, np.random.default_rng(0)
        self._exact = [np.asarray(leaf) for leaf in _numbers(value)]
        self._largest: list[float] = []
        self._largest_input = 0.0
        self._slopes: list[Any] = [0.0] * len(self._exact)
        self._jumps: list[Any] = [0.0] * len(self._exact)
        self._terms = [1.0] * len(self._exact)
        self._blind = self._movable = False
        self._moves_scalars = any(isinstance(leaf, float) for _, leaf in leaves(arguments))
        self.rounds = 0
        self.length_change = 0
        """The most rows that a move has added to an array, or taken from it."""

    @np.errstate(all="ignore")
    def measure(self) -> None:
        """Two more calls of the function, and in the first round two more again."""
        if not self.rounds:
            self._largest = list(map(largest, self._exact))
            self._largest_input = largest(self._arguments)
            self._movable = has_movable_array(self._arguments)
            self._count_terms()
        self.rounds += 1
        size, salt = _MOVES[np.finfo(self._dtype).bits], int(self._rng.integers(2**63))
        up, down = self._both_ways(size, salt)
        if up and down and self._moves_scalars and self._jumps_as_a_whole(up, down):
            # As with `int(duration / dt)` steps. A rival is meant to take as many.
            self._moves_scalars = False
            up, down = self._both_ways(size, salt)
        self._blind = (self._blind or self.rounds == 1) and (up is None or down is None)
        if up is None or down is None:
            return
        scale = allowance.roundoff(self._dtype) / size
        for index, (exact, one, other) in enumerate(zip(self._exact, up, down, strict=True)):
            if is_inexact(exact):
                one, other = (
                    _finite(np.subtract(r, exact, dtype=_wide(exact))) for r in (one, other)
                )
                slope, jump = np.abs(one - other) / 2 * scale, np.abs(one + other) / 2
                self._slopes[index] = np.fmax(self._slopes[index], slope)
                # An element that so small a move throws so far could land anywhere.
                far = max(_FAR * self._largest[index], 100 * size * self._largest_input)
                jump = np.where(np.fmax(np.abs(one), np.abs(other)) > far, np.inf, jump)
            else:
                jump = np.fmax(distance(one, exact), distance(other, exact))
            self._jumps[index] = np.fmax(self._jumps[index], jump)

    def include(self, other: Tree) -> None:
        """Count the distance to another right result, such as one from wider arithmetic."""
        if same_structure(other, self._value):
            for index, leaf in enumerate(_numbers(other)):
                gap = distance(np.asarray(leaf), self._exact[index])
                self._jumps[index] = np.fmax(self._jumps[index], gap / 4)

    def allowances(self) -> Tree:
        """Shaped as the result. Before any `measure`, only for the last rounding."""
        found = iter(map(self._allowance, range(len(self._exact))))
        return map_leaves(lambda leaf: next(found) if _is_number(leaf) else 0.0, self._value)

    def is_conclusive(self) -> bool:
        """False if rounding alone changes nearly all of some array, as in a chaotic iteration."""
        rounding = 1000 * allowance.roundoff(self._dtype) * self._largest_input
        for index, exact in enumerate(self._exact):
            bound = max(0.1 * self._largest[index], rounding if is_inexact(exact) else 0.0)
            firm = np.broadcast_to(allowance.MARGIN * self._jumps[index] <= bound, exact.shape)
            if np.count_nonzero(firm) < min(_ENOUGH_FIRM_ELEMENTS, exact.size / 2):
                return False
        return True

    @np.errstate(all="ignore")
    def _allowance(self, index: int) -> Floats:
        exact, slope, jump = self._exact[index], self._slopes[index], self._jumps[index]
        if not is_inexact(exact):
            return np.asarray(_MARGIN_FOR_COUNTS * jump)
        exact, terms = exact.astype(_wide(exact)), self._terms[index]
        if self.rounds and (self._blind or not self._movable):
            # Nothing shows which elements cancel, so each gets the rounding of the largest.
            slope = np.fmax(slope, self._largest[index] * allowance.roundoff(self._dtype))
        if self.rounds:
            slope = allowance.with_sums(exact, slope, terms, self._dtype)
        allowed = allowance.from_noise(exact, np.fmax(slope, jump), self._dtype)
        return np.where(np.isinf(jump), np.inf, allowed)

    def _both_ways(self, size: float, salt: int) -> list[list[Floats] | None]:
        each = (moved(self._arguments, sign * size, salt, self._moves_scalars) for sign in (1, -1))
        return list(map(self._run, each))

    def _jumps_as_a_whole(self, up: list[Floats], down: list[Floats]) -> bool:
        """Whether most of an array jumps on one side only, which chaos would not do."""
        for exact, one, other, top in zip(self._exact, up, down, self._largest, strict=True):
            near, far = np.sort([distance(one, exact), distance(other, exact)], axis=0)
            floor = top * allowance.roundoff(self._dtype) ** 0.5
            if exact.size and np.mean((far > floor) & (near < far / 100)) > 0.5:
                return True
        return False

    def _run(self, arguments: Tree) -> list[Floats] | None:
        result = self._function(arguments)
        if result is not None and not same_structure(result, self._value):
            for one, other in zip(arrays(result), arrays(self._value), strict=False):
                if one.ndim and other.ndim:
                    self.length_change = max(self.length_change, abs(len(one) - len(other)))
            return None
        return None if result is None else [np.asarray(leaf) for leaf in _numbers(result)]

    def _count_terms(self) -> None:
        """How many inputs an element depends on, from how many elements one input changes."""
        given = list(_numbers(self._arguments))
        inputs = sum(np.size(leaf) for leaf in given)
        if not arrays(given):  # A loop over a count has that many terms.
            inputs += max((abs(leaf) for leaf in given if type(leaf) is int), default=0)
        changed = [1] * len(self._exact)
        for _ in range(2 if self._movable else 0):
            run = self._run(_with_one_value_moved(self._arguments, self._rng))
            for index, (leaf, exact) in enumerate(zip(run or (), self._exact, strict=False)):
                changed[index] = max(changed[index], int(np.count_nonzero(distance(leaf, exact))))
        self._terms = [
            max(1.0, min(inputs, 2**40) * count / max(1, exact.size))
            for count, exact in zip(changed, self._exact, strict=True)
        ]


def measure(function: Callable[[Tree], Tree], arguments: Tree, dtype: Any) -> tuple[Tree, Tree]:
    """A function's result, and the allowances for computing it in `dtype`."""

    @np.errstate(all="ignore")
    def run(given: Tree) -> Tree:
        return map_leaves(np.asarray, function(given))

    value = run(fresh(arguments))
    noise = Noise(run, arguments, value, dtype)
    for _ in range(allowance.runs_for(sum(array.size for array in arrays(arguments)))):
        noise.measure()
    return value, noise.allowances()


def moved(tree: Tree, size: float, salt: int, scalars: bool = True) -> Tree:
    """With each inexact value changed by about `size` of itself, in a way that `salt` chooses.

    Equal values move alike, so ties and symmetry survive, and sorted arrays stay sorted. Round
    numbers such as 3 and 0.5 stay as they are, since their ties are meant, unless there is no
    data for them to tie with.
    """
    no_data = all(np.all(array == array.flat[0]) for array in arrays(tree) if array.size)

    def move(array: Floats) -> Floats:
        if not (array.ndim or scalars):
            return array
        if np.iscomplexobj(array):
            return np.asarray(move(array.real) + 1j * move(array.imag), array.dtype)
        wide = array.astype(np.float64)
        key = wide if no_data else np.abs(wide)  # Bounds of -1 and 1 need not stay symmetric.
        bits = (key.reshape(-1).view(np.uint64) ^ np.uint64(salt)) * _ODD
        bits = (bits ^ (bits >> np.uint64(32))) * _ODD
        factor = 1 + size * 3**0.5 * bits.view(np.int64).reshape(wide.shape) / 2.0**63
        result = np.where(_is_round(wide) & bool(array.ndim or not no_data), wide, wide * factor)
        if array.ndim == 1 and np.all(wide[:-1] <= wide[1:]):
            result.sort()
        return np.asarray(result, array.dtype)

    with np.errstate(all="ignore"):
        return map_floats(move, tree)


def map_floats(function: Callable[[Floats], Floats], tree: Tree) -> Tree:
    """A copy, with `function` applied to inexact arrays, fields, numbers and lists of numbers."""
    if isinstance(tree, list) and tree and set(map(type, tree)) == {float}:
        return function(np.array(tree)).tolist()
    if isinstance(tree, list | tuple):
        return type(tree)(map_floats(function, branch) for branch in tree)
    if isinstance(tree, dict):
        return {key: map_floats(function, branch) for key, branch in tree.items()}
    if isinstance(tree, float | complex | np.inexact):
        return type(tree)(function(np.asarray(tree))[()])
    if not isinstance(tree, np.ndarray):
        return tree
    if is_inexact(tree) and (result := function(tree)).dtype != tree.dtype:
        return result
    copy = fresh(tree)
    for field in tree.dtype.names or ():
        copy[field] = map_floats(function, tree[field])
    if is_inexact(tree):
        copy[...] = result
    return copy


def has_movable_array(tree: Tree) -> bool:
    found = []

    def look(array: Floats) -> Floats:
        found.append(array.ndim > 0 and not np.all(_is_round(array) | np.isnan(array)))
        return array

    with np.errstate(all="ignore"):
        map_floats(look, tree)
    return any(found)


def largest(tree: Tree) -> float:
    """The largest finite magnitude."""
    found = map(np.asarray, _numbers(tree))
    sizes = (np.abs(a) if is_inexact(a) else distance(a, np.zeros((), bool)) for a in found)
    return max((float(np.max(s, where=np.isfinite(s), initial=0.0)) for s in sizes), default=0.0)


def _is_round(values: Floats) -> Floats:
    return np.asarray(values * 16 == np.round(values * 16))


def _with_one_value_moved(tree: Tree, rng: np.random.Generator) -> Tree:
    def move(array: Floats) -> Floats:
        array = array.copy()
        if array.ndim and array.size:
            array.flat[rng.integers(array.size)] *= 1 + _SINGLE_MOVE
        return array

    return map_floats(move, tree)


def _numbers(tree: Tree) -> Sequence[Any]:
    return [leaf for _, leaf in leaves(tree) if _is_number(leaf)]


def _is_number(leaf: Any) -> bool:
    if isinstance(leaf, np.ndarray | np.generic):
        return leaf.dtype.kind in "biufc" or set(map(type, leaf.flat)) == {int}
    return isinstance(leaf, int | float | complex)


def _wide(array: Floats) -> Any:
    return np.result_type(array, np.float64)


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, 0.0)
