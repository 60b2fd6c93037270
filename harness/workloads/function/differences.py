"""Patterns in how one array differs from the reference's. Each must hold in every failing case."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from operator import itemgetter

import numpy as np

from harness.prose import counted
from harness.spec import Case
from harness.trees import Floats, distance, is_inexact

# With fewer different values, a pattern could fit by chance.
_TELLING_VALUES = 4
# An error that reaches further in has spread there, and the edge need not be its cause.
_WIDEST_EDGE = 8
_UNEXPLAINED_SHARE = 1e-3
_WHOLE: dict[str, Callable[[Floats], Floats]] = {
    "cut": np.trunc,
    "rounded down": np.floor,
    "rounded": np.round,
}


@dataclass(frozen=True)
class Difference:
    """One array in one failing case."""

    case: Case
    got: Floats
    want: Floats
    allowed: Floats

    @property
    def same_shape(self) -> bool:
        return self.got.shape == self.want.shape

    @cached_property
    def wrong(self) -> Floats:
        return np.asarray(distance(self.got, self.want) > self.allowed)

    def is_explained_by(self, guess: Floats, scale: float = 1.0) -> bool:
        """Whether `guess` accounts for nearly all of each element's error."""
        error = distance(self.got, self.want)
        slack = 2 * scale * self.allowed + _UNEXPLAINED_SHARE * np.where(error < np.inf, error, 0)
        return bool(np.all(distance(self.got, np.asarray(guess)) <= slack))

    def is_rearranged_by(
        self, arrange: Callable[[Floats], Floats], got: Floats | None = None
    ) -> bool:
        got, want = self.got if got is None else got, arrange(self.want)
        allowed = np.max(self.allowed, where=np.isfinite(self.allowed), initial=0.0)
        if self.same_shape:  # It must explain the error, and not merely hide it.
            allowed = min(allowed, _UNEXPLAINED_SHARE * distance(self.got, self.want).max())
        return got.shape == want.shape and bool(np.all(distance(got, want) <= 2 * allowed))


@np.errstate(all="ignore")
def describe(name: str, found: Sequence[Difference]) -> str | None:
    alike = [pair for pair in found if pair.same_shape]
    if len(alike) < len(found):
        return _rearranged(name, found) or _truncated(name, found)
    patterns = (
        _wrapped_round,
        _always_zero,
        _not_finite,
        _rearranged,
        _arithmetic,
        _shifted,
        location,
        _reordered,
    )
    return next(filter(None, (pattern(name, found) for pattern in patterns)), None)


def location(name: str, found: Sequence[Difference]) -> str | None:
    """Whether only one end, or only the border, is ever wrong."""
    dimensions = found[0].want.ndim
    if not dimensions or any(pair.want.ndim != dimensions for pair in found):
        return None
    for axis in range(dimensions):
        others = tuple(other for other in range(dimensions) if other != axis)
        thing = "value" if dimensions == 1 else ("row", "column", "slice")[min(axis, 2)]
        if where := _end([np.asarray(pair.wrong.any(axis=others)) for pair in found], thing):
            return f"{name} is wrong only in {where}"
    width = max(_deepest(pair.wrong) for pair in found)
    if width <= _WIDEST_EDGE and sum(min(pair.want.shape) >= 6 * width for pair in found) >= 3:
        edge = "ends" if dimensions == 1 else "edge"
        return f"{name} is wrong only at its {edge}, {counted(width, 'value')} deep"
    return None


def _end(wrong: Sequence[Floats], thing: str) -> str | None:
    lengths = [len(flags) for flags in wrong]
    kept = [int(flags.argmax()) for flags in wrong]
    tails = [length - first for length, first in zip(lengths, kept, strict=True)]
    heads = [len(flags) - int(flags[::-1].argmax()) for flags in wrong]
    dense = all(flags[first:].mean() > 0.5 for flags, first in zip(wrong, kept, strict=True))
    if len(set(kept)) == 1 and kept[0] > 2 and len(set(lengths)) > 1 and dense:
        return f"the {thing}s past the first {kept[0]:,}"
    for block in (2**power for power in range(1, 13)):
        exact = all(tail == length % block for tail, length in zip(tails, lengths, strict=True))
        if exact and len(set(tails)) > 1 and sum(length > block for length in lengths) >= 3:
            return f"the {thing}s past a multiple of {block}"
    for end, counts in [("last", tails), ("first", heads)]:
        count = max(counts)
        if sum(length >= 4 * count for length in lengths) >= (3 if counts.count(count) > 1 else 5):
            if counts.count(count) < len(counts) / 4:  # How far it reaches depends on the data.
                return f"the {end} {thing}s, up to {count:,} of them in these cases"
            return f"the {end} {thing}" if count == 1 else f"the {end} {count:,} {thing}s"
    return None


def _deepest(wrong: Floats) -> int:
    """How far in from the nearest edge the innermost wrong element lies, counting from 1."""
    places = zip(np.nonzero(wrong), wrong.shape, strict=True)
    depths = [np.minimum(index, length - 1 - index) for index, length in places]
    return int(np.min(depths, axis=0).max()) + 1


def _is_telling(found: Sequence[Difference]) -> bool:
    values = [(p.want[p.wrong] if p.same_shape else p.want).ravel()[:200] for p in found]
    return len({value for some in values for value in some.tolist()}) >= _TELLING_VALUES


def _wrapped_round(name: str, found: Sequence[Difference]) -> str | None:
    if not all(pair.got.dtype.kind in "iu" and pair.want.dtype.kind in "iuO" for pair in found):
        return None
    values = [(int(got), int(want)) for p in found for got, want in _wrong_values(p)]
    for bits in (64, 32, 16, 8):
        wraps = all((want - got) % 2**bits == 0 and abs(got) < 2**bits for got, want in values)
        if wraps and (bits > 16 or len(set(values)) >= _TELLING_VALUES):
            return f"an integer overflow: {name} wraps round at {bits} bits"
    return None


def _wrong_values(pair: Difference) -> Iterator[tuple[Floats, Floats]]:
    return zip(pair.got[pair.wrong][:200], pair.want[pair.wrong][:200], strict=True)


def _not_finite(name: str, found: Sequence[Difference]) -> str | None:
    if not all(is_inexact(pair.got) and is_inexact(pair.want) for pair in found):
        return None
    where = location("it", found)
    after = f", and {where.removeprefix('it is wrong ')}" if where else ""
    if all(np.isnan(pair.want[pair.wrong]).all() for pair in found):
        return f"{name} is wrong only where the reference gives NaN{after}"
    if not any(np.isfinite(pair.got[pair.wrong]).any() for pair in found):
        return f"{name} is wrong only where it is NaN or infinite{after}"
    return None


def _rearranged(name: str, found: Sequence[Difference]) -> str | None:
    ways: dict[str, Callable[[Floats], Floats]] = {
        "is transposed": np.transpose,
        "is in reverse order": lambda array: array[::-1] if array.ndim else array,
        "is the complex conjugate of the reference's": np.conj,
        "has the right values, in another shape": lambda array: array,
    }
    for words, arrange in ways.items() if _is_telling(found) else ():
        if words.startswith("has"):
            fits = (p.is_rearranged_by(np.ravel, p.got.ravel()) for p in found)
        else:
            fits = (p.is_rearranged_by(arrange) for p in found)
        if all(fits):
            return f"{name} {words}"
    return None


def _truncated(name: str, found: Sequence[Difference]) -> str | None:
    if not all(pair.got.ndim == pair.want.ndim > 0 for pair in found):
        return None
    surplus = {len(pair.got) - len(pair.want) for pair in found}
    if len(surplus) > 1 or not (count := surplus.pop()) or not _is_telling(found):
        return None
    things = counted(abs(count), "value" if found[0].want.ndim == 1 else "row")
    for end, part in [("end", slice(None, -abs(count))), ("start", slice(abs(count), None))]:
        if count < 0 and all(p.is_rearranged_by(itemgetter(part)) for p in found):
            return f"{name} lacks {things} at its {end}"
        if count > 0 and all(p.is_rearranged_by(np.asarray, p.got[part]) for p in found):
            return f"{name} has {things} too many at its {end}"
    return None


def _always_zero(name: str, found: Sequence[Difference]) -> str | None:
    many = sum(np.count_nonzero(pair.wrong) for pair in found) > 10 * len(found)
    return f"{name} is always 0" if many and not any(pair.got.any() for pair in found) else None


def _arithmetic(name: str, found: Sequence[Difference]) -> str | None:
    if not _is_telling(found) or any(pair.want.dtype.kind in "bO" for pair in found):
        return None
    wide = [np.asarray(pair.want, np.result_type(pair.want, float)) for pair in found]
    pairs = list(zip(found, wide, strict=True))
    if all(pair.is_explained_by(-want) for pair, want in pairs):
        return f"{name} has the wrong sign"
    factors = [_typical(pair.got / want, pair, np.abs(want)) for pair, want in pairs]
    factor = factors[-1]
    if all(pair.is_explained_by(factor * want, max(1, abs(factor))) for pair, want in pairs):
        shown = (
            f"1 + {factor - 1:.2g}".replace("+ -", "- ")
            if abs(factor - 1) < 1e-4
            else f"{factor:.5g}"
        )
        formula = _formula(found, factors)
        return f"{name} is {shown} times what it should be" + (
            f": that is {formula}" if formula else ""
        )
    offset = _typical(found[-1].got - wide[-1], found[-1], 1 / (1 + np.abs(wide[-1])))
    if all(pair.is_explained_by(want + offset) for pair, want in pairs):
        return f"{name} is off by a constant, {offset:+.5g}"
    scaled = (
        pair.is_explained_by(own * want, max(1, abs(own)))
        for (pair, want), own in zip(pairs, factors, strict=True)
    )
    if all(scaled) and (formula := _formula(found, factors)):
        return f"{name} is {formula} times what it should be"
    for words, whole in _WHOLE.items():
        if all(p.want.dtype.kind == "f" and _is_made_whole(p, whole) for p in found):
            return f"{name} is {words} to whole numbers"
    return None


def _is_made_whole(pair: Difference, whole: Callable[[Floats], Floats]) -> bool:
    either = (pair.got == whole(pair.want + sign * pair.allowed) for sign in (1, -1))
    return bool(np.logical_or(*either).all())


def _typical(values: Floats, pair: Difference, weights: Floats) -> complex:
    """The value at the wrong element where it is best measured."""
    usable = pair.wrong & np.isfinite(values)
    if not usable.any():
        return float("nan")
    value = complex(np.ravel(values)[np.argmax(np.where(usable, weights, -1))])
    return value if abs(value.imag) > 1e-6 * abs(value) else value.real


def _formula(found: Sequence[Difference], factors: Sequence[complex]) -> str | None:
    """Each case's factor, in terms of a length or a whole-number argument."""
    counts = [_counts(pair.case) for pair in found]
    for name in counts[0]:
        m = np.array([each.get(name, np.nan) for each in counts], float)
        formulas = {
            name: m,
            f"1 / {name}": 1 / m,
            f"{name} / ({name} - 1)": m / (m - 1),
            f"({name} - 1) / {name}": (m - 1) / m,
            f"{name} / ({name} + 1)": m / (m + 1),
        }
        formulas |= {f"sqrt({text})": np.sqrt(values) for text, values in formulas.items()}
        # Past a thousand, these factors are too near 1 to be told apart.
        for text, guesses in formulas.items():
            usable = np.isfinite(guesses) & np.isfinite(factors) & (m < 1000)
            if usable.any() and np.allclose(guesses[usable], np.array(factors)[usable], rtol=1e-4):
                return text
    return None


def _counts(case: Case) -> dict[str, int]:
    counts = {name: value for name, value in case.arguments.items() if type(value) is int}
    for name, value in case.arguments.items():
        if isinstance(value, np.ndarray) and value.ndim == 1:
            counts[f"len({name})"] = len(value)
        elif isinstance(value, np.ndarray):
            counts |= {f"{name}.shape[{axis}]": size for axis, size in enumerate(value.shape)}
    return counts


def _shifted(name: str, found: Sequence[Difference]) -> str | None:
    dimensions = found[0].want.ndim
    if not _is_telling(found) or any(pair.want.ndim != dimensions for pair in found):
        return None
    for axis in range(dimensions):
        # Where only an end is wrong, a shift would fit a constant stretch and say nothing.
        long = [p for p in found if p.want.shape[axis] > 8 and p.wrong.mean() > 0.2]
        for ours, theirs, words in [(1, 0, "late"), (0, 1, "early")]:
            fits = (
                p.is_rearranged_by(
                    partial(_all_but_one, axis, theirs), _all_but_one(axis, ours, p.got)
                )
                for p in found
            )
            if long and all(fits):
                along = f" along axis {axis}" if dimensions > 1 else ""
                return f"{name} is shifted by one{along}: each value comes one place too {words}"
    return None


def _all_but_one(axis: int, start: int, array: Floats) -> Floats:
    return np.moveaxis(array, axis, 0)[start : array.shape[axis] - 1 + start]


def _reordered(name: str, found: Sequence[Difference]) -> str | None:
    def in_order(array: Floats) -> Floats:
        return np.sort(array, axis=None)

    if _is_telling(found) and all(p.is_rearranged_by(in_order, in_order(p.got)) for p in found):
        return f"{name} has the right values, in another order"
    return None
