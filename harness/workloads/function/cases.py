"""One function's cases: sizes, the user's edge cases, and what the user may have forgotten."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from harness import noise
from harness.prose import whole_number
from harness.spec import Arguments, Case
from harness.trees import Floats, arrays, is_inexact, leaves, map_arrays, with_strides
from harness.workloads.function.outcomes import precision
from harness.workloads.function.reference import DefinitionError
from harness.workloads.function.survey import Survey, Trial

_MORE_DRAWS, _QUICK_SECONDS = 6, 0.01
_EDGE_CASE = "edge case"
_SHORT_COUNTS = (2, 10)
_OFFSETS = {16: 2.0**5, 32: 1e3, 64: 1e8}
"""By a type's bits: about half of its digits."""
_MOST_BYTES = 2**24


@dataclass(frozen=True, eq=False)
class Call(Case):
    n: int | None = None
    """What `inputs` was given, if it made the arguments."""
    nanoseconds: float = 0.0
    """What the reference takes."""
    result_precision: str = ""
    junk: tuple[str, ...] = ()
    """The output arguments."""

    @cached_property
    def dtype(self) -> str:
        """The narrowest floating-point type in the arguments or the result."""
        found = [
            np.dtype(name) for name in (precision(self.arguments), self.result_precision) if name
        ]
        return min(found, key=lambda dtype: dtype.itemsize).name if found else "float64"

    @property
    def cost(self) -> float:
        return self.nanoseconds

    def __str__(self) -> str:
        shown = [
            f"{name} {_described(value)}" + (" of junk" if name in self.junk else "")
            for name, value in self.arguments.items()
            if isinstance(value, np.ndarray | np.generic | int | float | complex | str)
        ]
        return f"{self.label}: {', '.join(shown)}" if shown else self.label


def make_call(survey: Survey, trial: Trial, label: str = "", unusual: str = "") -> Call:
    """With a `label` or a `unusual`, it is no plain draw of `inputs`."""
    outcome = survey.outcome(trial.arguments, trial.answer)
    return Call(
        survey.function,
        trial.arguments,
        label or unusual or f"n = {trial.n:,}",
        unusual=unusual,
        steps_parameter=None,
        memo={"answer": trial.answer},
        n=None if label or unusual else trial.n,
        nanoseconds=trial.answer.seconds * 1e9,
        result_precision=precision(outcome),
        junk=() if unusual.startswith(_EDGE_CASE) else survey.outputs,
    )


def probes(survey: Survey, is_chaotic: Callable[[Call], bool]) -> list[Call]:
    sample = survey.sample
    calls = [make_call(survey, trial) for trial in survey.trials if not _degenerate(survey, trial)]
    calls += _more_draws(survey)
    calls.sort(key=lambda call: call.n or 0)
    # A measured time can be too long, never too short, and the order must be that of the sizes.
    for index in reversed(range(len(calls) - 1)):
        cost = min(calls[index].cost, calls[index + 1].cost * 0.999)
        calls[index] = replace(calls[index], nanoseconds=cost)
    typical = next(call for call in calls if call.n == sample.n)
    if is_chaotic(typical):
        calls += _shortened(survey, typical.cost)
    for trial in survey.edges:
        edge = make_call(survey, trial, unusual=f"{_EDGE_CASE} {trial.n}")
        calls.append(replace(edge, nanoseconds=max(edge.cost, typical.cost)))
    return calls


def unrequested_cases(survey: Survey) -> Iterator[Call]:
    """Those that the reference accepts."""
    for trial in survey.trials:
        if _degenerate(survey, trial):
            yield make_call(survey, trial, unusual=f"n = {trial.n}")
    for unusual, arguments in _variations(survey):
        if accepted := _attempt(survey, arguments):
            yield make_call(survey, accepted, unusual=unusual)


def _more_draws(survey: Survey) -> Iterator[Call]:
    """Each follows a call of the same shapes, which tempts a rival to reuse something."""
    sample = survey.sample
    for draw in range(1, 1 + (_MORE_DRAWS if sample.seconds < _QUICK_SECONDS else 1)):
        with suppress(DefinitionError):
            call = make_call(survey, survey.trial(sample.n, draw))
            yield replace(call, preceding_call=make_call(survey, sample))


def _degenerate(survey: Survey, trial: Trial) -> bool:
    """Whether it is so small that the reference divides 0 by 0, as for one value's deviation."""

    def is_finite(trial: Trial) -> bool:
        found = (leaf for _, leaf in leaves([trial.answer.result, trial.answer.changed]))
        inexact = (leaf for leaf in found if isinstance(leaf, float | complex | np.ndarray))
        return all(np.isfinite(leaf).all() for leaf in inexact if is_inexact(np.asarray(leaf)))

    return trial.n < min(4, survey.sample.n) and not is_finite(trial) and is_finite(survey.sample)


def _shortened(survey: Survey, cost: float) -> Iterator[Call]:
    """With fewer iterations, which leave chaos no time to hide a wrong formula."""
    arguments = survey.sample.arguments
    for name, value in arguments.items():
        for count in _SHORT_COUNTS if type(value) is int and value > 2 * max(_SHORT_COUNTS) else ():
            if trial := _attempt(survey, arguments | {name: count}):
                label = f"n = {trial.n:,} with a smaller {name}"
                yield replace(make_call(survey, trial, label), nanoseconds=cost)


def _attempt(survey: Survey, arguments: Arguments) -> Trial | None:
    sample = survey.sample
    answer = survey.attempt(arguments, sample.seconds, _MOST_BYTES)
    return Trial(sample.n, arguments, answer, answer.seconds) if answer else None


def _variations(survey: Survey) -> Iterator[tuple[str, Arguments]]:
    arguments = survey.sample.arguments
    data = {key: value for key, value in arguments.items() if key not in survey.outputs}
    found = [array for array in arrays(data) if array.size > 1 and array.dtype.kind in "iufc"]
    if not found:
        return
    # The largest array is the data; the others are more often weights or a kernel.
    main = max(found, key=lambda array: (is_inexact(array), array.size))

    def with_main(changed: Floats) -> Arguments:
        replaced = map_arrays(lambda a: changed.astype(a.dtype) if a is main else a, arguments)
        return dict(replaced)

    if is_inexact(main):
        middle = (np.arange(main.size) == main.size // 2).reshape(main.shape)
        scale = noise.largest(main) or 1.0
        yield "a NaN", with_main(np.where(middle, np.nan, main))
        yield "an infinity", with_main(np.where(middle, np.inf, main))
        yield (
            "a large offset",
            with_main(main + scale * _OFFSETS[min(64, np.finfo(main.dtype).bits)]),
        )
        yield "values rounded into ties", with_main(np.round(main * (3 / scale)) * (scale / 3))
    else:
        room = int(np.iinfo(main.dtype).max) - int(main.max())
        yield "a large offset", with_main(main + min(room, 2**20))
    yield "an empty array", _emptied(survey, main)
    yield "strided arrays", map_arrays(_strided, arguments)
    if any(array.ndim > 1 and not array.flags.f_contiguous for array in arrays(arguments)):
        yield "Fortran order", map_arrays(lambda array: array.copy("F"), arguments)


def _emptied(survey: Survey, main: Floats) -> Arguments:
    with suppress(DefinitionError):
        drawn = survey.draw(0)
        if any(not array.size for array in arrays(drawn)):
            return drawn
    emptied = map_arrays(
        lambda a: a[:0] if a.shape[:1] == main.shape[:1] else a, survey.sample.arguments
    )
    return dict(emptied)


def _strided(array: Floats) -> Floats:
    gaps: Sequence[int] = [2 * stride for stride in array.copy().strides]
    return with_strides(array, tuple(gaps)) if array.size > 1 and array.ndim else array


def _described(value: object) -> str:
    if isinstance(value, np.ndarray):
        kind = "records" if value.dtype.names else value.dtype
        return f"{kind}[{', '.join(map(str, value.shape))}]"
    if isinstance(value, str):
        return f"= {value!r}" if len(value) <= 20 else f"str[{len(value)}]"
    if type(value) is int:
        return f"= {whole_number(value)}"
    return f"= {value:.6g}" if isinstance(value, float | np.floating) else f"= {value}"
